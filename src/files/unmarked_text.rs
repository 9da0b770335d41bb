//! Text that a Parquet file stores as plain bytes, as older Hive and Impala write it.
//!
//! DataFusion's option for that takes all bytes for text without checking them, which would spoil hashes.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_expr::expressions::{self, Column};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use futures::TryStreamExt;

/// No column of hashes or pictures has so many values that are text by chance.
const SAMPLE_VALUES: usize = 200;

/// Returns the positions of the columns of bytes whose first values are text.
pub async fn text_columns(first_file: &dyn TableProvider, session: &dyn Session) -> Result<Vec<usize>> {
    let schema = first_file.schema();
    let holds_bytes =
        |&index: &usize| matches!(schema.field(index).data_type(), DataType::Binary | DataType::BinaryView);
    let mut found = Vec::new();
    for index in (0..schema.fields().len()).filter(holds_bytes) {
        let plan = first_file.scan(session, Some(&vec![index]), &[], None).await?;
        let (mut batches, mut seen, mut are_texts) = (execute_stream(plan, session.task_ctx())?, 0, true);
        while are_texts
            && seen < SAMPLE_VALUES
            && let Some(batch) = batches.try_next().await?
        {
            let values = cast(batch.column(0), &DataType::BinaryView)?;
            are_texts = values.as_binary_view().iter().flatten().inspect(|_| seen += 1).all(is_text);
        }
        found.extend(are_texts.then_some(index));
    }
    Ok(found)
}

fn is_text(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok() && !bytes.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
}

/// A table with some of its columns cast to text. A later value that is none makes the query fail.
#[derive(Debug)]
pub struct UnmarkedText {
    stored: Arc<dyn TableProvider>,
    schema: SchemaRef,
}

impl UnmarkedText {
    pub fn new(stored: Arc<dyn TableProvider>, text_columns: &[usize]) -> Self {
        let mut fields = stored.schema().fields().to_vec();
        for &index in text_columns {
            fields[index] = Arc::new(Field::clone(&fields[index]).with_data_type(DataType::Utf8View));
        }
        Self { schema: Arc::new(Schema::new_with_metadata(fields, stored.schema().metadata().clone())), stored }
    }
}

#[async_trait]
impl TableProvider for UnmarkedText {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let (stored, mut support) = (self.stored.schema(), self.stored.supports_filters_pushdown(filters)?);
        let is_cast = |name: &str| stored.field_with_name(name).ok() != self.schema.field_with_name(name).ok();
        for (filter, support) in filters.iter().zip(&mut support) {
            if filter.column_refs().iter().any(|column| is_cast(&column.name)) {
                *support = TableProviderFilterPushDown::Unsupported;
            }
        }
        Ok(support)
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let plan = self.stored.scan(session, projection, filters, limit).await?;
        let stored = plan.schema();
        let column = |(index, field): (usize, &Arc<Field>)| {
            let wanted = self.schema.field_with_name(field.name())?.data_type().clone();
            Ok((expressions::cast(Arc::new(Column::new(field.name(), index)), &stored, wanted)?, field.name().clone()))
        };
        let columns = stored.fields().iter().enumerate().map(column).collect::<Result<Vec<_>>>()?;
        Ok(Arc::new(ProjectionExec::try_new(columns, plan)?))
    }
}
