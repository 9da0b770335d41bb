//! The output columns of one input. They are fetched only for the rows of the result.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, new_null_array};
use arrow::compute::{cast, interleave};
use arrow::datatypes::DataType;
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use linkage_engine::column::slice_bytes;

pub struct Payload {
    types: Vec<DataType>,
    /// The arrays, indexed by batch and then by column. They may be in their [`compact`] form.
    batches: Vec<Vec<ArrayRef>>,
    /// For each batch, the number of the first row after it.
    ends: Vec<usize>,
    reservation: MemoryReservation,
}

/// The batch of each row, and its position in that batch. A missing row points to an extra batch after the
/// last, which has one row of NULL.
pub struct RowLocations(Vec<(usize, usize)>);

/// Converts views and dictionaries to plain arrays. A view takes 16 bytes even for NULL, and keeps whole
/// Parquet pages alive. The dictionaries of different batches are slow to merge.
pub fn compact(array: &ArrayRef) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        DataType::Utf8View => cast(array, &DataType::LargeUtf8)?,
        DataType::BinaryView => cast(array, &DataType::LargeBinary)?,
        DataType::Dictionary(_, values) => compact(&cast(array, values)?)?,
        _ => Arc::clone(array),
    })
}

/// Drops the texts that no row refers to. A few rows taken from a batch of views would otherwise keep all
/// its texts alive.
pub fn gc_string_views(batch: &RecordBatch) -> Result<RecordBatch> {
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
        self.reservation.try_grow(columns.iter().map(slice_bytes).sum())?;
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

    pub fn locate(&self, rows: impl Iterator<Item = Option<usize>>) -> RowLocations {
        let place = |row: usize| {
            let batch = self.ends.partition_point(|&end| end <= row);
            (batch, row - if batch == 0 { 0 } else { self.ends[batch - 1] })
        };
        RowLocations(rows.map(|row| row.map_or((self.batches.len(), 0), place)).collect())
    }

    pub fn take(&self, column: usize, locations: &RowLocations) -> Result<ArrayRef> {
        let stored_type = self.batches.first().map_or(&self.types[column], |batch| batch[column].data_type());
        let null = new_null_array(stored_type, 1);
        let arrays: Vec<&dyn Array> = self.batches.iter().map(|batch| &*batch[column]).chain([&*null]).collect();
        Ok(cast(&interleave(&arrays, &locations.0)?, &self.types[column])?)
    }

    pub fn take_all(&self, rows: impl Iterator<Item = Option<usize>>) -> Result<Vec<ArrayRef>> {
        if self.types.is_empty() {
            return Ok(Vec::new());
        }
        let locations = self.locate(rows);
        (0..self.width()).map(|column| self.take(column, &locations)).collect()
    }
}
