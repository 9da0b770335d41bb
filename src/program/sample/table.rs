//! What the generators of sample files have in common.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use arrow::error::ArrowError;

#[derive(Clone, Copy)]
pub enum FileFormat {
    Parquet,
    Csv { delimiter: u8 },
}

/// The content of one file. Each row follows from its number alone, so any range of rows can be generated.
pub struct SampleTable {
    pub name: &'static str,
    pub format: FileFormat,
    pub rows: usize,
    pub batch: Box<dyn Fn(Range<usize>) -> Result<RecordBatch, ArrowError>>,
}

impl SampleTable {
    pub fn new(
        name: &'static str,
        rows: usize,
        batch: impl Fn(Range<usize>) -> Result<RecordBatch, ArrowError> + 'static,
    ) -> Self {
        Self { name, format: FileFormat::Parquet, rows, batch: Box::new(batch) }
    }

    pub fn into_csv(self, delimiter: u8) -> Self {
        Self { format: FileFormat::Csv { delimiter }, ..self }
    }
}

pub fn texts(texts: impl Iterator<Item = String>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(texts))
}

/// Turns row numbers, which count from 0, into ids, which count from 1.
pub fn ids(numbers: impl Iterator<Item = usize>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(numbers.map(|number| number as i64 + 1)))
}
