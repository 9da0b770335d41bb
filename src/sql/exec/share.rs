//! A share is the part of the left rows that one task of a distributed query searches.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::error::Result;
use linkage_engine::column::Rows;

use super::{candidate_batch, model_batch};
use crate::sql::logical::InputLayout;

/// A single share learns the model for all. Where left rows compete, all shares then find their candidates, and a
/// single one resolves them.
#[derive(Default)]
#[cfg_attr(not(feature = "cluster"), expect(dead_code))]
pub enum Step {
    /// The share returns the result for its rows.
    #[default]
    All,
    /// It returns the model, and searches for no rows.
    Train,
    /// It returns only the candidates of its rows.
    Candidates,
    /// It is given the candidates, and returns the result for all rows.
    Resolve(Arc<[RecordBatch]>),
}

impl Step {
    /// The schema of what a share returns, for an operator whose result has this one.
    pub fn schema(&self, result: &SchemaRef) -> SchemaRef {
        match self {
            Self::Train => model_batch::schema(),
            Self::Candidates => candidate_batch::schema(),
            Self::All | Self::Resolve(_) => Arc::clone(result),
        }
    }
}

#[derive(Default)]
pub struct Share {
    pub step: Step,
    pub index: usize,
    pub count: usize,
    /// Whether the share is one partition of the left side, which then has `count` partitions that are the
    /// same on every machine. Otherwise each share reads all rows, and picks its own by their hash.
    pub is_partition: bool,
    /// The number of rows that the share has picked from.
    pub seen_rows: AtomicUsize,
    /// The number of rows that it has picked. The client checks that all shares together picked each row once.
    pub own_rows: AtomicUsize,
}

impl Share {
    /// Returns those partitions of the left side that the share must read.
    pub(super) fn partitions(&self, all: Range<usize>) -> Range<usize> {
        if self.is_partition { self.index..self.index + 1 } else { all }
    }

    /// Whether the share reads rows of other shares too.
    pub(super) fn picks_own_rows(&self) -> bool {
        !self.is_partition && self.count > 1
    }

    pub(super) fn filter_own_rows(&self, batch: RecordBatch) -> Result<RecordBatch> {
        if !self.picks_own_rows() {
            return Ok(batch);
        }
        let layout = InputLayout::of(batch.schema_ref());
        let columns = layout.key.map_or(layout.attributes, |key| vec![key]);
        let mut hashes = vec![0; batch.num_rows()];
        create_hashes(columns.iter().map(|&index| batch.column(index)), &RandomState::default(), &mut hashes)?;
        let is_own: BooleanArray =
            hashes.iter().map(|hash| Some(hash % self.count as u64 == self.index as u64)).collect();
        self.count_rows(batch.num_rows(), is_own.true_count());
        Ok(filter_record_batch(&batch, &is_own)?)
    }

    /// Picks every `count`-th row by key from the whole left side, and returns their positions. All
    /// machines must agree on that order.
    pub(super) fn own_positions(&self, rows: &Rows) -> Arc<[u32]> {
        let own: Arc<[u32]> =
            rows.positions().skip(self.index).step_by(self.count).map(|position| position as u32).collect();
        self.count_rows(rows.len, own.len());
        own
    }

    fn count_rows(&self, seen: usize, own: usize) {
        self.seen_rows.fetch_add(seen, Relaxed);
        self.own_rows.fetch_add(own, Relaxed);
    }
}
