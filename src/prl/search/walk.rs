//! Probes indexes for a job's left rows until the bound settles each, or asks for a scan.
//!
//! All rows move in rounds. That lets their cache misses overlap, and gives a device many pairs at once.

use std::ops::Range;
use std::sync::Arc;

use super::bound::Prospect;
use super::index::{Index, hash_codes};
use super::keys::Keys;
use super::step::{Probed, Step};
use super::{Job, State};
use crate::device::{Words, Worker};
use crate::error::Result;
use crate::prl::score::{Candidates, Task};
use crate::prl::{members, weight};
use crate::run::Search;

/// A large bucket is taken in growing pieces, because its first rows may settle the left row.
const FIRST_PIECE: usize = 512;
const LARGEST_PIECE: usize = 1 << 16;
/// The CPU scores pairs while their list is still in the cache. A device wants few launches.
const NATIVE_BATCH: usize = 1 << 14;
const DEVICE_BATCH: usize = 1 << 20;

struct Walker<'a> {
    state: u32,
    prospect: Prospect<'a>,
    probed: Probed,
    cursor: Option<Cursor<'a>>,
}

/// What is left of the bucket being scored.
struct Cursor<'a> {
    index: &'a Index,
    hash: u32,
    /// `None` until the directory has been read.
    positions: Option<Range<usize>>,
    piece: usize,
    /// The most that a row can score that no earlier bucket held.
    bound: i64,
}

#[derive(Default)]
struct Batch {
    tasks: Vec<Task>,
    state_of: Vec<u32>,
    rows: Vec<u32>,
}

pub fn walk(job: Job<'_>, keys: &Keys, by_row: &Arc<Words>, worker: Worker<'_>, rows: &[u32]) -> Result<Vec<State>> {
    let right = &job.searcher.right;
    let mut states: Vec<State> = rows.iter().map(|&left| job.start(left, None)).collect();
    let mut gains = vec![0; rows.len() * right.attributes()];
    let mut walkers: Vec<Walker<'_>> = ((0..).zip(rows).zip(gains.chunks_mut(right.attributes())))
        .map(|((state, &left), gains)| Walker {
            state,
            prospect: Prospect::new(job.left.row(left), right, gains),
            probed: Probed::default(),
            cursor: None,
        })
        .collect();
    let batch_rows = if matches!(worker, Worker::Native(_)) { NATIVE_BATCH } else { DEVICE_BATCH };
    let mut batch = Batch::default();
    let score = |batch: &mut Batch, states: &mut [State]| {
        job.request.cancel.check()?;
        job.searcher.run.count_pairs(batch.rows.len());
        let candidates =
            Candidates { left: job.left, by_row, width: right.width(), tasks: &batch.tasks, rows: &batch.rows };
        let result = candidates.run(worker, &mut |found| job.admit(found, &batch.state_of, states));
        batch.clear();
        result
    };

    loop {
        for walker in &mut walkers {
            walker.advance(job, keys, &mut states[walker.state as usize])?;
        }
        walkers.retain(|walker| walker.cursor.is_some());
        if walkers.is_empty() {
            return Ok(states);
        }
        for cursor in walkers.iter_mut().filter_map(|walker| walker.cursor.as_mut()) {
            cursor.positions.get_or_insert_with(|| cursor.index.bucket(cursor.hash));
        }
        for walker in &mut walkers {
            batch.take_piece(walker, &states[walker.state as usize]);
            if batch.rows.len() >= batch_rows {
                score(&mut batch, &mut states)?;
            }
        }
        score(&mut batch, &mut states)?;
    }
}

impl<'a> Walker<'a> {
    /// Leaves the cursor on the next rows to score, or `None` if the indexes have done their part.
    fn advance(&mut self, job: Job<'a>, keys: &'a Keys, state: &mut State) -> Result<()> {
        let (right, run) = (&job.searcher.right, &*job.searcher.run);
        if let Some(Cursor { index, positions: Some(rest), bound, .. }) = &self.cursor
            && !rest.is_empty()
            && state.best.wants(*bound, index.row_at(rest.start))
        {
            if run.search == Search::Auto && rest.len() > keys.list.most_rows_to_probe {
                state.unseen = Some(*bound);
                self.cursor = None;
            }
            return Ok(());
        }
        self.cursor = None;
        let row = job.left.row(state.left);
        let step = match run.search {
            Search::Auto => {
                keys.list.next_step(&self.prospect, row.shares, &self.probed, job.rules, state.best.floor())
            }
            Search::Exhaustive => keys.list.next_rule(&self.prospect, &self.probed, job.rules, i64::MAX),
        };
        match step {
            Step::Done => {}
            Step::Scan { bound } => state.unseen = Some(bound),
            Step::Probe { key, bound } => {
                self.probed.insert(key);
                let index = keys.indexes[key].get(right, run)?;
                let hash = hash_codes(members(keys.list.masks[key]).map(|attribute| row.codes[attribute] as u32));
                index.prefetch_bucket(hash);
                self.cursor = Some(Cursor { index, hash, positions: None, piece: FIRST_PIECE, bound });
            }
        }
        Ok(())
    }
}

impl Batch {
    fn take_piece(&mut self, walker: &mut Walker<'_>, state: &State) {
        let Some(Cursor { index, hash, positions: Some(rest), piece, .. }) = &mut walker.cursor else { return };
        let (first, end) = (self.rows.len() as u32, rest.end.min(rest.start + *piece));
        index.append_rows(*hash, rest.start..end, &mut self.rows);
        (rest.start, *piece) = (end, (4 * *piece).min(LARGEST_PIECE));
        if self.rows.len() as u32 > first {
            let floor = weight::for_kernel(state.best.floor_from(self.rows[first as usize]));
            self.tasks.push(Task { left: state.left, floor, first, end: self.rows.len() as u32 });
            self.state_of.push(walker.state);
        }
    }

    fn clear(&mut self) {
        self.tasks.clear();
        self.state_of.clear();
        self.rows.clear();
    }
}
