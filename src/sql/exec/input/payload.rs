//! The output columns of one input. They are fetched only for the rows of the result, so they may be on disk.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, new_null_array};
use arrow::compute::{cast, interleave};
use arrow::datatypes::DataType;
use datafusion::error::Result;
use datafusion::execution::DiskManager;
use datafusion::execution::memory_pool::MemoryReservation;
use linkage_engine::column::slice_bytes;
use parking_lot::Mutex;

use super::payload_file::PayloadFile;
use crate::sql::exec::execution::Execution;

/// An input's output columns go to disk once they exceed the memory limit divided by this.
const PAYLOAD_MEMORY_DIVISOR: usize = 4;
/// A row on disk still takes eight bytes in memory, so one that takes no more than this stays.
const SHORT_ROW_BYTES: usize = 16;

pub struct Payload {
    types: Vec<DataType>,
    /// The types of the arrays, which may be in their [`compact`] form.
    stored_types: Vec<DataType>,
    batches: Vec<Batch>,
    /// For each batch, the number of the first row after it.
    ends: Vec<usize>,
    overflow: Option<Arc<Overflow>>,
    /// The batches before this one have gone to disk, or are not worth it.
    first_unsettled: usize,
    /// This is present if a batch is on disk.
    file: Option<Arc<PayloadFile>>,
    reservation: MemoryReservation,
}

enum Batch {
    InMemory(Vec<ArrayRef>),
    /// What [`PayloadFile::append`] has returned.
    OnDisk(Vec<u64>),
}

/// Decides for all partitions of an input when their output columns go to disk, and gives them one file.
pub struct Overflow {
    max_bytes: usize,
    bytes_read: AtomicUsize,
    disk: Arc<DiskManager>,
    /// The outer `None` means that no file has been asked for.
    file: Mutex<Option<Option<Arc<PayloadFile>>>>,
}

impl Overflow {
    /// Returns `None` if the columns must stay in memory. With `only_if` they do, because it reads them for far more
    /// pairs than the result has.
    pub fn of(execution: &Execution) -> Option<Arc<Self>> {
        let (max_bytes, disk) = (
            execution.memory_limit? / PAYLOAD_MEMORY_DIVISOR,
            Arc::clone(&execution.context.runtime_env().disk_manager),
        );
        (disk.tmp_files_enabled() && execution.params.only_if.is_none())
            .then(|| Arc::new(Self { max_bytes, bytes_read: AtomicUsize::new(0), disk, file: Mutex::default() }))
    }

    fn file(&self, types: &[DataType]) -> Result<Option<Arc<PayloadFile>>> {
        let mut file = self.file.lock();
        if file.is_none() {
            *file = Some(PayloadFile::create(types, &self.disk)?.map(Arc::new));
        }
        Ok(file.clone().flatten())
    }
}

/// Where some rows are.
pub struct RowLocations {
    /// The batch of each row, and its position in that batch. Two more batches follow the last: one row of NULL for
    /// each missing row to point to, and then the `fetched` rows.
    places: Vec<(usize, usize)>,
    /// The columns of those rows that were on disk. Without any such row it is empty.
    fetched: Vec<ArrayRef>,
}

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
        let (stored_types, batches, ends) = (types.clone(), Vec::new(), Vec::new());
        Self { types, stored_types, batches, ends, overflow: None, first_unsettled: 0, file: None, reservation }
    }

    pub fn allow(&mut self, overflow: Option<Arc<Overflow>>) {
        self.overflow = overflow;
    }

    pub fn is_on_disk(&self) -> bool {
        self.file.is_some()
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
        let bytes = columns.iter().map(slice_bytes).sum();
        self.overflow.iter().for_each(|overflow| _ = overflow.bytes_read.fetch_add(bytes, Relaxed));
        self.stored_types = columns.iter().map(|column| column.data_type().clone()).collect();
        self.ends.push(self.len() + rows);
        self.batches.push(Batch::InMemory(columns));
        // The bytes are taken already. Whether they may stay so shows once the batch has had its chance to go to disk.
        let freed = self.move_to_disk()?;
        self.reservation.try_resize(self.reservation.size() + bytes - freed)
    }

    /// Appends the next partition of the same input.
    pub fn append(&mut self, other: Self) -> Result<()> {
        let len = self.len();
        if !other.batches.is_empty() {
            self.stored_types = other.stored_types;
        }
        self.ends.extend(other.ends.iter().map(|end| len + end));
        self.batches.extend(other.batches);
        self.file = self.file.take().or(other.file);
        self.reservation.grow(other.reservation.free());
        // Either may have ended before the input was known to be too large.
        let freed = self.move_to_disk()?;
        self.reservation.shrink(freed);
        Ok(())
    }

    /// Does nothing until the input has grown too large. Returns the bytes that it has freed.
    fn move_to_disk(&mut self) -> Result<usize> {
        let Some(overflow) = self.overflow.as_ref().filter(|own| own.bytes_read.load(Relaxed) > own.max_bytes) else {
            return Ok(0);
        };
        let (first, mut freed) = (std::mem::replace(&mut self.first_unsettled, self.batches.len()), 0);
        for batch in &mut self.batches[first..] {
            let Batch::InMemory(columns) = batch else { continue };
            let (bytes, rows) = (columns.iter().map(slice_bytes).sum::<usize>(), columns.first().map_or(0, Array::len));
            if bytes > (rows + 1) * SHORT_ROW_BYTES
                && let Some(file) = overflow.file(&self.stored_types)?
            {
                let bounds = file.append(columns)?;
                freed += bytes - size_of_val(&bounds[..]);
                (*batch, self.file) = (Batch::OnDisk(bounds), Some(file));
            }
        }
        Ok(freed)
    }

    pub fn locate(&self, rows: impl Iterator<Item = Option<usize>>) -> Result<RowLocations> {
        let (missing, mut on_disk) = (self.batches.len(), Vec::new());
        let mut place = |row: usize| {
            let batch = self.ends.partition_point(|&end| end <= row);
            let position = row - if batch == 0 { 0 } else { self.ends[batch - 1] };
            let Batch::OnDisk(bounds) = &self.batches[batch] else { return (batch, position) };
            on_disk.push(bounds[position]..bounds[position + 1]);
            (missing + 1, on_disk.len() - 1)
        };
        let places = rows.map(|row| row.map_or((missing, 0), &mut place)).collect();
        let file = self.file.as_ref().filter(|_| !on_disk.is_empty());
        Ok(RowLocations { places, fetched: file.map_or(Ok(Vec::new()), |file| file.read(&on_disk))? })
    }

    pub fn take(&self, column: usize, locations: &RowLocations) -> Result<ArrayRef> {
        let stored_type = &self.stored_types[column];
        let null = new_null_array(stored_type, 1);
        // A dictionary within a list comes back from disk as its values.
        let fetched = locations.fetched.get(column).map(|fetched| cast(fetched, stored_type)).transpose()?;
        let arrays = self.batches.iter().map(|batch| match batch {
            Batch::InMemory(columns) => &*columns[column],
            Batch::OnDisk(_) => &*null,
        });
        let arrays: Vec<&dyn Array> = arrays.chain([&*null]).chain(fetched.as_deref()).collect();
        Ok(cast(&interleave(&arrays, &locations.places)?, &self.types[column])?)
    }

    pub fn take_all(&self, rows: impl Iterator<Item = Option<usize>>) -> Result<Vec<ArrayRef>> {
        if self.types.is_empty() {
            return Ok(Vec::new());
        }
        let locations = self.locate(rows)?;
        (0..self.width()).map(|column| self.take(column, &locations)).collect()
    }
}
