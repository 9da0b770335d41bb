//! The native half of the Python package. It runs a query on threads of its own, and Python waits for
//! it in short steps, between which it handles Ctrl-C and shows progress.

mod template;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use arrow::array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow::compute::cast;
use arrow::datatypes::{Fields, Schema, SchemaRef};
use arrow::ffi_stream::ArrowArrayStreamReader;
use arrow_pyarrow::{IntoPyArrow, PyArrowType};
use datafusion::catalog::TableProvider;
use datafusion::common::TableReference;
use datafusion::datasource::MemTable;
use datafusion::error::{DataFusionError, Result};
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_linkage::internal::{
    BuildCache, FileTable, ReportRequest, ReportSubject, Root, build_runtime, code_of, collect_statement,
    install_cache, message_of, parse_statements, polled_on_large_stack, without_views, write_report,
};
use datafusion_linkage::{Level, Listener, Message, Progress};
use parking_lot::Mutex;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use tokio::runtime::Runtime;
use tokio::task::AbortHandle;

/// Inputs are cut into batches of this size, because a data frame often comes as one batch, which could not be
/// shared among threads.
const MAX_BATCH_ROWS: usize = 8192;

/// Each call has a session of its own, so the prepared right sides belong to the process.
static CACHE: LazyLock<Arc<BuildCache>> = LazyLock::new(Arc::default);

/// When a call ends, in whatever way, this frees what was prepared from its tables. No later call can name those.
struct SessionEnd;

impl Drop for SessionEnd {
    fn drop(&mut self) {
        CACHE.drop_session_tables();
    }
}

pyo3::create_exception!(datafusion_linkage, LinkageError, PyException, "A query failed. The message names the cause.");

/// A table as Python passes it.
#[derive(FromPyObject)]
enum Input {
    Path(String),
    Arrow(PyArrowType<ArrowArrayStreamReader>),
}

/// An [`Input`] whose Arrow stream has been read, so that the query's threads need not call into Python.
enum Source {
    Path(String),
    Table(MemTable),
}

#[derive(FromPyObject)]
struct Report {
    call: String,
    path: PathBuf,
    truth: Option<String>,
    audit: Option<String>,
    has_examples: bool,
}

type QueryResult = (SchemaRef, Vec<RecordBatch>);

/// Keeps a query's messages and its latest progress until Python asks for them.
#[derive(Default)]
struct BufferingListener {
    messages: Mutex<Vec<Message>>,
    progress: Mutex<Option<Progress>>,
}

impl Listener for BufferingListener {
    fn message(&self, message: &Message) {
        self.messages.lock().extend((message.code.level() != Level::Info).then(|| message.clone()));
    }

    fn progress(&self, progress: &Progress) {
        *self.progress.lock() = Some(progress.clone());
    }
}

#[pyclass(frozen)]
struct Query {
    listener: Arc<BufferingListener>,
    task: AbortHandle,
    result: Mutex<Receiver<Result<QueryResult>>>,
}

#[pymethods]
impl Query {
    /// With `report`, the SQL is the script that runs before it.
    #[new]
    fn start(
        py: Python<'_>,
        sql: String,
        holes: Vec<template::Hole>,
        inputs: Vec<(String, Input)>,
        report: Option<Report>,
    ) -> PyResult<Self> {
        let read = |(name, input)| Ok((name, source(input)?));
        let sources: Vec<_> =
            py.detach(|| inputs.into_iter().map(read).collect::<Result<_>>()).map_err(to_python_error)?;
        let (listener, (sender, result)) = (Arc::new(BufferingListener::default()), channel());
        let task_listener = Arc::clone(&listener);
        let task = runtime()?.spawn(polled_on_large_stack(async move {
            let result = run(sql, &holes, sources, report, task_listener).await.and_then(with_plain_text);
            // Sending fails only if Python has dropped the query, and then nobody wants the result.
            let _ = sender.send(result);
        }));
        Ok(Self { listener, task: task.abort_handle(), result: Mutex::new(result) })
    }

    /// Returns the result as a `pyarrow.RecordBatchReader`, or `None` if it does not come within `seconds`.
    fn wait<'py>(&self, py: Python<'py>, seconds: f64) -> PyResult<Option<Bound<'py, PyAny>>> {
        match py.detach(|| self.result.lock().recv_timeout(Duration::from_secs_f64(seconds))) {
            Ok(result) => {
                let (schema, batches) = result.map_err(to_python_error)?;
                let reader: Box<dyn RecordBatchReader + Send> =
                    Box::new(RecordBatchIterator::new(batches.into_iter().map(Ok), schema));
                reader.into_pyarrow(py).map(Some)
            }
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => {
                Err(LinkageError::new_err("an internal error stopped the query. Please report it"))
            }
        }
    }

    /// Each comes as whether it is a warning, its code and its text.
    fn take_messages(&self) -> Vec<(bool, String, String)> {
        let parts = |Message { code, text, .. }| (code.level() == Level::Warning, code.to_string(), text);
        std::mem::take(&mut *self.listener.messages.lock()).into_iter().map(parts).collect()
    }

    fn progress(&self) -> Option<(&'static str, u64, Option<u64>)> {
        self.listener.progress.lock().as_ref().map(|progress| (progress.step, progress.done, progress.total))
    }

    fn cancel(&self) {
        self.task.abort();
    }
}

fn to_python_error(error: DataFusionError) -> PyErr {
    let raised = LinkageError::new_err(message_of(&error));
    Python::attach(|py| raised.value(py).setattr("code", code_of(&error).to_string())).err().unwrap_or(raised)
}

/// Returns the runtime that all queries share. It fails in a forked process, which has none of its parent's
/// threads and would wait for them for ever.
fn runtime() -> PyResult<&'static Runtime> {
    static RUNTIME: OnceLock<(u32, std::io::Result<Runtime>)> = OnceLock::new();
    match RUNTIME.get_or_init(|| (std::process::id(), build_runtime())) {
        (process, _) if *process != std::process::id() => Err(LinkageError::new_err(
            "this process was forked after a query. Start processes with multiprocessing's 'spawn' method",
        )),
        (_, runtime) => runtime.as_ref().map_err(|error| LinkageError::new_err(error.to_string())),
    }
}

fn source(input: Input) -> Result<Source> {
    let reader = match input {
        Input::Path(path) => return Ok(Source::Path(path)),
        Input::Arrow(PyArrowType(reader)) => reader,
    };
    let (schema, mut batches) = (reader.schema(), Vec::new());
    for batch in reader {
        let batch = batch?;
        batches.extend(
            (0..batch.num_rows())
                .step_by(MAX_BATCH_ROWS)
                .map(|start| batch.slice(start, MAX_BATCH_ROWS.min(batch.num_rows() - start))),
        );
    }
    Ok(Source::Table(MemTable::try_new(schema, vec![batches])?))
}

/// Runs the statements in a new session, and returns the result of the last one.
async fn run(
    sql: String,
    holes: &[template::Hole],
    sources: Vec<(String, Source)>,
    report: Option<Report>,
    listener: Arc<BufferingListener>,
) -> Result<QueryResult> {
    let _session_end = SessionEnd;
    let context = SessionContext::new_with_config(SessionConfig::new().with_information_schema(true));
    install_cache(&context, Some(Arc::clone(&CACHE)));
    datafusion_linkage::register(&context)?;
    datafusion_linkage::set_listener(&context, listener.clone());
    for (name, source) in sources {
        let table: Arc<dyn TableProvider> = match source {
            Source::Table(table) => Arc::new(table),
            Source::Path(path) => {
                let files = FileTable::open(&path, Root::default(), &context.state()).await?;
                files.warnings().for_each(|warning| listener.message(&warning));
                Arc::new(files)
            }
        };
        // SQL turns a name without quotes into lower case, so the table is registered under both spellings.
        if name != name.to_lowercase() && !context.table_exist(TableReference::bare(name.to_lowercase()))? {
            context.register_table(TableReference::bare(name.to_lowercase()), Arc::clone(&table))?;
        }
        context.deregister_table(TableReference::bare(&*name))?;
        context.register_table(TableReference::bare(name), table)?;
    }
    let mut result = (Arc::new(Schema::empty()), Vec::new());
    if let Some(Report { call, path, truth, audit, has_examples }) = report {
        let request =
            ReportRequest { scripts: vec![sql], subject: ReportSubject::Call(call), truth, audit, has_examples };
        return write_report(&context, &request, &path).await.map(|()| result);
    }
    for statement in parse_statements(&sql, context.copied_config().options())? {
        result = collect_statement(&context, template::fill(statement, holes)?).await?;
    }
    Ok(result)
}

fn with_plain_text((schema, batches): QueryResult) -> Result<QueryResult> {
    let fields: Fields = schema.fields().iter().map(without_views).collect();
    if fields == *schema.fields() {
        return Ok((schema, batches));
    }
    let schema = Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()));
    let convert = |batch: RecordBatch| {
        let columns =
            batch.columns().iter().zip(schema.fields()).map(|(values, field)| cast(values, field.data_type()));
        RecordBatch::try_new(Arc::clone(&schema), columns.collect::<Result<_, _>>()?)
    };
    let batches = batches.into_iter().map(convert).collect::<Result<_, _>>()?;
    Ok((schema, batches))
}

/// Runs the `linkage` program, and returns its exit status.
#[pyfunction]
fn run_program(py: Python<'_>, command_line: Vec<OsString>) -> u8 {
    py.detach(|| datafusion_linkage::internal::run_program(command_line, |_| ()))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Query>()?;
    module.add_function(wrap_pyfunction!(run_program, module)?)?;
    module.py().get_type::<LinkageError>().setattr("code", "failed")?;
    module.add("LinkageError", module.py().get_type::<LinkageError>())?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))
}
