//! Probes indexes for a job's left rows until the bound settles each, or asks for a scan.
//!
//! All rows move in rounds. That lets their cache misses overlap, and gives a device many pairs at once.

use std::ops::Range;
use std::sync::Arc;

use super::bound::Prospect;
use super::index::{Index, mix};
use super::job::{Job, State};
use super::keys::Keys;
use super::step::Step;
use crate::device::{Words, Worker};
use crate::error::Result;
use crate::prl::left::UNMATCHABLE;
use crate::prl::score::{Candidates, Task};
use crate::prl::{Mask, members, weight};
use crate::run::Search;

/// A large bucket is taken in growing pieces, because its first rows may settle the left row.
const FIRST_PIECE: usize = 512;
const LARGEST_PIECE: usize = 1 << 16;
/// The CPU scores pairs while their list is still in the cache. A device wants few launches.
const NATIVE_BATCH: usize = 1 << 14;
const DEVICE_BATCH: usize = 1 << 20;
/// The buckets of so many rows are loaded together, and are still in the cache when they are read.
const WALKERS_IN_STEP: usize = 64;
/// So many buckets of near values are loaded at once.
const NEAR_BUCKETS: usize = 256;

struct Walker<'a> {
    state: u32,
    prospect: Prospect<'a>,
    probed: Vec<Mask>,
    cursor: Option<Cursor<'a>>,
    /// Instead of a cursor: the hashes of all combinations of near values that are still to be looked up.
    near_hashes: Option<(&'a Index, Vec<u32>)>,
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

pub fn walk(
    job: Job<'_>,
    keys: &Keys,
    by_row: &Arc<Words>,
    worker: Worker<'_>,
    mut states: Vec<State>,
) -> Result<Vec<State>> {
    let (right, run) = (&job.searcher.scoring.right, &job.searcher.scoring.run);
    let mut gains = vec![[0; 2]; states.len() * right.attributes()];
    let mut walkers: Vec<Walker<'_>> = ((0..).zip(&states).zip(gains.chunks_mut(right.attributes())))
        .map(|((index, state), gains)| Walker {
            state: index,
            prospect: Prospect::new(job.left.row(state.left), job.near.of(state.place), right, gains),
            probed: Vec::new(),
            cursor: None,
            near_hashes: None,
        })
        .collect();
    let batch_rows = if matches!(worker, Worker::Native(_)) { NATIVE_BATCH } else { DEVICE_BATCH };
    let mut batch = Batch::default();
    let score = |batch: &mut Batch, states: &mut [State]| {
        job.request.cancel.check()?;
        run.count_pairs(batch.rows.len());
        let candidates =
            Candidates { left: job.left, by_row, width: right.width(), tasks: &batch.tasks, rows: &batch.rows };
        let result = candidates.run(worker, &mut |found| job.admit(found, &batch.state_of, states));
        batch.clear();
        result
    };

    while !walkers.is_empty() {
        for walkers in walkers.chunks_mut(WALKERS_IN_STEP) {
            for walker in &mut *walkers {
                walker.advance(job, keys, &mut states[walker.state as usize])?;
            }
            for cursor in walkers.iter_mut().filter_map(|walker| walker.cursor.as_mut()) {
                cursor.positions.get_or_insert_with(|| cursor.index.bucket(cursor.hash));
            }
            for walker in walkers {
                batch.take_piece(walker, &states[walker.state as usize]);
                if batch.rows.len() >= batch_rows {
                    score(&mut batch, &mut states)?;
                }
            }
        }
        score(&mut batch, &mut states)?;
        walkers.retain(|walker| walker.cursor.is_some() || walker.near_hashes.is_some());
    }
    Ok(states)
}

impl<'a> Walker<'a> {
    /// Leaves the cursor on the next rows to score, or `None` if the indexes have done their part.
    fn advance(&mut self, job: Job<'a>, keys: &'a Keys, state: &mut State) -> Result<()> {
        let (right, run) = (&job.searcher.scoring.right, &*job.searcher.scoring.run);
        if self.near_hashes.as_ref().is_some_and(|(_, hashes)| !hashes.is_empty()) {
            return Ok(());
        }
        if let Some(Cursor { index, positions: Some(rest), bound, .. }) = &self.cursor
            && !rest.is_empty()
            && state.best.wants(*bound, index.row_at(rest.start))
        {
            if job.searcher.search == Search::Auto && rest.len() > keys.list.most_rows_to_probe {
                state.unseen = Some(*bound);
                self.cursor = None;
            }
            return Ok(());
        }
        (self.cursor, self.near_hashes) = (None, None);
        let step = match job.searcher.search {
            Search::Auto => keys.list.next_step(
                &self.prospect.escape(&self.probed, job.rules, state.best.floor()),
                &self.prospect,
                &self.probed,
                job.rules,
            ),
            Search::Exhaustive => keys.list.next_rule(&self.prospect, &self.probed, job.rules, i64::MAX),
        };
        match step {
            Step::Done => {}
            Step::Scan { bound } => state.unseen = Some(bound),
            Step::Probe { key, probed, bound } => {
                self.probed.push(probed);
                let (index, codes) = (keys.indexes[key].get(right, run)?, job.left.row(state.left).codes);
                let (key, widened) = (keys.list.masks[key], self.prospect.split(probed).1);
                if widened == 0 {
                    let hash = members(key).fold(0, |hash, attribute| mix(hash, codes[attribute] as u32));
                    index.prefetch_bucket(hash);
                    self.cursor = Some(Cursor { index, hash, positions: None, piece: FIRST_PIECE, bound });
                } else {
                    self.near_hashes = Some((index, self.hashes_of_near_values(key, widened, codes)));
                }
            }
        }
        Ok(())
    }

    fn hashes_of_near_values(&self, key: Mask, widened: Mask, codes: &[i32]) -> Vec<u32> {
        members(key).fold(vec![0], |hashes, attribute| {
            let own = Some(codes[attribute]).filter(|&code| code != UNMATCHABLE).map(|code| code as u32);
            let near = self.prospect.near[attribute]
                .as_deref()
                .filter(|_| widened >> attribute & 1 == 1)
                .map_or(&[][..], |near| &near.values);
            let codes = own.into_iter().chain(near.iter().map(|&(code, _)| code));
            codes.flat_map(|code| hashes.iter().map(move |&hash| mix(hash, code))).collect()
        })
    }
}

impl Batch {
    fn take_piece(&mut self, walker: &mut Walker<'_>, state: &State) {
        let first = self.rows.len();
        let mut floor = state.best.floor();
        if let Some(Cursor { index, hash, positions: Some(rest), piece, .. }) = &mut walker.cursor {
            let end = rest.end.min(rest.start + *piece);
            index.append_rows(*hash, rest.start..end, &mut self.rows);
            (rest.start, *piece) = (end, (4 * *piece).min(LARGEST_PIECE));
            // One bucket's rows ascend, so all may come too late to win a tie.
            floor = self.rows.get(first).map_or(floor, |&row| state.best.floor_from(row));
        } else if let Some((index, hashes)) = &mut walker.near_hashes {
            let hashes = hashes.split_off(hashes.len().saturating_sub(NEAR_BUCKETS));
            hashes.iter().for_each(|&hash| index.prefetch_bucket(hash));
            let buckets: Vec<Range<usize>> = hashes.iter().map(|&hash| index.bucket(hash)).collect();
            hashes.into_iter().zip(buckets).for_each(|(hash, bucket)| index.append_rows(hash, bucket, &mut self.rows));
        }
        if self.rows.len() > first {
            self.tasks.push(Task {
                left: state.left,
                floor: weight::for_kernel(floor),
                first: first as u32,
                end: self.rows.len() as u32,
            });
            self.state_of.push(walker.state);
        }
    }

    fn clear(&mut self) {
        self.tasks.clear();
        self.state_of.clear();
        self.rows.clear();
    }
}
