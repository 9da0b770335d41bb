//! Gathers the pairs that a job's rows have to look at, and gives them to the kernels.

use std::ops::Range;
use std::sync::Arc;

use super::job::{RowSearch, SearchJob};
use crate::device::{AlignedArray, KernelHit, Worker};
use crate::error::Result;
use crate::link::index::{Fingerprints, HashIndex, LazyIndex};
use crate::link::kernel::{self, Candidates, Sieve, SieveTask, Task};
use crate::link::score::{LossTables, RowLosses};
use crate::link::weight;

/// The CPU scores pairs while their list is still in the cache. A device wants few launches.
const NATIVE_BATCH: usize = 1 << 14;
const DEVICE_BATCH: usize = 1 << 20;
/// The sieve takes about this many pairs in the time of one that is listed.
const SIEVE_SPEEDUP: usize = 8;
/// For fewer rows, loading a block of fingerprints takes longer than looking at each row.
const MIN_SIEVED_ROWS: usize = 6;
/// A longer run of entries is sieved without counting how many of them have the wanted hash.
const MAX_COUNTED_ENTRIES: usize = 128;

/// Rows go by their positions in the list that is being searched.
pub struct Batch<'a> {
    job: SearchJob<'a>,
    worker: Worker<'a>,
    tasks: Vec<Task>,
    row_of_task: Vec<u32>,
    candidates: Vec<u32>,
    /// The runs for the sieve, by the blocks that they lie in.
    runs: Vec<Runs<'a>>,
    sieved_pairs: usize,
    tables: LossTables,
    /// For each row, its place in `tables`, from the first time that it needs one.
    losses: Vec<Option<RowLosses>>,
}

struct Runs<'a> {
    blocks: &'a Arc<AlignedArray>,
    /// The blocks are in the order of its entries, or else in that of the rows.
    index: Option<&'a HashIndex>,
    tasks: Vec<SieveTask>,
    row_of_task: Vec<u32>,
}

/// A row with its position, and the least score that it wants from the pairs at hand.
#[derive(Clone, Copy)]
pub struct Wanting<'s> {
    pub position: u32,
    pub search: &'s RowSearch,
    pub min_score: i64,
}

impl<'a> Batch<'a> {
    pub fn new(job: SearchJob<'a>, worker: Worker<'a>, rows: usize) -> Self {
        Self {
            job,
            worker,
            tasks: Vec::new(),
            row_of_task: Vec::new(),
            candidates: Vec::new(),
            runs: Vec::new(),
            sieved_pairs: 0,
            tables: LossTables::new(matches!(worker, Worker::Native(simd) if simd.looks_up_quickly())),
            losses: vec![None; if job.fingerprints.is_some() { rows } else { 0 }],
        }
    }

    pub fn is_full(&self) -> bool {
        let most = if matches!(self.worker, Worker::Native(_)) { NATIVE_BATCH } else { DEVICE_BATCH };
        self.candidates.len() + self.sieved_pairs / SIEVE_SPEEDUP >= most
    }

    /// Adds the entries of an index that may have this hash.
    #[inline]
    pub fn add_entries(
        &mut self,
        row: Wanting<'_>,
        (lazy, index): (&'a LazyIndex, &'a HashIndex),
        hash: u32,
        positions: Range<usize>,
    ) {
        if let Some(fingerprints) = self.job.fingerprints {
            let is_long = positions.len() > MAX_COUNTED_ENTRIES;
            let rows = if is_long { positions.len() } else { index.count_rows(hash, positions.clone()) };
            if rows == 0 {
                return;
            } else if rows >= MIN_SIEVED_ROWS
                && let Some(blocks) = lazy.blocks(fingerprints, rows)
            {
                return self.add_run(row, fingerprints, (blocks, Some(index)), positions);
            }
        }
        let first = self.candidates.len() as u32;
        index.append_rows(hash, positions, &mut self.candidates);
        let (end, min_score) = (self.candidates.len() as u32, weight::for_kernel(row.min_score));
        match self.tasks.last_mut() {
            _ if end == first => {}
            Some(last) if (last.min_score, self.row_of_task.last()) == (min_score, Some(&row.position)) => {
                last.end = end
            }
            _ => {
                self.tasks.push(Task { left: row.search.left, min_score, first, end });
                self.row_of_task.push(row.position);
            }
        }
    }

    /// Adds a run of right rows, for the sieve.
    pub fn add_rows(&mut self, row: Wanting<'_>, fingerprints: &'a Fingerprints, right_rows: Range<usize>) {
        self.add_run(row, fingerprints, (&fingerprints.blocks, None), right_rows);
    }

    fn add_run(
        &mut self,
        Wanting { position, search, min_score }: Wanting<'_>,
        fingerprints: &Fingerprints,
        (blocks, index): (&'a Arc<AlignedArray>, Option<&'a HashIndex>),
        positions: Range<usize>,
    ) {
        let SearchJob { scorer, left, near, .. } = self.job;
        let losses = self.losses[position as usize].get_or_insert_with(|| {
            self.tables.add(scorer, fingerprints, (left, search.left), near.of(search.place), search.best.min_score())
        });
        self.sieved_pairs += positions.len();
        let Some(task) = SieveTask::new(losses, min_score, positions) else { return };
        let place = self.runs.iter().position(|runs| Arc::ptr_eq(runs.blocks, blocks)).unwrap_or_else(|| {
            self.runs.push(Runs { blocks, index, tasks: Vec::new(), row_of_task: Vec::new() });
            self.runs.len() - 1
        });
        self.runs[place].tasks.push(task);
        self.runs[place].row_of_task.push(position);
    }

    /// Runs the kernels, offers their hits to the rows, and empties the batch.
    pub fn score(&mut self, rows: &mut [RowSearch]) -> Result<()> {
        let (job, worker) = (self.job, self.worker);
        job.request.cancel.check()?;
        job.context.progress.count_pairs(self.candidates.len() + std::mem::take(&mut self.sieved_pairs));
        if let Some(by_row) = job.by_row.filter(|_| !self.tasks.is_empty()) {
            let (left, width) = (job.left, job.right().width());
            let candidates = Candidates { left, by_row, width, tasks: &self.tasks, rows: &self.candidates };
            kernel::score_candidates(worker, &candidates, &mut |hits| job.admit(hits, &self.row_of_task, rows))?;
            self.tasks.clear();
            self.row_of_task.clear();
            self.candidates.clear();
        }
        for Runs { blocks, index, tasks, row_of_task } in self.runs.iter_mut().filter(|runs| !runs.tasks.is_empty()) {
            let sieve = Sieve { losses: &self.tables, blocks, attributes: job.right().attributes(), tasks };
            let row_at = |position: u32| index.map_or(position, |index| index.row_at(position as usize));
            kernel::sieve(worker, &sieve, &mut |hits| {
                let hits: Vec<KernelHit> =
                    hits.iter().map(|&hit| KernelHit { right: row_at(hit.right), ..hit }).collect();
                job.admit(&hits, row_of_task, rows)
            })?;
            tasks.clear();
            row_of_task.clear();
        }
        Ok(())
    }
}
