//! Text that a Parquet file stores as plain bytes, as older Hive and Impala write it.
//!
//! DataFusion's option for that takes all bytes for text without checking them, which would spoil hashes.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::Result;
use datafusion::physical_plan::execute_stream;
use futures::TryStreamExt;

/// No column of hashes or pictures has so many values that are text by chance.
const SAMPLE_VALUES: usize = 200;

/// Returns the schema with text for each column of bytes whose first values are text. A later value that is none makes
/// the query fail.
pub async fn with_text_columns(first_file: &dyn TableProvider, session: &dyn Session) -> Result<SchemaRef> {
    let schema = first_file.schema();
    let holds_bytes =
        |&index: &usize| matches!(schema.field(index).data_type(), DataType::Binary | DataType::BinaryView);
    let mut fields = schema.fields().to_vec();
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
        if are_texts {
            fields[index] = Arc::new(Field::clone(&fields[index]).with_data_type(DataType::Utf8View));
        }
    }
    Ok(Arc::new(Schema::new(fields)))
}

fn is_text(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok() && !bytes.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
}
