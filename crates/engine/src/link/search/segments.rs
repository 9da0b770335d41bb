//! Searches a right side whose codes fit in memory, and whose indexes do not.
//!
//! A segment is a run of right rows with codes and indexes of its own, and with the frequencies of the whole. All left
//! rows go through one segment before the next is built, and what a row has found raises the least score that it wants.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::job::{Excerpt, SelfJoin};
use super::searcher::{Searcher, index_bytes};
use crate::column::{Rows, Subset};
use crate::error::{Error, Result};
use crate::link::attribute_set::{AttributeSet, members};
use crate::link::model::Model;
use crate::link::score::{EncodedPairs, RightSample, Scorer, ScoringInputs};
use crate::operator::{BatchSize, Request, UNRESERVED_LEFT_ROWS};
use crate::runtime::{Memory, Progress};
use crate::side::Side;
use crate::topk::{Hit, TopK};

/// If not even this many right rows fit, the memory limit is too low to get anywhere.
const MIN_SEGMENT_ROWS: usize = 16;
/// An encoded left row takes about as much memory as this many indexed right rows.
const LEFT_ROW_COST: usize = 2;
/// The left rows that are encoded together take at most one part in this many of a segment's memory.
const LEFT_PARTS: usize = 6;
/// What a left row holds on its way through the segments, with its hits.
const PASSING_ROW_BYTES: usize = 128;
/// More left rows at once spare building the segments again, and leave each less memory. So they take one part in
/// this many of what is free.
const PASSING_PARTS: usize = 4;
/// A segment may take this share of the free memory. The rest is for the steps of the query that run beside it.
const USABLE_SHARE: f64 = 0.9;
/// A segment is planned to fill this share of that, because its rows may be longer than those before.
const PLANNED_SHARE: f64 = 0.9;
/// What a fuzzy comparison keeps for each distinct value, and for each of its bytes, apart from any index.
pub const PREPARED_VALUE_BYTES: usize = 100;
const PREPARED_BYTES_PER_BYTE: usize = 4;

/// Returns a first guess at the memory that a right row takes in a segment, if the indexes of all rows may not fit.
/// `probe_bytes` is what the left rows would take beside those.
pub fn segment_row_bytes(
    inputs: &ScoringInputs,
    fuzzy: AttributeSet,
    rules: usize,
    probe_bytes: usize,
    memory: &Memory,
) -> Option<usize> {
    let right = &inputs.right.codes;
    let prepared_bytes = members(fuzzy).map(|attribute| {
        let texts = right.dictionaries[attribute].texts();
        texts.len() * PREPARED_VALUE_BYTES + texts.bytes() * PREPARED_BYTES_PER_BYTE
    });
    let bytes = index_bytes(right, fuzzy, rules) + prepared_bytes.sum::<usize>();
    // Left rows that stream get a quarter of the memory.
    let free = memory.free()?;
    (bytes + probe_bytes.max(free / 4) > free).then(|| bytes / right.len.max(1) + 1)
}

/// The number of left rows that should go through the segments together.
pub fn batch_rows(memory: &Memory) -> usize {
    UNRESERVED_LEFT_ROWS.max(memory.free().unwrap_or(0) / PASSING_PARTS / PASSING_ROW_BYTES)
}

pub struct Segments<'a> {
    pub inputs: &'a ScoringInputs,
    pub model: &'a Model,
    /// Each segment is searched as this searcher would.
    pub pattern: &'a Searcher,
    pub batch_rows: usize,
    /// See [`ScoringInputs::segment_row_bytes`].
    pub row_bytes: &'a AtomicUsize,
}

/// One search, with the hits that the segments so far have given.
struct Pass<'a> {
    left: &'a Rows,
    self_join: Option<&'a SelfJoin>,
    rows: &'a [u32],
    rules: &'a [AttributeSet],
    request: Request<'a>,
    lists: Vec<Vec<Hit>>,
}

impl Segments<'_> {
    pub fn search(
        &self,
        left: &Rows,
        self_join: Option<&SelfJoin>,
        rows: &[u32],
        rules: &[AttributeSet],
        request: &Request<'_>,
    ) -> Result<Vec<Vec<Hit>>> {
        // Where there is no room for that many rows, the selector asks again for fewer.
        let further_rows = rows.len().min(self.batch_rows).saturating_sub(UNRESERVED_LEFT_ROWS);
        let _reservation =
            self.pattern.context.memory.reserve(further_rows * PASSING_ROW_BYTES).map_err(|_| Error::TooManyHits)?;
        // A pair of one table weighs the lower of its two directions, so none can be cut before both are known.
        let two_way = self_join.filter(|self_join| self_join.positions.is_some());
        let one_way = if two_way.is_some() { Request { k: usize::MAX, margin: None, ..*request } } else { *request };
        let mut pass = Pass { left, self_join, rows, rules, request: one_way, lists: vec![Vec::new(); rows.len()] };
        let first_candidate = |&row: &u32| self_join.map_or(Some(0), |self_join| self_join.first_candidate(row));
        let (end, row_bytes) = (self.inputs.right.codes.len, self.row_bytes);
        let mut start = rows.iter().filter_map(first_candidate).min().map_or(end, |first| first as usize);
        while start < end {
            let (budget, capacity) = self.room();
            let left_len = (capacity / LEFT_PARTS / LEFT_ROW_COST).clamp(1, rows.len().min(BatchSize::Indexed.rows()));
            let most = capacity.saturating_sub(left_len * LEFT_ROW_COST).max(MIN_SEGMENT_ROWS);
            let len = (end - start).div_ceil((end - start).div_ceil(most));
            let memory = self.pattern.context.memory.at_most(budget);
            let searched = self.search_segment(start..start + len, left_len, &mut pass, &memory);
            self.pattern.context.dispatcher.drop_unused_buffers();
            match searched {
                Ok(least_free) => {
                    // A short segment would overstate what a row takes.
                    if 2 * len >= most {
                        row_bytes.store((budget - least_free).div_ceil(len + left_len * LEFT_ROW_COST), Relaxed);
                    }
                    start += len;
                    let progress = Progress::new("searching segments", start as u64, Some(end as u64));
                    self.pattern.context.listener.progress(&progress);
                }
                // The hits so far can stay, because a pair that is found twice counts once.
                Err(Error::Memory(_)) if len > MIN_SEGMENT_ROWS || left_len > 1 => {
                    row_bytes.store(budget / (len + left_len * LEFT_ROW_COST) * 3 / 2 + 1, Relaxed);
                }
                Err(error) => return Err(error),
            }
        }
        match two_way {
            Some(self_join) => self.weigh_both_ways(pass, self_join, request),
            None => Ok(pass.lists),
        }
    }

    /// The bytes that a segment may take now, and the number of right rows that are expected to fit.
    fn room(&self) -> (usize, usize) {
        let budget = self.pattern.context.memory.free().unwrap_or(usize::MAX) as f64 * USABLE_SHARE;
        (budget as usize, (budget * PLANNED_SHARE) as usize / self.row_bytes.load(Relaxed))
    }

    /// Returns the least memory that was free meanwhile.
    fn search_segment(
        &self,
        right: Range<usize>,
        left_len: usize,
        pass: &mut Pass<'_>,
        memory: &Memory,
    ) -> Result<usize> {
        let Pass { left, self_join, rows, rules, request, .. } = *pass;
        let may_have_candidates = |&place: &usize| {
            self_join
                .is_none_or(|own| own.first_candidate(rows[place]).is_some_and(|first| (first as usize) < right.end))
        };
        let places: Vec<usize> = (0..rows.len()).filter(may_have_candidates).collect();
        let (first_right, mut least_free) = (right.start as u32, usize::MAX);
        let inputs = self.inputs.part(&Vec::from_iter(first_right..right.end as u32), memory)?;
        let searcher = self.pattern.for_segment(Scorer::new(&inputs, self.model, None, memory)?, places.len());
        let best_of = |hits: &mut dyn Iterator<Item = Hit>| {
            let mut best = TopK::within(request.k, request.margin, searcher.min_score);
            hits.for_each(|hit| best.push(hit));
            best.settle();
            best
        };
        for places in places.chunks(left_len) {
            let positions: Vec<u32> = places.iter().map(|&place| rows[place]).collect();
            let min_score = |&place: &usize| best_of(&mut pass.lists[place].iter().copied()).min_score();
            let min_scores: Vec<i64> = places.iter().map(min_score).collect();
            let encoded = searcher.scorer.encode(&left.take(&positions), memory)?;
            let excerpt = Excerpt { positions: &positions, first_right, min_scores: &min_scores };
            let found = searcher.search_excerpt(&encoded, self_join, excerpt, rules, &request)?;
            least_free = least_free.min(memory.free().unwrap_or(0));
            for (&place, hits) in places.iter().zip(found).filter(|(_, hits)| !hits.is_empty()) {
                let hits = hits.into_iter().map(|hit| Hit { row: first_right + hit.row, ..hit });
                pass.lists[place] = best_of(&mut pass.lists[place].iter().copied().chain(hits)).finish();
            }
        }
        Ok(least_free.min(memory.free().unwrap_or(0)))
    }

    fn weigh_both_ways(&self, pass: Pass<'_>, self_join: &SelfJoin, request: &Request<'_>) -> Result<Vec<Vec<Hit>>> {
        let pairs =
            pass.rows.iter().zip(&pass.lists).flat_map(|(&row, hits)| hits.iter().map(move |hit| [row, hit.row]));
        let reversed: Vec<[u32; 2]> = pairs.filter_map(|pair| self_join.reversed(pair)).collect();
        let weigh = |pairs: EncodedPairs<'_>| request.cancel.check().map(|()| pairs.scores());
        let mut scores = self.map_pairs(pass.left, &reversed, weigh)?.into_iter();
        let best = |hits: Vec<Hit>| {
            let mut best = TopK::within(request.k, request.margin, self.pattern.min_score);
            hits.into_iter()
                .zip(&mut scores)
                .for_each(|(hit, score)| best.push(Hit { score: hit.score.min(score), ..hit }));
            best.finish()
        };
        Ok(pass.lists.into_iter().map(best).collect())
    }

    /// Encodes only the rows of these pairs, as many at a time as fit with ease.
    pub fn map_pairs<T>(
        &self,
        left: &Rows,
        pairs: &[[u32; 2]],
        of_pairs: impl Fn(EncodedPairs<'_>) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let (memory, mut results) = (&self.pattern.context.memory, Vec::with_capacity(pairs.len()));
        for pairs in pairs.chunks((self.room().1 / LEFT_PARTS / LEFT_ROW_COST).max(1)) {
            let [left_rows, right_rows] = Side::BOTH.map(|side| pairs.iter().map(|pair| pair[side]).collect());
            let (left_rows, right) =
                (Subset::of(left_rows), RightSample::new(self.inputs, right_rows, self.model, memory)?);
            let rows: Vec<[u32; 2]> = pairs.iter().map(|&[l, r]| [left_rows.place(l), right.place(r)]).collect();
            let left = right.scorer.encode(&left.take(left_rows.rows()), memory)?;
            results.extend(of_pairs(EncodedPairs { scorer: &right.scorer, left: &left, rows: &rows })?);
        }
        Ok(results)
    }
}
