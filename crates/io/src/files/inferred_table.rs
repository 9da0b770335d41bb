//! The table over CSV, JSON or xlsx files. They are read once to infer their schema, and again for each query.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use object_store::{ObjectMeta, ObjectStore};

use super::format::Format;
use super::listing::{Listing, cannot_read};
use super::reader;
use super::schema_inference::{InferredSchema, infer_schema};
use crate::error::{Error, Result};
use linkage_engine::runtime::Message;

/// Returns the table, and the warnings from inferring its schema.
pub async fn open(path: &str, listing: &Listing, format: Format) -> Result<(Arc<dyn TableProvider>, Vec<Message>)> {
    let inferred = infer_schema(listing, format).await?;
    let warnings = inferred.warnings.clone();
    let table = InferredTable {
        path: path.to_owned(),
        store: Arc::clone(&listing.base.store),
        files: listing.files.clone().into(),
        inferred,
    };
    Ok((Arc::new(table), warnings))
}

#[derive(Clone, Debug)]
struct InferredTable {
    path: String,
    store: Arc<dyn ObjectStore>,
    files: Arc<[ObjectMeta]>,
    inferred: Arc<InferredSchema>,
}

#[async_trait]
impl TableProvider for InferredTable {
    fn schema(&self) -> SchemaRef {
        self.inferred.decoder.schema()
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
        // A limit must give the first rows of the table, so one partition then reads all files in order.
        let count = if limit.is_some() { 1 } else { session.config().target_partitions().min(self.files.len()) };
        let partition = |index: usize| -> Arc<dyn PartitionStream> {
            let files = index * self.files.len() / count..(index + 1) * self.files.len() / count;
            Arc::new(FilePartition {
                table: self.clone(),
                files,
                projection: projection.clone(),
                schema: Arc::clone(&schema),
            })
        };
        let partitions = (0..count).map(partition).collect();
        Ok(Arc::new(StreamingTableExec::try_new(Arc::clone(&schema), partitions, None, [], false, limit)?))
    }
}

/// A range of the table's files, which one partition reads in order.
#[derive(Clone)]
struct FilePartition {
    table: InferredTable,
    files: Range<usize>,
    projection: Vec<usize>,
    schema: SchemaRef,
}

/// DataFusion shows no more of a partition than this text. The cache of prepared inputs goes by it.
impl fmt::Debug for FilePartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {:?}", self.table.path, &self.table.files[self.files.clone()])
    }
}

impl PartitionStream for FilePartition {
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
                let decode = |file| table.inferred.decoder.read(index, file, &projection, batch_rows, &mut emit);
                reader::with_content(&table.store, &table.files[index], decode)
            });
            Ok(read.map_err(|error| cannot_read(&table.path, error))?)
        });
        builder.build()
    }
}
