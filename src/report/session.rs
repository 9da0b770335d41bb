//! Runs a report's statements, and notes their warnings and the files that they read.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use futures::TryStreamExt;
use linkage_engine::runtime::{Level, Listener, Message, Progress};
use linkage_io::blocking::spawn_blocking;
use linkage_io::error::Result;
use linkage_io::files::{FileTable, Location, with_bytes};
use object_store::{ObjectStore, ObjectStoreExt};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::data::FileRecord;
use crate::sql::{listener_of, parse_statements, set_listener};
use crate::statement::{PlannedStatement, plan_statement, scanned_tables};

pub struct ReportSession<'a> {
    pub context: &'a SessionContext,
    listener: Arc<RecordingListener>,
    /// The files by the name that the page gives them.
    files: BTreeMap<String, (Arc<dyn ObjectStore>, object_store::path::Path)>,
}

struct RecordingListener {
    inner: Arc<dyn Listener>,
    warnings: Mutex<Vec<Message>>,
}

impl Listener for RecordingListener {
    fn message(&self, message: &Message) {
        let mut warnings = self.warnings.lock();
        if !warnings.contains(message) {
            warnings.extend((message.code.level() == Level::Warning).then(|| message.clone()));
            self.inner.message(message);
        }
    }

    fn progress(&self, progress: &Progress) {
        self.inner.progress(progress);
    }
}

impl<'a> ReportSession<'a> {
    pub fn new(context: &'a SessionContext) -> Self {
        let inner = listener_of(&context.copied_config());
        let listener = Arc::new(RecordingListener { inner, warnings: Mutex::default() });
        set_listener(context, listener.clone());
        Self { context, listener, files: BTreeMap::new() }
    }

    pub fn warnings(&self) -> Vec<Message> {
        self.listener.warnings.lock().clone()
    }

    pub async fn run_script(&mut self, script: &str) -> Result<()> {
        for statement in parse_statements(script, self.context.copied_config().options())? {
            self.start(statement).await?.1.try_for_each(|_| async { Ok(()) }).await?;
        }
        Ok(())
    }

    /// Starts one query. Its plan tells what it has built, once the stream has given a row.
    pub async fn stream(&mut self, sql: &str) -> Result<(Arc<dyn ExecutionPlan>, SendableRecordBatchStream)> {
        let statement = parse_statements(sql, self.context.copied_config().options())?.remove(0);
        self.start(statement).await
    }

    pub async fn collect(&mut self, sql: &str) -> Result<RecordBatch> {
        let (_, batches) = self.stream(sql).await?;
        Ok(concat_batches(&batches.schema(), &batches.try_collect::<Vec<_>>().await?)?)
    }

    async fn start(&mut self, statement: Statement) -> Result<(Arc<dyn ExecutionPlan>, SendableRecordBatchStream)> {
        let plan = plan_statement(self.context.state(), statement).await?;
        self.note_files(&plan);
        let planned = PlannedStatement::of(self.context, plan).await?;
        Ok((Arc::clone(&planned.plan), planned.stream().await?))
    }

    fn note_files(&mut self, plan: &LogicalPlan) {
        for table in scanned_tables(plan) {
            let files = table.downcast_ref::<FileTable>().into_iter().flat_map(FileTable::files);
            self.files.extend(files.map(|(name, store, location)| (name, (store, location))));
        }
    }

    /// Notes a file that no plan scans, if the text names one.
    pub fn note_file(&mut self, path: &str) {
        if let Ok(location) = object_store::path::Path::from_filesystem_path(path) {
            self.files.insert(path.to_owned(), (Arc::new(object_store::local::LocalFileSystem::new()), location));
        } else if path.starts_with("s3://")
            && let Ok(file) = Location::of_url(path, &self.context.runtime_env())
        {
            self.files.insert(path.to_owned(), (file.store, file.path));
        }
    }

    pub async fn file_records(&self) -> Result<Vec<FileRecord>> {
        let mut records = Vec::new();
        for (path, (store, location)) in &self.files {
            let (store, file) = (Arc::clone(store), store.head(location).await?);
            let (bytes, sha256) = (file.size, spawn_blocking(move || with_bytes(&store, &file, sha256_of)).await?);
            records.push(FileRecord { path: path.clone(), bytes, sha256 });
        }
        Ok(records)
    }
}

fn sha256_of(file: impl Read) -> Result<String> {
    let (mut file, mut hasher) = (BufReader::with_capacity(1 << 16, file), Sha256::new());
    while let chunk @ [_, ..] = file.fill_buf()? {
        let len = chunk.len();
        hasher.update(chunk);
        file.consume(len);
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
