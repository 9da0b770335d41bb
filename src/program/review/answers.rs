//! The file of answers, which is a valid `decisions` at every moment.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use chrono::{DateTime, SecondsFormat, Utc};
use linkage_engine::constraints::{DECIDED_AT, read_verdict};
use linkage_engine::link::model::sql::{identifier, literal, plain_name};
use linkage_io::error::list;

use super::question::Keys;
use super::session::Session;
use crate::program::failure::Failure;
use crate::report::columns::text;
use crate::sql::VERDICT;

pub const UNSURE: &str = "unsure";

pub struct Answers {
    path: PathBuf,
    by: String,
    /// An existing file keeps its further columns.
    header: Vec<String>,
    /// The positions of the two keys, the verdict, the time and the person.
    positions: [usize; 5],
    rows: Vec<Vec<String>>,
    /// What the file held when it was last read or written.
    bytes: Vec<u8>,
}

pub struct Answer<'a> {
    pub keys: [&'a str; 2],
    /// It is `yes`, `no` or `unsure`.
    pub verdict: &'a str,
}

impl Answers {
    /// Reads the file, or makes it, so that a wrong path shows before the first answer.
    pub async fn open(path: &str, key_names: &Keys, by: String, session: &Session) -> Result<Self, Failure> {
        if !path.to_lowercase().ends_with(".csv") {
            return Err(Failure::other(format!("the answers are kept as CSV, so '{path}' must end in .csv")));
        }
        let (mut header, mut rows) = (Vec::new(), Vec::new());
        let bytes = read(Path::new(path)).map_err(|error| Failure::cannot_read(Path::new(path), &error))?;
        if !bytes.is_empty() {
            let (_, table) = session.query(&format!("SELECT * FROM {}", literal(path))).await?;
            header.extend(table.schema().fields().iter().map(|field| field.name().clone()));
            let row = |row| Vec::from_iter(table.columns().iter().map(|own| text(own, row).unwrap_or_default()));
            rows.extend((0..table.num_rows()).map(row));
        }
        let wanted = [&key_names[0], &key_names[1], VERDICT, DECIDED_AT, "decided_by"];
        let find = |header: &[String], name: &str| header.iter().position(|own| plain_name(own) == plain_name(name));
        if let Some(name) = wanted[..3].iter().find(|name| !header.is_empty() && find(&header, name).is_none()) {
            return Err(Failure::other(format!("'{path}' has no column {name}. Its columns are: {}", list(&header))));
        }
        let positions = wanted.map(|name| {
            find(&header, name).unwrap_or_else(|| {
                header.push(name.to_owned());
                header.len() - 1
            })
        });
        for row in &mut rows {
            row.resize(header.len(), String::new());
            let verdict = &mut row[positions[2]];
            *verdict = match read_verdict(verdict).map_err(|error| Failure::cannot_read(Path::new(path), &error))? {
                Some(true) => "yes".to_owned(),
                Some(false) => "no".to_owned(),
                None => verdict.trim().to_lowercase(),
            };
        }
        // Replacing a symbolic link would leave its target behind.
        let path = std::fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let mut answers = Self { path, by, header, positions, rows, bytes };
        answers.save().map_err(Failure::other)?;
        Ok(answers)
    }

    pub fn iter(&self) -> impl Iterator<Item = Answer<'_>> {
        self.rows.iter().map(|row| self.answer(row)).filter(|answer| !answer.verdict.is_empty())
    }

    fn answer<'a>(&self, row: &'a [String]) -> Answer<'a> {
        let [left, right, verdict, ..] = self.positions.map(|position| &*row[position]);
        Answer { keys: [left, right], verdict }
    }

    /// The last answer, unless somebody else gave it.
    pub fn last_own(&self) -> Option<Answer<'_>> {
        let row = self.rows.last().filter(|row| row[self.positions[4]] == self.by)?;
        Some(self.answer(row)).filter(|answer| !answer.verdict.is_empty())
    }

    /// The yeses and noes as a subquery, if there are any. A query may take longer than the file stays the same.
    pub fn as_table(&self, key_names: &Keys) -> Option<String> {
        let row = |Answer { keys: [left, right], verdict }| format!("({})", list([left, right, verdict].map(literal)));
        let rows: Vec<String> = self.iter().filter(|answer| answer.verdict != UNSURE).map(row).collect();
        let names = list(key_names.iter().map(|name| identifier(name)));
        (!rows.is_empty()).then(|| format!("(SELECT * FROM (VALUES {}) AS answers ({names}, {VERDICT}))", list(rows)))
    }

    /// If the answer cannot be saved, it is not kept.
    pub fn add(&mut self, [left, right]: &Keys, verdict: &str) -> Result<(), String> {
        let now = DateTime::<Utc>::from(SystemTime::now()).to_rfc3339_opts(SecondsFormat::Secs, true);
        let mut row = vec![String::new(); self.header.len()];
        for (position, value) in self.positions.into_iter().zip([left, right, verdict, &now, &self.by]) {
            value.clone_into(&mut row[position]);
        }
        self.rows.push(row);
        self.save().inspect_err(|_| _ = self.rows.pop())
    }

    pub fn remove_last(&mut self) -> Result<(), String> {
        let last = self.rows.pop();
        self.save().inspect_err(|_| self.rows.extend(last))
    }

    fn save(&mut self) -> Result<(), String> {
        self.replace_file().map_err(|error| format!("cannot write '{}': {error}", self.path.display()))
    }

    /// A new file takes the old one's place, so that a crash leaves one of the two whole.
    fn replace_file(&mut self) -> io::Result<()> {
        if read(&self.path)? != self.bytes {
            return Err(io::Error::other("another program has changed it. Start the review again"));
        }
        let mut writer = csv::Writer::from_writer(Vec::new());
        [&self.header].into_iter().chain(&self.rows).try_for_each(|row| writer.write_record(row))?;
        let bytes = writer.into_inner().map_err(|error| error.into_error())?;
        let folder = self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new().prefix(".linkage-").tempfile_in(folder)?;
        if let Ok(old) = std::fs::metadata(&self.path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(&bytes).and_then(|()| file.as_file().sync_all())?;
        file.persist(&self.path)?;
        self.bytes = bytes;
        // The new name lasts only once the folder is on disk, and some file systems cannot be asked for that.
        _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

/// A file that does not exist is empty.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    std::fs::read(path)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(Vec::new()) } else { Err(error) })
}
