//! Turns the engine's values of a comparison back into the cells that Splink would have seen.

use arrow::datatypes::DataType;
use chrono::{Datelike, Timelike};
use linkage_engine::text::date;
use serde_json::Value;

use crate::cell::Cell;
use crate::time_format::TimeFormat;

/// How to read each of a comparison's columns on one side.
pub struct Columns(Vec<Column>);

enum Column {
    Text,
    Flag,
    Exact,
    Double,
    Date,
    Timestamp,
    /// Dates that the model parses from this format, and that a file's reader has parsed already.
    Respelled(TimeFormat),
}

impl Columns {
    /// `formats` has the format in which the model expects each column's dates, and `values` all values of the side.
    pub fn new<'a>(
        types: &[&DataType],
        formats: &[Option<TimeFormat>],
        values: impl Iterator<Item = &'a str> + Clone,
    ) -> Self {
        // Where some dates are impossible, the reader leaves all as text, in its own spelling.
        let is_parsed_text = |index: usize, format: &TimeFormat| {
            let is_parsed = |text: &str| date::parts(text).is_some() && text.len() == 10 && format.read(text).is_none();
            values.clone().all(|value| parse(value).get(index).and_then(Value::as_str).is_none_or(is_parsed))
        };
        let column =
            |(index, (data_type, format)): (usize, (&&DataType, &Option<TimeFormat>))| match (data_type, format) {
                (DataType::Date32 | DataType::Date64 | DataType::Timestamp(..), Some(format)) => {
                    Column::Respelled(format.clone())
                }
                (DataType::Date32 | DataType::Date64, None) => Column::Date,
                (DataType::Timestamp(..), None) => Column::Timestamp,
                (DataType::Boolean, _) => Column::Flag,
                (number, _) if number.is_floating() => Column::Double,
                (number, _) if number.is_numeric() => Column::Exact,
                (_, Some(format)) if is_parsed_text(index, format) => Column::Respelled(format.clone()),
                _ => Column::Text,
            };
        Self(types.iter().zip(formats).enumerate().map(column).collect())
    }

    pub fn is_one_text(&self) -> bool {
        matches!(self.0[..], [Column::Text])
    }

    pub fn row(&self, value: &str) -> Vec<Cell> {
        let values = parse(value);
        self.0
            .iter()
            .enumerate()
            .map(|(index, column)| column.cell(values.get(index).unwrap_or(&Value::Null)))
            .collect()
    }
}

/// An attribute's value is a JSON array with the text, list or null of each column.
fn parse(value: &str) -> Vec<Value> {
    serde_json::from_str(value).unwrap_or_default()
}

impl Column {
    fn cell(&self, value: &Value) -> Cell {
        match value {
            Value::Array(elements) => Cell::List(elements.iter().map(|element| self.cell(element)).collect()),
            Value::String(text) => self.read(text).unwrap_or(Cell::Null),
            _ => Cell::Null,
        }
    }

    fn read(&self, text: &str) -> Option<Cell> {
        let timestamp = || Cell::Text(text.to_owned()).timestamp();
        match self {
            Self::Text => Some(Cell::Text(text.to_owned())),
            Self::Flag => text.parse().ok().map(Cell::Flag),
            Self::Exact => Cell::parse_number(text),
            Self::Double => text.parse().ok().map(Cell::Double),
            Self::Date => timestamp().map(|moment| Cell::Date(moment.date())),
            Self::Timestamp => timestamp().map(Cell::Timestamp),
            Self::Respelled(format) => Some(Cell::Text(format.write(match timestamp() {
                Some(at) => [
                    at.year() as u32,
                    at.month(),
                    at.day(),
                    at.hour(),
                    at.minute(),
                    at.second(),
                    at.nanosecond() / 1000,
                ],
                None => {
                    let [year, month, day] = date::parts(text)?.map(|part| part.parse().ok());
                    [year?, month?, day?, 0, 0, 0, 0]
                }
            }))),
        }
    }
}
