//! The part of the left rows that one task of a cluster answers for.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::error::Result;

use crate::column::Rows;
use crate::sql::logical::InputLayout;

#[derive(Default)]
pub struct Share {
    pub index: usize,
    pub count: usize,
    /// The left side has `count` partitions, which are the same on every machine. Otherwise each
    /// share reads all rows, and picks its own by their hash.
    pub is_partition: bool,
    /// The rows that it has picked from, and those it has picked. All shares together must pick each once.
    pub seen_rows: AtomicUsize,
    pub own_rows: AtomicUsize,
}

impl Share {
    pub(super) fn partitions(&self, all: Range<usize>) -> Range<usize> {
        if self.is_partition { self.index..self.index + 1 } else { all }
    }

    pub(super) fn own_rows(&self, batch: RecordBatch) -> Result<RecordBatch> {
        if self.is_partition || self.count == 1 {
            return Ok(batch);
        }
        let layout = InputLayout::of(batch.schema_ref());
        let columns = layout.key.map_or(layout.attributes, |key| vec![key]);
        let mut hashes = vec![0; batch.num_rows()];
        create_hashes(columns.iter().map(|&index| batch.column(index)), &RandomState::default(), &mut hashes)?;
        let is_own: BooleanArray =
            hashes.iter().map(|hash| Some(hash % self.count as u64 == self.index as u64)).collect();
        self.note(batch.num_rows(), is_own.true_count());
        Ok(filter_record_batch(&batch, &is_own)?)
    }

    /// For rows with unique keys.
    pub(super) fn own_ranks(&self, rows: &Rows) -> Arc<[u32]> {
        let own: Arc<[u32]> =
            (self.index..rows.len).step_by(self.count).map(|rank| rows.position(rank) as u32).collect();
        self.note(rows.len, own.len());
        own
    }

    fn note(&self, seen: usize, own: usize) {
        self.seen_rows.fetch_add(seen, Relaxed);
        self.own_rows.fetch_add(own, Relaxed);
    }
}
