//! Scans exactly the files that were listed, and gives their columns the table's types.

use std::sync::Arc;

use arrow::datatypes::{FieldRef, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{DFSchema, ScalarValue, Statistics, project_schema};
use datafusion::datasource::file_format::FileFormat;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::listing::helpers::{expr_applicable_for_cols, filter_partitioned_file};
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_expr::expressions::{Column, cast, lit};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::union::UnionExec;

use super::partitions::partition_value;
use super::stored_file::StoredFile;

#[derive(Clone, Debug)]
pub struct ColumnarTable {
    reader: Arc<dyn FileFormat>,
    store_url: ObjectStoreUrl,
    pub schema: SchemaRef,
    runs: Vec<FileRun>,
}

/// Consecutive files that one scan can read.
#[derive(Clone, Debug)]
pub struct FileRun {
    schema: TableSchema,
    files: Vec<PartitionedFile>,
}

impl FileRun {
    pub fn new(files: &[StoredFile], stored: SchemaRef, keys: &[FieldRef]) -> Self {
        let keys: Vec<FieldRef> = keys.iter().filter(|key| stored.index_of(key.name()).is_err()).cloned().collect();
        let partitioned = |file: &StoredFile| {
            PartitionedFile::new_from_meta(file.meta.clone())
                .with_partition_values(keys.iter().map(|key| partition_value(file, key.name())).collect())
                .with_statistics(Arc::new(file.statistics_for(&stored)))
        };
        let files = files.iter().map(partitioned).collect();
        Self { files, schema: TableSchema::builder(stored).with_table_partition_cols(keys).build() }
    }

    /// Leaves out the partitions that the filters rule out, and the files beyond the limit.
    fn needed_files(&self, filters: &[Expr], limit: Option<usize>) -> Result<Vec<PartitionedFile>> {
        let keys = self.schema.table_partition_cols();
        let names: Vec<&str> = keys.iter().map(|key| key.name().as_str()).collect();
        let is_on_keys = |filter: &&Expr| !names.is_empty() && expr_applicable_for_cols(&names, filter);
        let filters: Vec<Expr> = filters.iter().filter(is_on_keys).cloned().collect();
        let keys = DFSchema::try_from(Schema::new(keys.clone()))?;
        let (mut needed, mut rows) = (Vec::new(), 0);
        for file in &self.files {
            if limit.is_some_and(|limit| rows >= limit) {
                break;
            }
            if let Some(file) = filter_partitioned_file(file.clone(), &filters, &keys)? {
                rows += file.statistics.as_ref().and_then(|known| known.num_rows.get_value()).unwrap_or(&0);
                needed.push(file);
            }
        }
        Ok(needed)
    }
}

impl ColumnarTable {
    pub fn new(
        reader: Arc<dyn FileFormat>,
        store_url: ObjectStoreUrl,
        stored: &Schema,
        keys: &[FieldRef],
        runs: Vec<FileRun>,
    ) -> Self {
        Self { reader, store_url, schema: Arc::new(Schema::new([stored.fields(), keys].concat())), runs }
    }

    pub fn first_file(&self) -> Self {
        let FileRun { schema, files } = &self.runs[0];
        Self { runs: vec![FileRun { schema: schema.clone(), files: files[..1].to_vec() }], ..self.clone() }
    }
}

#[async_trait]
impl TableProvider for ColumnarTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (wanted, mut scans) = (project_schema(&self.schema, projection)?, Vec::new());
        for run in &self.runs {
            let (files, stored) = (run.needed_files(filters, limit)?, run.schema.table_schema());
            if files.is_empty() {
                continue;
            }
            let statistics = files.iter().filter_map(|file| file.statistics.as_deref());
            let columns = wanted.fields().iter().filter_map(|field| stored.index_of(field.name()).ok()).collect();
            let config =
                FileScanConfigBuilder::new(self.store_url.clone(), self.reader.file_source(run.schema.clone()))
                    .with_statistics(Statistics::try_merge_iter(statistics, stored)?)
                    .with_file_groups(FileGroup::new(files).split_files(session.config().target_partitions()))
                    .with_projection_indices(Some(columns))?
                    .with_limit(limit);
            scans.push(converted(self.reader.create_physical_plan(session, config.build()).await?, &wanted)?);
        }
        if scans.is_empty() { Ok(Arc::new(EmptyExec::new(wanted))) } else { UnionExec::try_new(scans) }
    }
}

/// Casts the columns of a scan to their wanted types, and adds NULL for those that it lacks.
fn converted(scan: Arc<dyn ExecutionPlan>, wanted: &Schema) -> Result<Arc<dyn ExecutionPlan>> {
    let stored = scan.schema();
    if stored.fields() == wanted.fields() {
        return Ok(scan);
    }
    let column = |field: &FieldRef| {
        let (name, data_type) = (field.name(), field.data_type());
        let values = match stored.index_of(name) {
            Ok(index) => cast(Arc::new(Column::new(name, index)), &stored, data_type.clone())?,
            Err(_) => lit(ScalarValue::try_new_null(data_type)?),
        };
        Ok((values, name.clone()))
    };
    Ok(Arc::new(ProjectionExec::try_new(wanted.fields().iter().map(column).collect::<Result<Vec<_>>>()?, scan)?))
}
