//! Builds a batch row by row.

use arrow::array::RecordBatch;
use datafusion::common::ScalarValue;
use datafusion::error::Result;

/// Makes a batch with one row for each item. The function gives a row's values, in the order of the names.
pub fn batch_of<T, const COLUMNS: usize>(
    names: [&str; COLUMNS],
    items: impl IntoIterator<Item = T>,
    row: impl Fn(T) -> [ScalarValue; COLUMNS],
) -> Result<RecordBatch> {
    let rows: Vec<_> = items.into_iter().map(row).collect();
    let column =
        |(index, name): (usize, _)| Ok((name, ScalarValue::iter_to_array(rows.iter().map(|row| row[index].clone()))?));
    Ok(RecordBatch::try_from_iter(names.into_iter().enumerate().map(column).collect::<Result<Vec<_>>>()?)?)
}
