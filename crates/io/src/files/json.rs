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

use super::decoder::{Decoder, InputFiles, MAX_BATCH_BYTES, OnBatch};
use super::encoding::normalize_text;
use super::reader::Reader;
use crate::error::{Error, Result, invalid};

/// From this size on a double cannot hold every integer, so a float column with such a number is read as text.
const MIN_INEXACT_INTEGER: f64 = (1u64 << 53) as f64;

#[derive(Debug)]
pub struct JsonDecoder(SchemaRef);

type JsonRows = Box<dyn Iterator<Item = serde_json::Result<Box<RawValue>>>>;

fn rows(file: Reader) -> Result<JsonRows> {
    let mut text = BufReader::new(normalize_text(file)?);
    if text.fill_buf()?.trim_ascii_start().starts_with(b"[") {
        let rows: Vec<Box<RawValue>> = serde_json::from_reader(text.by_ref()).map_err(invalid_json)?;
        return Ok(Box::new(rows.into_iter().map(Ok)));
    }
    Ok(Box::new(Deserializer::from_reader(text).into_iter()))
}

fn invalid_json(error: serde_json::Error) -> Error {
    Error::Invalid(format!("it is not valid JSON in UTF-8: {error}"))
}

impl JsonDecoder {
    pub fn infer(files: &InputFiles<'_>) -> Result<Self> {
        // Arrow infers the types from one example of each shape that a column has, so no other values are kept.
        let (mut shapes, mut examples, mut long_numbers) = (HashSet::new(), Vec::new(), HashSet::new());
        files.each(&mut |file, check_cancelled| {
            for (number, row) in (1..).zip(rows(file)?) {
                check_cancelled()?;
                let row: Value = serde_json::from_str(row.map_err(invalid_json)?.get()).map_err(invalid_json)?;
                let Some(cells) = row.as_object() else { invalid!("row {number} is not a JSON object") };
                let is_long = |value: &Value| value.as_f64().is_some_and(|number| number.abs() >= MIN_INEXACT_INTEGER);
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
        let field = |field: &Arc<Field>| match field.data_type() {
            DataType::Float64 if long_numbers.contains(field.name()) => Field::new(field.name(), DataType::Utf8, true),
            DataType::Null => Field::new(field.name(), DataType::Utf8, true),
            _ => Field::clone(field),
        };
        Ok(Self(Arc::new(Schema::new(inferred.fields().iter().map(field).collect::<Vec<_>>()))))
    }
}

/// Returns a fixed value of the same type, so that all values of one type give the same result.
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

impl Decoder for JsonDecoder {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.0)
    }

    fn read(
        &self,
        _index: usize,
        file: Reader,
        projection: &[usize],
        batch_rows: usize,
        emit: &mut OnBatch<'_>,
    ) -> Result<()> {
        let schema = Arc::new(self.0.project(projection)?);
        let builder = ReaderBuilder::new(Arc::clone(&schema)).with_coerce_primitive(true);
        let mut decoder = builder.with_batch_size(batch_rows).build_decoder()?;
        let (mut rows, mut count, mut bytes) = (rows(file)?.peekable(), 0, 0);
        while let Some(row) = rows.next() {
            let row = row.map_err(invalid_json)?;
            // Arrow's own message is dropped, because it quotes the value.
            let type_mismatch = |_| Error::Invalid("a column mixes lists, objects and plain values".to_owned());
            decoder.decode(row.get().as_bytes()).map_err(type_mismatch)?;
            (count, bytes) = (count + 1, bytes + row.get().len());
            if count == batch_rows || bytes >= MAX_BATCH_BYTES || rows.peek().is_none() {
                let columns =
                    decoder.flush().map_err(type_mismatch)?.map_or(Vec::new(), |batch| batch.columns().to_vec());
                let options = RecordBatchOptions::new().with_row_count(Some(count));
                emit(RecordBatch::try_new_with_options(Arc::clone(&schema), columns, &options)?)?;
                (count, bytes) = (0, 0);
            }
        }
        Ok(())
    }
}
