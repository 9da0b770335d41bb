//! Probes indexes for a job's left rows until the bound settles each, or asks for a scan.
//!
//! All rows move in rounds. That lets their cache misses overlap, and gives a device many pairs at once.

use std::ops::Range;
use std::sync::Arc;

use super::job::{RowSearch, SearchJob, Source};
use super::next_step::{SelectedIndexes, Step};
use super::upper_bound::{Loss, Probed, RowBound};
use crate::context::SearchStrategy;
use crate::device::{AlignedArray, Worker};
use crate::error::Result;
use crate::link::attribute_set::{contains, members};
use crate::link::index::{HashIndex, mix};
use crate::link::kernel::{self, Candidates, NearFilters, Task};
use crate::link::score::{NearValues, UNMATCHABLE};
use crate::link::weight;

/// A large bucket is taken in growing pieces, because its first rows may settle the left row.
const FIRST_PIECE: usize = 512;
const LARGEST_PIECE: usize = 1 << 16;
/// The CPU scores pairs while their list is still in the cache. A device wants few launches.
const NATIVE_BATCH: usize = 1 << 14;
const DEVICE_BATCH: usize = 1 << 20;
/// The buckets of this many rows are loaded together, and are still in the cache when they are read.
const ROWS_IN_STEP: usize = 64;
/// This many buckets of near values are loaded at once.
const NEAR_BUCKETS: usize = 256;

/// One left row on its way through the indexes.
struct Prober<'a> {
    /// The row's position in the list that is being searched.
    position: u32,
    bound: RowBound<'a>,
    probes: Vec<Probed>,
    /// The row gives up on the indexes before a probe that is expected to score more pairs than this.
    pairs_left: f32,
    cursor: Option<Cursor<'a>>,
    /// A probe with near values has no cursor. It has the hashes that are still to be looked up.
    near_hashes: Option<(&'a HashIndex, Vec<u32>)>,
}

/// What is left of the bucket being scored.
struct Cursor<'a> {
    index: &'a HashIndex,
    hash: u32,
    /// This is `None` until the bucket's start and end have been read.
    positions: Option<Range<usize>>,
    /// How many rows to take next.
    piece: usize,
    /// The most that a row can score that no earlier bucket held.
    bound: i64,
}

/// The candidates that the next kernel call will score.
#[derive(Default)]
struct CandidateBatch {
    tasks: Vec<Task>,
    row_of_query: Vec<u32>,
    candidates: Vec<u32>,
}

/// A row that the indexes do not settle within about `max_pairs` is left with a [`RowSearch::scan_bound`].
pub fn probe_indexes(
    job: SearchJob<'_>,
    selected: &SelectedIndexes,
    max_pairs: f32,
    by_row: &Arc<AlignedArray>,
    worker: Worker<'_>,
    mut rows: Vec<RowSearch>,
) -> Result<Vec<RowSearch>> {
    let right = job.right();
    let mut losses = vec![Loss::default(); rows.len() * right.attributes()];
    let mut probers: Vec<Prober<'_>> = ((0..).zip(&rows).zip(losses.chunks_mut(right.attributes())))
        .map(|((position, search), losses)| Prober {
            position,
            bound: RowBound::new(job.left.row(search.left), job.near.of(search.place), right, losses),
            probes: Vec::new(),
            pairs_left: max_pairs,
            cursor: None,
            near_hashes: None,
        })
        .collect();
    let with_lists = rows.iter().map(|search| (job.left.row(search.left), job.near.of(search.place)));
    let near = (job.scorer.with_near != 0).then(|| NearFilters::new(right.width(), with_lists));
    let batch_rows = if matches!(worker, Worker::Native(_)) { NATIVE_BATCH } else { DEVICE_BATCH };
    let mut batch = CandidateBatch::default();
    let score = |batch: &mut CandidateBatch, rows: &mut [RowSearch]| {
        job.request.cancel.check()?;
        job.context.progress.count_pairs(batch.candidates.len());
        let candidates = Candidates {
            left: job.left,
            near: near.as_ref(),
            by_row,
            width: right.width(),
            tasks: &batch.tasks,
            rows: &batch.candidates,
        };
        let result = kernel::score_candidates(worker, &candidates, &mut |hits| {
            job.admit(Source::Probe, hits, &batch.row_of_query, rows)
        });
        batch.clear();
        result
    };

    while !probers.is_empty() {
        for probers in probers.chunks_mut(ROWS_IN_STEP) {
            for prober in &mut *probers {
                prober.advance(job, selected, &mut rows[prober.position as usize])?;
            }
            for cursor in probers.iter_mut().filter_map(|prober| prober.cursor.as_mut()) {
                cursor.positions.get_or_insert_with(|| cursor.index.bucket(cursor.hash));
            }
            for prober in probers {
                batch.take_piece(prober, &rows[prober.position as usize]);
                if batch.candidates.len() >= batch_rows {
                    score(&mut batch, &mut rows)?;
                }
            }
        }
        score(&mut batch, &mut rows)?;
        probers.retain(|prober| prober.cursor.is_some() || prober.near_hashes.is_some());
    }
    Ok(rows)
}

impl<'a> Prober<'a> {
    /// Leaves the cursor on the next rows to score, or `None` if the indexes have done their part.
    fn advance(&mut self, job: SearchJob<'a>, selected: &'a SelectedIndexes, search: &mut RowSearch) -> Result<()> {
        if self.near_hashes.as_ref().is_some_and(|(_, hashes)| !hashes.is_empty()) {
            return Ok(());
        }
        if let Some(Cursor { index, positions: Some(rest), bound, .. }) = &self.cursor
            && !rest.is_empty()
            && search.best.wants(*bound, index.row_at(rest.start))
        {
            if job.strategy == SearchStrategy::Auto && rest.len() > selected.list.max_rows_to_probe {
                search.scan_bound = Some(*bound);
                self.cursor = None;
            }
            return Ok(());
        }
        (self.cursor, self.near_hashes) = (None, None);
        let step = match job.strategy {
            SearchStrategy::Auto => {
                let hitting_set = self.bound.cheapest_hitting_set(&self.probes, job.rules, search.best.min_score());
                selected.list.next_step(&hitting_set, &self.bound, &self.probes, job.rules)
            }
            SearchStrategy::Exhaustive => selected.list.next_rule(&self.bound, &self.probes, job.rules, i64::MAX),
        };
        match step {
            Step::Done => {}
            Step::Scan { bound } => search.scan_bound = Some(bound),
            Step::Probe { pairs, bound, .. } if pairs > self.pairs_left => search.scan_bound = Some(bound),
            Step::Probe { index, probed, pairs, bound } => {
                self.pairs_left -= pairs;
                self.probes.push(probed);
                let (index, codes) = (selected.indexes[index].get()?, job.left.row(search.left).codes);
                if probed.widened == 0 {
                    let hash = members(probed.exact).fold(0, |hash, attribute| mix(hash, codes[attribute] as u32));
                    index.prefetch_bucket(hash);
                    self.cursor = Some(Cursor { index, hash, positions: None, piece: FIRST_PIECE, bound });
                } else {
                    self.near_hashes = Some((index, self.hashes_of_near_values(probed, codes)));
                }
            }
        }
        Ok(())
    }

    /// Hashes every combination of the values that the probe looks up.
    fn hashes_of_near_values(&self, Probed { exact, widened }: Probed, codes: &[i32]) -> Vec<u32> {
        members(exact | widened).fold(vec![0], |hashes, attribute| {
            let own = (codes[attribute] != UNMATCHABLE).then_some(codes[attribute] as u32);
            let near = self.bound.near.get(attribute).filter(|_| contains(widened, attribute));
            let codes = own.into_iter().chain(near.into_iter().flat_map(NearValues::probed_codes));
            codes.flat_map(|code| hashes.iter().map(move |&hash| mix(hash, code))).collect()
        })
    }
}

impl CandidateBatch {
    fn take_piece(&mut self, prober: &mut Prober<'_>, search: &RowSearch) {
        let first = self.candidates.len();
        let mut min_score = search.best.min_score();
        if let Some(Cursor { index, hash, positions: Some(rest), piece, .. }) = &mut prober.cursor {
            let end = rest.end.min(rest.start + *piece);
            index.append_rows(*hash, rest.start..end, &mut self.candidates);
            (rest.start, *piece) = (end, (4 * *piece).min(LARGEST_PIECE));
            // One bucket's rows ascend, so all may come too late to win a tie.
            min_score = self.candidates.get(first).map_or(min_score, |&row| search.best.min_score_from(row));
        } else if let Some((index, hashes)) = &mut prober.near_hashes {
            let hashes = hashes.split_off(hashes.len().saturating_sub(NEAR_BUCKETS));
            hashes.iter().for_each(|&hash| index.prefetch_bucket(hash));
            let buckets: Vec<Range<usize>> = hashes.iter().map(|&hash| index.bucket(hash)).collect();
            hashes
                .into_iter()
                .zip(buckets)
                .for_each(|(hash, bucket)| index.append_rows(hash, bucket, &mut self.candidates));
        }
        if self.candidates.len() > first {
            self.tasks.push(Task {
                left: search.left,
                filter: prober.position,
                min_score: weight::for_kernel(min_score),
                first: first as u32,
                end: self.candidates.len() as u32,
            });
            self.row_of_query.push(prober.position);
        }
    }

    fn clear(&mut self) {
        self.tasks.clear();
        self.row_of_query.clear();
        self.candidates.clear();
    }
}
