//! A learned model as a record batch of one row, in which it leaves the machine that has learned it.

use std::sync::Arc;

use arrow::array::{RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::error::{DataFusionError, Result};
use linkage_engine::link::model::Model;

pub fn schema() -> SchemaRef {
    Arc::new(Schema::new(vec![Field::new("model", DataType::Utf8, false)]))
}

/// The model is written as JSON, field by field, which is not the format of a saved one.
pub fn write(model: &Model) -> Result<RecordBatch> {
    let json = serde_json::to_string(model).map_err(|error| DataFusionError::External(error.into()))?;
    Ok(RecordBatch::try_new(schema(), vec![Arc::new(StringArray::from(vec![json]))])?)
}
