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
use crate::runtime::Memory;

/// The CPU scores pairs while their list is still in the cache. A device wants few launches.
const NATIVE_BATCH: usize = 1 << 14;
const DEVICE_BATCH: usize = 1 << 22;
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
    sieve_tasks: Vec<SieveTask>,
    row_of_sieve_task: Vec<u32>,
    /// The blocks that the sieve's tasks lie in. They are in the order of an index's entries, or else of the rows.
    sources: Vec<(&'a Arc<AlignedArray>, Option<&'a HashIndex>)>,
    sieved_pairs: usize,
    tables: LossTables,
    /// For each row, its place in `tables`, from the first time that it needs one.
    losses: Vec<Option<RowLosses>>,
    /// For a device, the tables of all rows are made at once, and copied here.
    lasting_losses: Option<Arc<AlignedArray>>,
}

/// A row with its position, and the least score that it wants from the pairs at hand.
#[derive(Clone, Copy)]
pub struct Wanting<'s> {
    pub position: u32,
    pub search: &'s RowSearch,
    pub min_score: i64,
}

impl<'a> Batch<'a> {
    pub fn new(job: SearchJob<'a>, worker: Worker<'a>, rows: &[RowSearch]) -> Result<Self> {
        let mut batch = Self {
            job,
            worker,
            tasks: Vec::new(),
            row_of_task: Vec::new(),
            candidates: Vec::new(),
            sieve_tasks: Vec::new(),
            row_of_sieve_task: Vec::new(),
            sources: Vec::new(),
            sieved_pairs: 0,
            tables: LossTables::new(matches!(worker, Worker::Native(simd) if simd.looks_up_quickly())),
            losses: vec![None; if job.fingerprints.is_some() { rows.len() } else { 0 }],
            lasting_losses: None,
        };
        if let (Worker::OpenCl(_), Some(fingerprints)) = (worker, job.fingerprints) {
            (0..).zip(rows).for_each(|(position, search)| _ = batch.losses_of(position, search, fingerprints));
            let [tables, terms] = batch.tables.words();
            // A job's tables are bounded by its size, so like the rest of its state they take no reservation.
            let mut words = AlignedArray::zeroed(tables.len() + terms.len(), &Memory::default())?;
            words[..tables.len()].copy_from_slice(tables);
            words[tables.len()..].copy_from_slice(terms);
            batch.lasting_losses = Some(Arc::new(words));
        }
        Ok(batch)
    }

    fn losses_of(&mut self, position: u32, search: &RowSearch, fingerprints: &Fingerprints) -> &RowLosses {
        let SearchJob { scorer, left, near, .. } = self.job;
        self.losses[position as usize].get_or_insert_with(|| {
            self.tables.add(scorer, fingerprints, (left, search.left), near.of(search.place), search.best.min_score())
        })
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
        let source = self.sources.iter().position(|(known, _)| Arc::ptr_eq(known, blocks)).unwrap_or_else(|| {
            self.sources.push((blocks, index));
            self.sources.len() - 1
        });
        self.sieved_pairs += positions.len();
        if let Some(task) = SieveTask::new(self.losses_of(position, search, fingerprints), min_score, source, positions)
        {
            self.sieve_tasks.push(task);
            self.row_of_sieve_task.push(position);
        }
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
        if !self.sieve_tasks.is_empty() {
            let sieve = Sieve {
                losses: &self.tables,
                lasting_losses: self.lasting_losses.as_ref(),
                sources: &Vec::from_iter(self.sources.iter().map(|&(blocks, _)| blocks)),
                attributes: job.right().attributes(),
                tasks: &self.sieve_tasks,
            };
            let with_row = |&hit: &KernelHit| {
                let (_, index) = self.sources[self.sieve_tasks[hit.query as usize].source as usize];
                KernelHit { right: index.map_or(hit.right, |index| index.row_at(hit.right as usize)), ..hit }
            };
            kernel::sieve(worker, &sieve, &mut |hits| {
                job.admit(&Vec::from_iter(hits.iter().map(with_row)), &self.row_of_sieve_task, rows)
            })?;
            self.sieve_tasks.clear();
            self.row_of_sieve_task.clear();
        }
        Ok(())
    }
}
