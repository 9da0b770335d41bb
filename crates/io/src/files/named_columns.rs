//! A few named columns of files that may differ in all else: in their other columns, their types and their format.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::physical_plan::collect;
use linkage_engine::column::Interner;
use linkage_engine::link::model::sql::plain_name;
use linkage_engine::text::canonical_number;

use crate::error::{Result, invalid, list};

/// The columns are text, which holds the values of every file.
pub fn schema_of(names: &[String]) -> SchemaRef {
    Arc::new(Schema::new(names.iter().map(|name| Field::new(name, DataType::Utf8, true)).collect::<Vec<_>>()))
}

/// Reads the columns of `schema` from one file.
pub async fn read(file: &dyn TableProvider, schema: &SchemaRef, session: &dyn Session) -> Result<Vec<RecordBatch>> {
    let stored = file.schema();
    let names = || stored.fields().iter().map(|field| field.name());
    // An empty JSON result has no columns.
    if names().next().is_none() {
        return Ok(Vec::new());
    }
    let mut positions = Vec::new();
    for wanted in schema.fields().iter().map(|field| field.name()) {
        let alike = || names().position(|name| plain_name(name) == plain_name(wanted));
        let Some(position) = names().position(|name| name == wanted).or_else(alike) else {
            invalid!("it has no column {wanted}. Its columns are: {}", list(names()))
        };
        positions.push(position);
    }
    let batches = collect(file.scan(session, Some(&positions), &[], None).await?, session.task_ctx()).await?;
    let convert = |batch: &RecordBatch| {
        Ok(RecordBatch::try_new(Arc::clone(schema), batch.columns().iter().map(as_text).collect::<Result<_>>()?)?)
    };
    batches.iter().map(convert).collect()
}

/// A number is spelled alike in every type, so that 7.0 in one file and 7 in another are one key.
fn as_text(values: &ArrayRef) -> Result<ArrayRef> {
    let spell = |text: &str| {
        let number = values.data_type().is_numeric().then(|| canonical_number(text)).flatten();
        (!text.is_empty()).then(|| number.unwrap_or_else(|| text.to_owned()))
    };
    Ok(Arc::new(Interner::column_of(values)?.texts().map(spell).collect::<StringArray>()))
}
