//! What the generators of sample files have in common.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use arrow::error::ArrowError;

/// The content of one file. Each row follows from its number alone, so any range of rows can be generated.
pub struct SampleTable {
    pub name: &'static str,
    pub rows: usize,
    pub batch: Box<dyn Fn(Range<usize>) -> Result<RecordBatch, ArrowError>>,
}

/// Turns row numbers, which count from 0, into ids, which count from 1.
pub fn ids(numbers: impl Iterator<Item = usize>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(numbers.map(|number| number as i64 + 1)))
}
