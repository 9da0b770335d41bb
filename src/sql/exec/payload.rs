//! The output columns of one input. They are fetched only for the rows of the result.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, new_null_array};
use arrow::compute::{cast, interleave};
use arrow::datatypes::DataType;
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;

pub struct Payload {
    types: Vec<DataType>,
    /// By batch, then by column. The arrays may be in their [`compact`] form.
    batches: Vec<Vec<ArrayRef>>,
    /// The row that follows each batch.
    ends: Vec<usize>,
    reservation: MemoryReservation,
}

/// Rows as a batch and a position in it. The batch after the last is one row of NULL.
pub struct Places(Vec<(usize, usize)>);

/// A view takes 16 bytes even for NULL, and keeps whole Parquet pages alive. Dictionaries of
/// different batches are slow to merge.
pub fn compact(array: &ArrayRef) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        DataType::Utf8View => cast(array, &DataType::LargeUtf8)?,
        DataType::BinaryView => cast(array, &DataType::LargeBinary)?,
        DataType::Dictionary(_, values) => compact(&cast(array, values)?)?,
        _ => Arc::clone(array),
    })
}

/// A slice of a large array costs only its own part.
pub fn own_bytes(array: &ArrayRef) -> usize {
    array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_array_memory_size())
}

/// A few rows taken from a batch still hold all its texts.
pub fn without_garbage(batch: &RecordBatch) -> Result<RecordBatch> {
    let collect =
        |column: &ArrayRef| column.as_string_view_opt().map_or(Arc::clone(column), |texts| Arc::new(texts.gc()));
    Ok(RecordBatch::try_new(batch.schema(), batch.columns().iter().map(collect).collect())?)
}

impl Payload {
    pub fn new(types: Vec<DataType>, reservation: MemoryReservation) -> Self {
        Self { types, batches: Vec::new(), ends: Vec::new(), reservation }
    }

    pub fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    pub fn bytes(&self) -> usize {
        self.reservation.size()
    }

    pub fn width(&self) -> usize {
        self.types.len()
    }

    pub fn push(&mut self, columns: Vec<ArrayRef>, rows: usize) -> Result<()> {
        self.reservation.try_grow(columns.iter().map(own_bytes).sum())?;
        self.ends.push(self.len() + rows);
        self.batches.push(columns);
        Ok(())
    }

    pub fn append(&mut self, other: Self) {
        let len = self.len();
        self.ends.extend(other.ends.iter().map(|end| len + end));
        self.batches.extend(other.batches);
        self.reservation.grow(other.reservation.free());
    }

    pub fn locate(&self, rows: impl Iterator<Item = Option<usize>>) -> Places {
        let place = |row: usize| {
            let batch = self.ends.partition_point(|&end| end <= row);
            (batch, row - if batch == 0 { 0 } else { self.ends[batch - 1] })
        };
        Places(rows.map(|row| row.map_or((self.batches.len(), 0), place)).collect())
    }

    pub fn take(&self, column: usize, places: &Places) -> Result<ArrayRef> {
        let stored_type = self.batches.first().map_or(&self.types[column], |batch| batch[column].data_type());
        let null = new_null_array(stored_type, 1);
        let arrays: Vec<&dyn Array> = self.batches.iter().map(|batch| &*batch[column]).chain([&*null]).collect();
        Ok(cast(&interleave(&arrays, &places.0)?, &self.types[column])?)
    }

    pub fn take_all(&self, rows: impl Iterator<Item = Option<usize>>) -> Result<Vec<ArrayRef>> {
        if self.types.is_empty() {
            return Ok(Vec::new());
        }
        let places = self.locate(rows);
        (0..self.width()).map(|column| self.take(column, &places)).collect()
    }
}
