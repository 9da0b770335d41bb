//! What training has found as a record batch of one row, in which it travels between machines.

use std::sync::Arc;

use arrow::array::{RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::error::{DataFusionError, Result};
use linkage_engine::link::Learned;

pub fn schema() -> SchemaRef {
    Arc::new(Schema::new(vec![Field::new("learned", DataType::Utf8, false)]))
}

pub fn write(learned: &Learned) -> Result<RecordBatch> {
    let json = serde_json::to_string(learned).map_err(|error| DataFusionError::External(error.into()))?;
    Ok(RecordBatch::try_new(schema(), vec![Arc::new(StringArray::from(vec![json]))])?)
}

/// Returns `None` for a batch without a row.
#[cfg(feature = "cluster")]
pub fn read(batch: &RecordBatch) -> Result<Option<Learned>> {
    let json = datafusion::common::cast::as_string_array(batch.column(0))?.iter().flatten().next();
    json.map(serde_json::from_str).transpose().map_err(|error| DataFusionError::External(error.into()))
}
