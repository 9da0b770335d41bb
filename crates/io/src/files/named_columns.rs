//! A few named columns of files that may differ in all else: in their other columns, their types and their format.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray, new_null_array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::physical_plan::collect;
use linkage_engine::column::Interner;
use linkage_engine::constraints::DECIDED_AT;
use linkage_engine::link::model::sql::plain_name;
use linkage_engine::text::canonical_number;

use crate::error::{Result, invalid, list};

/// The columns are text, which holds the values of every file.
pub fn schema_of(names: &[String]) -> SchemaRef {
    Arc::new(Schema::new(names.iter().map(|name| Field::new(name, DataType::Utf8, true)).collect::<Vec<_>>()))
}

/// Reads the columns of `schema` from one file. Only [`DECIDED_AT`] may be missing there.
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
        match names().position(|name| name == wanted).or_else(alike) {
            Some(position) => positions.push(position),
            None if wanted == DECIDED_AT => {}
            None => invalid!("it has no column {wanted}. Its columns are: {}", list(names())),
        }
    }
    let batches = collect(file.scan(session, Some(&positions), &[], None).await?, session.task_ctx()).await?;
    let convert = |batch: &RecordBatch| {
        let mut columns: Vec<ArrayRef> = batch.columns().iter().map(as_text).collect::<Result<_>>()?;
        if columns.len() < schema.fields().len() {
            columns.insert(schema.index_of(DECIDED_AT)?, new_null_array(&DataType::Utf8, batch.num_rows()));
        }
        Ok(RecordBatch::try_new(Arc::clone(schema), columns)?)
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
