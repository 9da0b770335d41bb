//! A session to run SQL in, and the program in a folder of its own.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::datasource::MemTable;
use datafusion::error::Result;
use datafusion::prelude::SessionContext;
use datafusion_linkage::{Listener, Progress};
use tokio::runtime::Runtime;

/// Each device with each search.
pub const BACKENDS: [(&str, &str); 5] =
    [("native", "auto"), ("native", "exhaustive"), ("opencl", "auto"), ("opencl", "exhaustive"), ("hybrid", "auto")];

#[derive(Default)]
pub struct Messages {
    pub warnings: Mutex<Vec<String>>,
    pub notices: Mutex<Vec<String>>,
    pub progress: Mutex<Vec<Progress>>,
}

impl Listener for Messages {
    fn warning(&self, message: &str) {
        self.warnings.lock().unwrap().push(message.to_owned());
    }

    fn progress(&self, progress: &Progress) {
        self.progress.lock().unwrap().push(progress.clone());
    }

    fn notice(&self, message: &str) {
        self.notices.lock().unwrap().push(message.to_owned());
    }
}

pub struct Session {
    pub context: SessionContext,
    pub runtime: Runtime,
    pub messages: Arc<Messages>,
}

impl Session {
    pub fn new() -> Self {
        Self::around(SessionContext::new())
    }

    pub fn around(context: SessionContext) -> Self {
        let messages = Arc::new(Messages::default());
        datafusion_linkage::register(&context).unwrap();
        datafusion_linkage::set_listener(&context, messages.clone());
        Self { context, runtime: Runtime::new().unwrap(), messages }
    }

    /// A session that has run these statements.
    pub fn after(script: &str) -> Self {
        let session = Self::new();
        script.split(';').for_each(|statement| drop(session.rows(statement)));
        session
    }

    pub fn batches(&self, sql: &str) -> Result<Vec<RecordBatch>> {
        self.runtime.block_on(async { self.context.sql(sql).await?.collect().await })
    }

    /// Each row as its cells with a space between them, and `-` for NULL.
    pub fn rows(&self, sql: &str) -> Vec<String> {
        let batches = self.batches(sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
        cells(&batches, "-").iter().map(|row| row.join(" ")).collect()
    }

    pub fn sorted_rows(&self, sql: &str) -> Vec<String> {
        let mut rows = self.rows(sql);
        rows.sort();
        rows
    }

    #[track_caller]
    pub fn expect(&self, sql: &str, rows: &[&str]) {
        assert_eq!(self.sorted_rows(sql), rows, "{sql}");
    }

    #[track_caller]
    pub fn refuses(&self, sql: &str, words: &[&str]) {
        let message = self.batches(sql).expect_err(sql).to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{sql}: {words:?} not in {message:?}");
    }

    pub fn use_backend(&self, (device, search): (&str, &str)) {
        self.rows(&format!("SET linkage.device = '{device}'"));
        self.rows(&format!("SET linkage.search = '{search}'"));
    }

    /// Registers a table in batches of uneven sizes.
    pub fn table(&self, name: &str, columns: Vec<(String, ArrayRef)>) {
        let all =
            RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, column)| (name, column, true)))
                .unwrap();
        let cuts = [0, 1, 3, 4, 9, 10, 16].map(|sixteenths| all.num_rows() * sixteenths / 16);
        let batches = cuts.windows(2).map(|cut| all.slice(cut[0], cut[1] - cut[0])).collect();
        self.context.register_table(name, Arc::new(MemTable::try_new(all.schema(), vec![batches]).unwrap())).unwrap();
    }

    pub fn plan(&self, explain: &str) -> String {
        self.rows(explain).join("\n")
    }
}

/// The cells of each row as text.
pub fn cells(batches: &[RecordBatch], null: &str) -> Vec<Vec<String>> {
    let options = FormatOptions::new().with_null(null);
    let mut rows = Vec::new();
    for batch in batches {
        let columns: Vec<_> =
            batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &options).unwrap()).collect();
        let row = |row| columns.iter().map(|column| column.value(row).to_string()).collect::<Vec<_>>();
        rows.extend((0..batch.num_rows()).map(row));
    }
    rows
}

#[track_caller]
pub fn assert_same_rows(found: &[String], expected: &[String], what: &str) {
    let first_difference = found.iter().zip(expected).find(|(found, expected)| found != expected);
    assert_eq!(first_difference, None, "found and expected differ: {what}");
    assert_eq!(found.len(), expected.len(), "{what}");
}

/// Every run of the program has this as the secret 'study'.
pub const SECRET: &str = "a secret of the tests, 32 bytes.";

pub struct Output {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

pub struct Program {
    folder: tempfile::TempDir,
}

impl Program {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap() }
    }

    /// With the files of `linkage sample` in the folder `sample`.
    pub fn with_sample(rows: usize) -> Self {
        let program = Self::new();
        program.succeed(&["sample", "sample", "--rows", &rows.to_string()]);
        program
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_linkage"));
        command
            .args(arguments)
            .current_dir(self.folder())
            .env("LINKAGE_CACHE_DIR", self.folder().join("cache"))
            .env("LINKAGE_SECRET_STUDY", SECRET)
            .env("LINKAGE_TOKEN", "the-token-of-the-tests")
            .stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &[&str], environment: &[(&str, &str)]) -> Output {
        let output = self.command(arguments).envs(environment.iter().copied()).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!err.contains("panicked"), "{err}");
        Output { code: output.status.code(), out, err }
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments, &[]);
        assert_eq!(output.code, Some(0), "{arguments:?}: {}", output.err);
        output.out
    }
}
