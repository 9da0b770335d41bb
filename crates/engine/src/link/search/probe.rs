//! Probes indexes for a job's left rows until the bound settles each, or asks for a scan.
//!
//! All rows move in rounds. That lets their cache misses overlap, and gives a device many pairs at once.

use std::ops::Range;

use super::batch::{Batch, Wanting};
use super::job::{RowSearch, SearchJob};
use super::next_step::{SelectedIndexes, Step};
use super::upper_bound::{Loss, Probed, RowBound};
use crate::context::SearchStrategy;
use crate::device::Worker;
use crate::error::Result;
use crate::link::attribute_set::{contains, members};
use crate::link::index::{HashIndex, LazyIndex, mix};
use crate::link::score::{NearValues, UNMATCHABLE};

/// A large bucket is taken in growing pieces, because its first rows may settle the left row.
const FIRST_PIECE: usize = 512;
const LARGEST_PIECE: usize = 1 << 16;
/// The buckets of this many rows are loaded together, and are still in the cache when they are read.
const ROWS_IN_STEP: usize = 64;
/// This many buckets of near values are loaded at once.
const NEAR_BUCKETS: usize = 256;

/// An index that has been built.
type Index<'a> = (&'a LazyIndex, &'a HashIndex);

/// One left row on its way through the indexes.
struct Prober<'a> {
    /// The row's position in the list that is being searched.
    position: u32,
    first_candidate: u32,
    bound: RowBound<'a>,
    /// The row gives up on the indexes once its next probe and the pairs that have passed the kernels cost more than this.
    pairs_left: f32,
    cursor: Option<Cursor<'a>>,
    /// A probe with near values has no cursor. It has the hashes that are still to be looked up.
    near_hashes: Option<(Index<'a>, Vec<u32>)>,
}

/// What is left of the bucket being scored.
struct Cursor<'a> {
    index: Index<'a>,
    hash: u32,
    /// This is `None` until the bucket's start and end have been read.
    positions: Option<Range<usize>>,
    /// How many rows to take next.
    piece: usize,
    /// The most that a row can score that no earlier bucket held.
    bound: i64,
}

/// A row that the indexes do not settle within about `max_pairs` is left with a [`RowSearch::scan_bound`].
pub fn probe_indexes(
    job: SearchJob<'_>,
    selected: &SelectedIndexes,
    max_pairs: f32,
    worker: Worker<'_>,
    mut rows: Vec<RowSearch>,
) -> Result<Vec<RowSearch>> {
    let right = job.right();
    rows.iter().for_each(|search| job.near.of(search.place).prefetch());
    rows.iter().for_each(|search| job.near.of(search.place).prefetch_values());
    let mut losses = vec![Loss::default(); rows.len() * right.attributes()];
    let mut probers: Vec<Prober<'_>> = ((0..).zip(&rows).zip(losses.chunks_mut(right.attributes())))
        .map(|((position, search), losses)| Prober {
            position,
            first_candidate: job.first_candidate(search.left),
            bound: RowBound::new(job.left.row(search.left), job.near.of(search.place), right, losses),
            pairs_left: max_pairs,
            cursor: None,
            near_hashes: None,
        })
        .collect();
    let mut batch = Batch::new(job, worker, &rows)?;

    while !probers.is_empty() {
        for probers in probers.chunks_mut(ROWS_IN_STEP) {
            for prober in &mut *probers {
                prober.advance(job, selected, &mut rows[prober.position as usize])?;
            }
            for cursor in probers.iter_mut().filter_map(|prober| prober.cursor.as_mut()) {
                cursor.positions.get_or_insert_with(|| cursor.index.1.bucket(cursor.hash));
            }
            for prober in probers {
                prober.take_piece(&mut batch, &rows[prober.position as usize]);
                if batch.is_full() {
                    batch.score(&mut rows)?;
                }
            }
        }
        batch.score(&mut rows)?;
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
        let pairs_left = self.pairs_left - search.passed_pairs as f32 * selected.list.costs.passed_pair;
        if let Some(Cursor { index, positions: Some(rest), bound, .. }) = &self.cursor
            && !rest.is_empty()
            && search.best.wants(*bound, index.1.row_at(rest.start))
        {
            let is_too_long =
                job.strategy == SearchStrategy::Auto && !selected.list.beats_scan(rest.len() as f32, &self.bound);
            if is_too_long || pairs_left < 0.0 {
                search.scan_bound = Some(*bound);
                search.probes.pop();
                self.cursor = None;
            }
            return Ok(());
        }
        (self.cursor, self.near_hashes) = (None, None);
        let step = match job.strategy {
            SearchStrategy::Auto => {
                let hitting_set = self.bound.cheapest_hitting_set(&search.probes, job.rules, search.best.min_score());
                selected.list.next_step(&hitting_set, &self.bound, &search.probes, job.rules)
            }
            SearchStrategy::Exhaustive => selected.list.next_rule(&self.bound, &search.probes, job.rules, i64::MAX),
        };
        match step {
            Step::Done => {}
            Step::Scan { bound } => search.scan_bound = Some(bound),
            Step::Probe { pairs, bound, .. } if pairs > pairs_left => search.scan_bound = Some(bound),
            Step::Probe { index, probed, pairs, bound } => {
                self.pairs_left -= pairs;
                search.probes.push(probed);
                let (index, codes) =
                    ((&*selected.indexes[index], selected.indexes[index].get()?), job.left.row(search.left).codes);
                if probed.widened == 0 {
                    let hash = members(probed.exact).fold(0, |hash, attribute| mix(hash, codes[attribute] as u32));
                    index.1.prefetch_bucket(hash);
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
            let mut longer = Vec::with_capacity(hashes.len() * (1 + near.map_or(0, |near| near.probed_values)));
            let codes = own.into_iter().chain(near.into_iter().flat_map(NearValues::probed_codes));
            codes.for_each(|code| longer.extend(hashes.iter().map(|&hash| mix(hash, code))));
            longer
        })
    }

    fn take_piece(&mut self, batch: &mut Batch<'a>, search: &RowSearch) {
        let row = Wanting { position: self.position, search, min_score: search.best.min_score() };
        let first = self.first_candidate;
        if let Some(Cursor { index, hash, positions: Some(rest), piece, .. }) = &mut self.cursor {
            if *piece == FIRST_PIECE {
                *rest = index.1.without_rows_before(rest.clone(), first);
            }
            if rest.start == rest.end {
                return;
            }
            let end = rest.end.min(rest.start + *piece);
            // One bucket's rows ascend, so all may come too late to win a tie.
            let min_score = search.best.min_score_from(index.1.row_at(rest.start));
            batch.add_entries(Wanting { min_score, ..row }, *index, *hash, rest.start..end);
            (rest.start, *piece) = (end, (4 * *piece).min(LARGEST_PIECE));
        } else if let Some((index, hashes)) = &mut self.near_hashes {
            let rest = hashes.len().saturating_sub(NEAR_BUCKETS);
            hashes[rest..].iter().for_each(|&hash| index.1.prefetch_bucket(hash));
            hashes[rest..].iter().for_each(|&hash| _ = index.1.bucket(hash));
            hashes.drain(rest..).for_each(|hash| {
                batch.add_entries(row, *index, hash, index.1.without_rows_before(index.1.bucket(hash), first))
            });
        }
    }
}
