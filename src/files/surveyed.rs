//! Files that are read twice: once to learn their columns, and again for each query.

use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use object_store::{ObjectMeta, ObjectStore};
use parking_lot::Mutex;

use super::bytes::{self, Reader};
use super::cannot_read;
use super::format::Format;
use super::grid::GridSurvey;
use super::json::JsonSurvey;
use super::location::Listing;
use crate::error::{Error, Result};
use crate::run::{Cancel, off_the_runtime};

/// A batch of long rows ends early.
pub const BATCH_BYTES: usize = 4 << 20;
const KEPT_SURVEYS: usize = 256;

pub type Emit<'a> = dyn FnMut(RecordBatch) -> Result<()> + 'a;
/// Takes a file, and a check for cancellation to call at each row.
type TakeFile<'a> = dyn FnMut(Reader, &dyn Fn() -> Result<()>) -> Result<()> + 'a;

pub trait Survey: fmt::Debug + Send + Sync {
    fn schema(&self) -> SchemaRef;

    /// The batches of the table's `index`-th file.
    fn read(
        &self,
        index: usize,
        file: Reader,
        projection: &[usize],
        batch_rows: usize,
        emit: &mut Emit<'_>,
    ) -> Result<()>;
}

/// The files of one table.
pub struct Files<'a>(&'a dyn Fn(&mut TakeFile<'_>) -> Result<()>);

impl Files<'_> {
    pub fn each(&self, take: &mut TakeFile<'_>) -> Result<()> {
        (self.0)(take)
    }
}

#[derive(Debug)]
struct Surveyed {
    survey: Box<dyn Survey>,
    warnings: Vec<String>,
}

impl Surveyed {
    fn of(files: &Files<'_>, format: Format, sheet: Option<&str>) -> Result<Self> {
        let mut warnings = Vec::new();
        let survey: Box<dyn Survey> = match format {
            Format::Json => Box::new(JsonSurvey::of(files)?),
            _ => Box::new(GridSurvey::of(files, format, sheet, &mut warnings)?),
        };
        warnings.dedup();
        Ok(Self { survey, warnings })
    }
}

/// The store, the sheet, and each file with its size and time.
type Identity = (String, Option<String>, Vec<ObjectMeta>);

static RECENT: Mutex<VecDeque<(Identity, Arc<Surveyed>)>> = Mutex::new(VecDeque::new());

/// The table, and warnings about it.
pub async fn open(path: &str, listing: &Listing) -> Result<(Arc<dyn TableProvider>, Vec<String>)> {
    let identity = (listing.base.object_store().to_string(), listing.sheet.clone(), listing.files.clone());
    let known = RECENT.lock().iter().find(|(known, _)| *known == identity).map(|(_, surveyed)| Arc::clone(surveyed));
    let surveyed = match known {
        Some(surveyed) => surveyed,
        None => {
            let surveyed = Arc::new(survey(listing.clone()).await?);
            let mut recent = RECENT.lock();
            recent.truncate(KEPT_SURVEYS);
            recent.push_front((identity, Arc::clone(&surveyed)));
            surveyed
        }
    };
    let warnings = surveyed.warnings.clone();
    let table = Table {
        path: path.to_owned(),
        store: Arc::clone(&listing.store),
        files: listing.files.clone().into(),
        surveyed,
    };
    Ok((Arc::new(table), warnings))
}

async fn survey(listing: Listing) -> Result<Surveyed> {
    let cancel = Cancel::default();
    let _guard = cancel.on_drop();
    off_the_runtime(move || {
        let each = |take: &mut TakeFile<'_>| {
            listing.files.iter().try_for_each(|file| {
                let taken = bytes::open(&listing.store, file).and_then(|bytes| take(bytes, &|| cancel.check()));
                taken.map_err(|error| listing.about(file, error))
            })
        };
        Surveyed::of(&Files(&each), listing.format, listing.sheet.as_deref())
    })
    .await
}

/// Surveys and reads a CSV or JSON file.
#[cfg(feature = "fuzzing")]
pub fn read_in_memory(name: &str, content: &[u8]) -> Result<()> {
    let open = || Box::new(std::io::Cursor::new(content.to_vec())) as Reader;
    let each = |take: &mut TakeFile<'_>| take(open(), &|| Ok(()));
    let format = Format::of(name).unwrap_or(Format::Delimited);
    let survey = Surveyed::of(&Files(&each), format, None)?.survey;
    let all: Vec<usize> = (0..survey.schema().fields().len()).collect();
    let read = survey.read(0, open(), &all, 7, &mut |_| Ok(()));
    assert!(read.is_ok() || format == Format::Json, "the survey passed, but reading failed: {read:?}");
    Ok(())
}

#[derive(Clone, Debug)]
struct Table {
    path: String,
    store: Arc<dyn ObjectStore>,
    files: Arc<[ObjectMeta]>,
    surveyed: Arc<Surveyed>,
}

#[async_trait]
impl TableProvider for Table {
    fn schema(&self) -> SchemaRef {
        self.surveyed.survey.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        _filters: &[Expr],
        limit: Option<usize>,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        let projection = projection.cloned().unwrap_or_else(|| (0..self.schema().fields().len()).collect());
        let schema = Arc::new(self.schema().project(&projection)?);
        // With a limit, the rows must be the first ones.
        let count = if limit.is_some() { 1 } else { session.config().target_partitions().min(self.files.len()) };
        let part = |index: usize| -> Arc<dyn PartitionStream> {
            let files = index * self.files.len() / count..(index + 1) * self.files.len() / count;
            Arc::new(Part { table: self.clone(), files, projection: projection.clone(), schema: Arc::clone(&schema) })
        };
        let parts = (0..count).map(part).collect();
        Ok(Arc::new(StreamingTableExec::try_new(Arc::clone(&schema), parts, None, [], false, limit)?))
    }
}

#[derive(Clone, Debug)]
struct Part {
    table: Table,
    files: Range<usize>,
    projection: Vec<usize>,
    schema: SchemaRef,
}

impl PartitionStream for Part {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, context: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut builder = RecordBatchReceiverStream::builder(Arc::clone(&self.schema), 2);
        let (Self { table, mut files, projection, .. }, output) = (self.clone(), builder.tx());
        let batch_rows = context.session_config().batch_size();
        builder.spawn_blocking(move || {
            let mut emit = |batch| output.blocking_send(Ok(batch)).map_err(|_| Error::Cancelled);
            let read = files.try_for_each(|index| {
                let file = bytes::open(&table.store, &table.files[index])?;
                table.surveyed.survey.read(index, file, &projection, batch_rows, &mut emit)
            });
            Ok(read.map_err(|error| cannot_read(&table.path, error))?)
        });
        builder.build()
    }
}
