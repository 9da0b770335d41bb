//! The file format that DataFusion writes a workbook through. Reading goes by the quoted path instead.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::{GetExt, Statistics, plan_err};
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::file_format::{FileFormat, FileFormatFactory};
use datafusion::datasource::physical_plan::{CsvSource, FileScanConfig, FileSinkConfig, FileSource};
use datafusion::datasource::sink::{DataSink, DataSinkExec};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::LexRequirement;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan};
use futures::TryStreamExt;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};

use super::sheet::Sheet;
use crate::blocking::spawn_blocking;

const READ_BY_PATH: &str = "a workbook is read by its path in single quotes, as in SELECT * FROM 'book.xlsx'";

#[derive(Debug)]
pub struct WorkbookFormat;

impl GetExt for WorkbookFormat {
    fn get_ext(&self) -> String {
        "xlsx".to_owned()
    }
}

impl FileFormatFactory for WorkbookFormat {
    fn create(&self, _: &dyn Session, options: &HashMap<String, String>) -> Result<Arc<dyn FileFormat>> {
        if options.is_empty() { Ok(Arc::new(Self)) } else { plan_err!("a workbook takes no OPTIONS") }
    }

    fn default(&self) -> Arc<dyn FileFormat> {
        Arc::new(Self)
    }
}

#[async_trait]
impl FileFormat for WorkbookFormat {
    fn get_ext(&self) -> String {
        GetExt::get_ext(self)
    }

    fn get_ext_with_compression(&self, _: &FileCompressionType) -> Result<String> {
        Ok(GetExt::get_ext(self))
    }

    fn compression_type(&self) -> Option<FileCompressionType> {
        None
    }

    async fn infer_schema(&self, _: &dyn Session, _: &Arc<dyn ObjectStore>, _: &[ObjectMeta]) -> Result<SchemaRef> {
        plan_err!("{READ_BY_PATH}")
    }

    async fn infer_stats(
        &self,
        _: &dyn Session,
        _: &Arc<dyn ObjectStore>,
        _: SchemaRef,
        _: &ObjectMeta,
    ) -> Result<Statistics> {
        plan_err!("{READ_BY_PATH}")
    }

    async fn create_physical_plan(&self, _: &dyn Session, _: FileScanConfig) -> Result<Arc<dyn ExecutionPlan>> {
        plan_err!("{READ_BY_PATH}")
    }

    /// This cannot fail, so it gives a source that [`Self::create_physical_plan`] then refuses.
    fn file_source(&self, schema: TableSchema) -> Arc<dyn FileSource> {
        Arc::new(CsvSource::new(schema))
    }

    async fn create_writer_physical_plan(
        &self,
        input: Arc<dyn ExecutionPlan>,
        _: &dyn Session,
        config: FileSinkConfig,
        order: Option<LexRequirement>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if !config.table_partition_cols.is_empty() || config.table_paths[0].is_collection() {
            return plan_err!("a workbook is one file, so it takes no folder and no PARTITIONED BY");
        }
        Ok(Arc::new(DataSinkExec::new(input, Arc::new(WorkbookSink(config)), order)))
    }
}

#[derive(Debug)]
struct WorkbookSink(FileSinkConfig);

impl DisplayAs for WorkbookSink {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("WorkbookSink")
    }
}

#[async_trait]
impl DataSink for WorkbookSink {
    fn schema(&self) -> &SchemaRef {
        self.0.output_schema()
    }

    async fn write_all(&self, mut batches: SendableRecordBatchStream, context: &Arc<TaskContext>) -> Result<u64> {
        let mut sheet = Sheet::new(self.schema())?;
        while let Some(batch) = batches.try_next().await? {
            sheet = spawn_blocking(move || sheet.append(&batch).map(|()| sheet)).await?;
        }
        let rows = sheet.rows();
        let content = spawn_blocking(move || sheet.finish()).await?;
        let store = context.runtime_env().object_store(&self.0.object_store_url)?;
        store.put(self.0.table_paths[0].prefix(), content.into()).await?;
        Ok(rows.into())
    }
}
