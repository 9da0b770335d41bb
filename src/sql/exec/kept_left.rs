//! What the first share on an executor keeps of the left input, so that the later ones need not read or encode it again.

use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_plan::spill::get_record_batch_memory_size;
use tokio::sync::OnceCell;

use super::execution::Execution;
use super::input::BatchCursor;
use super::memory::PROBE_MEMORY_DIVISOR;
use super::probe_batch::ProbeBatch;

/// The rows that are kept take at most the memory limit divided by this.
const KEPT_MEMORY_DIVISOR: usize = 8;
/// They also take no more than this. A larger input is better stored in files that the shares can divide.
const MAX_KEPT_BYTES: usize = 2 << 30;

#[derive(Default)]
pub struct KeptLeft {
    /// All rows of a table that is matched with itself.
    pub encoded: OnceCell<ProbeBatch>,
    /// All rows of a streamed input from which each share picks its own.
    batches: Arc<OnceLock<Recording>>,
}

struct Recording {
    batches: Vec<RecordBatch>,
    reservation: MemoryReservation,
}

impl KeptLeft {
    /// Returns the whole input, if an earlier share has kept it.
    pub fn replay(&self) -> Option<BatchCursor> {
        self.batches.get().map(|recording| BatchCursor::of(recording.batches.clone()))
    }

    /// Keeps what the cursor reads, if it comes to its end within the memory that the search can spare.
    pub fn record(&self, cursor: BatchCursor, execution: &Execution) -> BatchCursor {
        let limit = execution.memory_limit.unwrap_or(usize::MAX);
        let spare = execution.free_bytes().saturating_sub(limit / PROBE_MEMORY_DIVISOR);
        let max_bytes = spare.min(limit / KEPT_MEMORY_DIVISOR).min(MAX_KEPT_BYTES);
        let kept = Arc::clone(&self.batches);
        let mut recording = Some(Recording { batches: Vec::new(), reservation: execution.reservation.new_empty() });
        cursor.watched(move |batch| {
            let Some(mut own) = recording.take() else { return };
            let Some(batch) = batch else { return drop(kept.set(own)) };
            let bytes = get_record_batch_memory_size(batch);
            if own.reservation.size() + bytes <= max_bytes && own.reservation.try_grow(bytes).is_ok() {
                own.batches.push(batch.clone());
                recording = Some(own);
            }
        })
    }
}
