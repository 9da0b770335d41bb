//! Runs the specification in `tests/slt/` on every backend. The README there explains the format.

use std::future::ready;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use arrow::datatypes::DataType;
use datafusion::error::{DataFusionError, Result};
use sqllogictest::{ColumnType, DB, DBOutput, Normalizer, Runner, strict_column_validator};

use crate::support::{BACKENDS, Session, cells};

/// Cargo runs tests in the package's root. The paths within the files are relative to it too.
const FOLDER: &str = "tests/slt";

#[test]
fn every_record_holds_on_every_backend() {
    // A file that fails on one backend mostly fails in the same way on the rest, so those are not tried.
    let first_report = |file: &PathBuf| BACKENDS.into_iter().find_map(|backend| run_file(file, backend).err());
    let reports: Vec<String> = files().iter().filter_map(first_report).collect();
    assert!(reports.is_empty(), "\n{}", reports.concat());
}

/// All files, or the one that `SLT_FILE` names.
fn files() -> Vec<PathBuf> {
    let name = std::env::var_os("SLT_FILE").map(PathBuf::from);
    let mut files: Vec<PathBuf> = std::fs::read_dir(FOLDER)
        .expect(FOLDER)
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "slt"))
        .filter(|path| name.as_ref().is_none_or(|name| name.file_stem() == path.file_stem()))
        .collect();
    assert!(!files.is_empty(), "{FOLDER} has no file to run; SLT_FILE is {name:?}");
    files.sort();
    files
}

/// Runs the file in a fresh session. The error describes every record that failed.
fn run_file(file: &Path, backend: (&'static str, &'static str)) -> Result<(), String> {
    let mut runner = Runner::new(|| {
        let session = Session::new();
        session.use_backend(backend);
        ready(Ok::<_, DataFusionError>(session))
    });
    runner.with_validator(rows_match);
    runner.with_column_validator(strict_column_validator);

    let (device, search) = backend;
    let records = sqllogictest::parse_file(file).map_err(|error| format!("{error}\n"))?;
    let failures = records.into_iter().filter_map(|record| runner.run(record).err());
    let report: String = failures
        .map(|error| {
            format!("{}, with device '{device}' and search '{search}': {}\n\n", error.location(), error.kind())
        })
        .collect();
    if report.is_empty() { Ok(()) } else { Err(report) }
}

/// An expected row that ends in `...` stands for one row that begins with the text before it.
fn rows_match(normalize: Normalizer, found: &[Vec<String>], expected: &[String]) -> bool {
    let row_matches = |(found, expected): (&Vec<String>, &String)| {
        let (found, expected) = (normalize(&found.join(" ")), normalize(expected));
        expected.strip_suffix("...").map_or(found == expected, |beginning| found.starts_with(beginning))
    };
    found.len() == expected.len() && found.iter().zip(expected).all(row_matches)
}

impl DB for Session {
    type Error = DataFusionError;
    type ColumnType = TypeLetter;

    fn run(&mut self, sql: &str) -> Result<DBOutput<TypeLetter>> {
        match sql {
            "SHOW WARNINGS" => return Ok(lines_of(&self.messages.warnings)),
            "SHOW NOTICES" => return Ok(lines_of(&self.messages.notices)),
            _ => {}
        }
        self.messages.warnings.lock().unwrap().clear();
        self.messages.notices.lock().unwrap().clear();
        self.runtime.block_on(async {
            let query = self.context.sql(sql).await?;
            let types = query.schema().fields().iter().map(|field| TypeLetter::of(field.data_type())).collect();
            let mut rows = cells(&query.collect().await?, "NULL");
            rows.iter_mut().flatten().filter(|cell| cell.is_empty()).for_each(|cell| cell.push_str("(empty)"));
            Ok(DBOutput::Rows { types, rows })
        })
    }
}

/// One row for each line of the messages.
fn lines_of(messages: &Mutex<Vec<String>>) -> DBOutput<TypeLetter> {
    let rows = messages.lock().unwrap().join("\n").lines().map(|line| vec![line.to_owned()]).collect();
    DBOutput::Rows { types: vec![TypeLetter('T')], rows }
}

/// A column's type, as the first line of a `query` record gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeLetter(char);

impl TypeLetter {
    fn of(data_type: &DataType) -> Self {
        Self(match data_type {
            DataType::Boolean => 'B',
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => 'T',
            _ if data_type.is_integer() => 'I',
            _ if data_type.is_numeric() => 'R',
            _ => '?',
        })
    }
}

impl ColumnType for TypeLetter {
    fn from_char(letter: char) -> Option<Self> {
        "BTIR?".contains(letter).then_some(Self(letter))
    }

    fn to_char(&self) -> char {
        self.0
    }
}
