//! Reads values from the columns of a query's result.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};
use arrow::util::display::array_value_to_string;
use linkage_engine::link::model::sql::plain_name;
use linkage_io::error::{Error, Result};

use crate::sql::PREFIXES;

pub fn column<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a ArrayRef> {
    batch
        .column_by_name(name)
        .ok_or_else(|| Error::Invalid(format!("a report needs the column {name}, which the call does not return")))
}

/// Counts the values that a comparison takes as missing: NULL, NaN and blank text.
pub fn count_missing(column: &ArrayRef) -> Result<usize> {
    Ok(match column.data_type() {
        DataType::Dictionary(_, values) => count_missing(&cast(column, values)?)?,
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => cast(column, &DataType::Utf8View)?
            .as_string_view()
            .iter()
            .filter(|text| text.is_none_or(|text| text.trim().is_empty()))
            .count(),
        float if float.is_floating() => cast(column, &DataType::Float64)?
            .as_primitive::<Float64Type>()
            .iter()
            .filter(|number| number.is_none_or(f64::is_nan))
            .count(),
        _ => column.logical_null_count(),
    })
}

/// Returns the values of a column of doubles. All are `None` if the batch has no such column.
pub fn numbers(batch: &RecordBatch, name: &str) -> Vec<Option<f64>> {
    let column = batch.column_by_name(name).and_then(|column| column.as_primitive_opt::<Float64Type>());
    column.map_or(vec![None; batch.num_rows()], |column| column.iter().collect())
}

pub fn text(column: &ArrayRef, row: usize) -> Option<String> {
    array_value_to_string(column, row).ok().filter(|text| !text.is_empty())
}

/// The value that one side of a pair has in an input's column.
pub fn cell(batch: &RecordBatch, row: usize, side: usize, name: &str) -> Option<String> {
    let (fields, wanted) = (batch.schema_ref().fields(), plain_name(name));
    let position = fields
        .iter()
        .position(|field| field.name().strip_prefix(PREFIXES[side]).is_some_and(|name| plain_name(name) == wanted));
    text(batch.column(position?), row)
}

/// The values of several columns as one text.
pub fn cells(batch: &RecordBatch, row: usize, side: usize, names: &[String]) -> String {
    Vec::from_iter(names.iter().filter_map(|name| cell(batch, row, side, name))).join(" · ")
}
