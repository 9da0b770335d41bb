//! JSON Lines, and files that are one JSON array of rows.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::json::ReaderBuilder;
use arrow::json::reader::infer_json_schema_from_iterator;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::bytes::{self, Reader};
use super::surveyed::{BATCH_BYTES, Emit, Files, Survey};
use crate::error::{Error, Result, invalid};

/// From here on a double skips whole numbers.
const LEAST_INEXACT: f64 = (1u64 << 53) as f64;

#[derive(Debug)]
pub struct JsonSurvey(SchemaRef);

type Rows = Box<dyn Iterator<Item = serde_json::Result<Box<RawValue>>>>;

fn rows(file: Reader) -> Result<Rows> {
    let mut text = BufReader::new(bytes::text(file)?);
    if text.fill_buf()?.trim_ascii_start().starts_with(b"[") {
        let rows: Vec<Box<RawValue>> = serde_json::from_reader(text.by_ref()).map_err(broken)?;
        return Ok(Box::new(rows.into_iter().map(Ok)));
    }
    Ok(Box::new(Deserializer::from_reader(text).into_iter()))
}

fn broken(error: serde_json::Error) -> Error {
    Error::Invalid(format!("it is not valid JSON in UTF-8: {error}"))
}

impl JsonSurvey {
    pub fn of(files: &Files<'_>) -> Result<Self> {
        // One row of each shape is enough to tell the types.
        let (mut shapes, mut examples, mut long_numbers) = (HashSet::new(), Vec::new(), HashSet::new());
        files.each(&mut |file, check| {
            for (number, row) in (1..).zip(rows(file)?) {
                check()?;
                let row: Value = serde_json::from_str(row.map_err(broken)?.get()).map_err(broken)?;
                let Some(cells) = row.as_object() else { invalid!("row {number} is not a JSON object") };
                let is_long = |value: &Value| value.as_f64().is_some_and(|number| number.abs() >= LEAST_INEXACT);
                long_numbers.extend(cells.iter().filter(|(_, value)| is_long(value)).map(|(name, _)| name.clone()));
                for (name, value) in cells {
                    let shape = shape(value);
                    if shapes.insert((name.clone(), shape.to_string())) {
                        examples.push(Value::from_iter([(name.clone(), shape)]));
                    }
                }
            }
            Ok(())
        })?;
        let inferred = infer_json_schema_from_iterator(examples.iter().map(Ok))?;
        if inferred.fields().is_empty() {
            invalid!("it has no rows with values");
        }
        let field = |field: &Arc<Field>| match field.data_type() {
            DataType::Float64 if long_numbers.contains(field.name()) => Field::new(field.name(), DataType::Utf8, true),
            DataType::Null => Field::new(field.name(), DataType::Utf8, true),
            _ => Field::clone(field),
        };
        Ok(Self(Arc::new(Schema::new(inferred.fields().iter().map(field).collect::<Vec<_>>()))))
    }
}

/// A value of the same type that says nothing else.
fn shape(value: &Value) -> Value {
    match value {
        Value::Null => Value::Null,
        Value::Bool(_) => true.into(),
        Value::Number(number) if number.is_i64() => 1.into(),
        Value::Number(_) => 0.5.into(),
        Value::String(_) => "".into(),
        Value::Array(items) => {
            let mut seen = HashSet::new();
            items.iter().map(shape).filter(|shape| seen.insert(shape.to_string())).collect()
        }
        Value::Object(cells) => cells.iter().map(|(name, value)| (name.clone(), shape(value))).collect(),
    }
}

impl Survey for JsonSurvey {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.0)
    }

    fn read(
        &self,
        _index: usize,
        file: Reader,
        projection: &[usize],
        batch_rows: usize,
        emit: &mut Emit<'_>,
    ) -> Result<()> {
        let schema = Arc::new(self.0.project(projection)?);
        let builder = ReaderBuilder::new(Arc::clone(&schema)).with_coerce_primitive(true);
        let mut decoder = builder.with_batch_size(batch_rows).build_decoder()?;
        let (mut rows, mut count, mut bytes) = (rows(file)?.peekable(), 0, 0);
        while let Some(row) = rows.next() {
            let row = row.map_err(broken)?;
            // Arrow's messages would quote the value.
            let misfit = |_| Error::Invalid("a column mixes lists, objects and plain values".to_owned());
            decoder.decode(row.get().as_bytes()).map_err(misfit)?;
            (count, bytes) = (count + 1, bytes + row.get().len());
            if count == batch_rows || bytes >= BATCH_BYTES || rows.peek().is_none() {
                let columns = decoder.flush().map_err(misfit)?.map_or(Vec::new(), |batch| batch.columns().to_vec());
                let options = RecordBatchOptions::new().with_row_count(Some(count));
                emit(RecordBatch::try_new_with_options(Arc::clone(&schema), columns, &options)?)?;
                (count, bytes) = (0, 0);
            }
        }
        Ok(())
    }
}
