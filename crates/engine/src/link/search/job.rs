//! One call's search: the state of its rows, and which of a kernel's hits they take.

use std::sync::Arc;

use super::upper_bound::Probed;
use crate::column::Rank;
use crate::context::{QueryContext, SearchStrategy};
use crate::device::simd::prefetch;
use crate::device::{AlignedArray, KernelHit};
use crate::error::Result;
use crate::link::attribute_set::{AttributeSet, members};
use crate::link::index::{Fingerprints, RightCodes};
use crate::link::score::{LeftRows, NearRow, NearTable, RowPair, Scorer};
use crate::operator::Request;
use crate::topk::{Hit, TopK};

/// Comparing a row with this many in its blocks is quicker than finding its near values.
const FEW_CANDIDATES: f32 = 100.0;
const PREFETCH_HITS: usize = 12;

/// Ties left rows to the right rows that they are, when a table is matched with itself.
pub struct SelfJoin {
    /// One for each left row.
    pub ranks: Vec<Rank>,
    /// The left row that each right row is. With it, each pair is found once, from its earlier row,
    /// and weighs the lower of its two directions. Without it, a row is only kept from finding itself.
    pub positions: Option<Vec<u32>>,
    /// The right row that each right row repeats, or else itself. With it, a copy is found by its original alone.
    pub originals: Option<Vec<u32>>,
    /// For each right row, whether it is settled. Such a row is not searched for, and is found by all others.
    pub is_settled: Option<Vec<bool>>,
}

impl SelfJoin {
    /// Only keeps each left row from finding itself.
    pub fn one_way(ranks: Vec<Rank>) -> Self {
        Self { ranks, positions: None, originals: None, is_settled: None }
    }

    /// The right row that a left row is.
    #[inline]
    pub fn as_right(&self, left: u32) -> u32 {
        self.ranks[left as usize].row()
    }

    /// The pair's left and right row in the other direction.
    pub fn reversed(&self, [left, right]: [u32; 2]) -> Option<[u32; 2]> {
        Some([self.positions.as_ref()?[right as usize], self.as_right(left)])
    }

    fn original(&self, right: u32) -> u32 {
        self.originals.as_ref().map_or(right, |originals| originals[right as usize])
    }

    pub fn is_copy(&self, right: u32) -> bool {
        self.original(right) != right
    }

    pub fn is_settled(&self, right: u32) -> bool {
        self.is_settled.as_ref().is_some_and(|is_settled| is_settled[right as usize])
    }

    /// No right row before this one is a candidate of the left row. It is `None` if the row is not searched for.
    pub(super) fn first_candidate(&self, left: u32) -> Option<u32> {
        let own = self.as_right(left);
        let finds_only_later_rows = self.positions.is_some() && self.is_settled.is_none();
        (!self.is_copy(own) && !self.is_settled(own)).then_some(if finds_only_later_rows { own + 1 } else { 0 })
    }

    /// Whether the pair is a row with itself, or is found from its other row.
    fn leaves_out(&self, [left, right]: [u32; 2]) -> bool {
        let own = self.as_right(left);
        right == own || (right < own && self.positions.is_some() && !self.is_settled(right))
    }

    fn is_copy_of_another(&self, [left, right]: [u32; 2]) -> bool {
        ![right, self.as_right(left)].contains(&self.original(right))
    }
}

/// Where the rows of a job stand, if they are only some of the left rows and a segment of the right ones.
#[derive(Clone, Copy)]
pub struct Excerpt<'a> {
    /// Each left row's position among all left rows.
    pub positions: &'a [u32],
    pub first_right: u32,
    /// For each left row, the least score that can still matter after the earlier segments.
    pub min_scores: &'a [i64],
}

#[derive(Clone, Copy)]
pub struct SearchJob<'a> {
    pub scorer: &'a Scorer,
    pub context: &'a QueryContext,
    pub strategy: SearchStrategy,
    /// Pairs below this score are not wanted.
    pub min_score: i64,
    pub left: &'a LeftRows,
    pub self_join: Option<&'a SelfJoin>,
    /// With this, a pair of a self-join is scored in one direction only.
    pub excerpt: Option<Excerpt<'a>>,
    pub rules: &'a [AttributeSet],
    pub request: &'a Request<'a>,
    /// The right codes row by row. A job that only scans, and trusts its kernels, does without them.
    pub by_row: Option<&'a Arc<AlignedArray>>,
    /// These are present if the model has fuzzy comparisons.
    pub fingerprints: Option<&'a Fingerprints>,
    pub near: &'a NearTable,
}

/// A left row's search so far.
#[derive(Clone)]
pub struct RowSearch {
    pub left: u32,
    /// The row's place among the job's rows.
    pub place: u32,
    pub best: TopK,
    /// The probes whose buckets need no further look.
    pub probes: Vec<Probed>,
    /// While the row is not settled, this is the most that an unseen right row can score.
    pub scan_bound: Option<i64>,
    /// The number of pairs that the kernels have let through.
    pub passed_pairs: u32,
}

impl<'a> SearchJob<'a> {
    #[inline]
    pub fn right(&self) -> &'a RightCodes {
        &self.scorer.right().codes
    }

    pub fn start(&self, rows: &[u32]) -> Vec<RowSearch> {
        let min_score = |left: u32| self.excerpt.map_or(self.min_score, |excerpt| excerpt.min_scores[left as usize]);
        let is_searched =
            |left: u32| self.self_join.is_none_or(|own| own.first_candidate(self.in_whole([left, 0])[0]).is_some());
        (0..)
            .zip(rows)
            .map(|(place, &left)| RowSearch {
                left,
                place,
                best: TopK::within(self.request.k, self.request.margin, min_score(left)),
                probes: Vec::new(),
                scan_bound: is_searched(left).then_some(i64::MAX),
                passed_pairs: 0,
            })
            .collect()
    }

    /// No right row before this one is a candidate of the left row. Within one table that spares half of all pairs.
    #[inline]
    pub fn first_candidate(&self, left: u32) -> u32 {
        let [left, first_right] = self.in_whole([left, 0]);
        self.self_join.and_then(|own| own.first_candidate(left)).map_or(0, |first| first.saturating_sub(first_right))
    }

    /// A pair's rows as the whole inputs number them.
    #[inline]
    fn in_whole(&self, [left, right]: [u32; 2]) -> [u32; 2] {
        self.excerpt.map_or([left, right], |excerpt| [excerpt.positions[left as usize], excerpt.first_right + right])
    }

    /// Whether every pair that a kernel reports is a candidate, with its true score.
    pub fn trusts_kernels(&self) -> bool {
        self.rules.is_empty() && self.self_join.is_none() && self.scorer.kernels_are_exact()
    }

    /// Adds to the table the near values that these searches have in these attributes.
    pub fn find_near_values<'s>(
        &self,
        near: &mut NearTable,
        attributes: AttributeSet,
        searches: impl Iterator<Item = &'s RowSearch>,
    ) -> Result<()> {
        if attributes == 0 {
            return Ok(());
        }
        let has_many_candidates = |row: u32| {
            let shares = self.left.row(row).shares;
            let block_size = |&rule: &AttributeSet| {
                members(rule).fold(self.right().len as f32, |rows, attribute| rows * shares[attribute])
            };
            self.rules.is_empty() || self.rules.iter().map(block_size).sum::<f32>() > FEW_CANDIDATES
        };
        let row = |search: &RowSearch| NearRow {
            place: search.place,
            left: search.left,
            min_score: search.best.min_score(),
            first_candidate: self.first_candidate(search.left),
        };
        let rows = searches.filter(|search| has_many_candidates(search.left)).map(row);
        near.fill(self.scorer, attributes, self.left, &Vec::from_iter(rows), self.request)
    }

    /// Offers a kernel's hits to their rows. `row_of_query` maps the kernel's queries to positions in `rows`.
    pub fn admit(&self, hits: &[KernelHit], row_of_query: &[u32], rows: &mut [RowSearch]) -> Result<()> {
        let mut added = 0;
        let by_row = self.by_row.filter(|_| !self.trusts_kernels());
        for (position, hit) in hits.iter().enumerate() {
            // One pair of long texts can take a good part of a second.
            self.request.cancel.check()?;
            if let (Some(by_row), Some(ahead)) = (by_row, hits.get(position + PREFETCH_HITS)) {
                prefetch(by_row, ahead.right as usize * self.right().width());
            }
            let row = &mut rows[row_of_query[hit.query as usize] as usize];
            row.passed_pairs = row.passed_pairs.saturating_add(1);
            if row.best.wants(hit.value.into(), hit.right)
                && let Some(score) =
                    by_row.map_or(Some(hit.value.into()), |by_row| self.true_score(by_row, row, hit.right))
            {
                debug_assert!(score <= hit.value.into(), "a pair scores {score}, above its kernel's {}", hit.value);
                let before = row.best.len();
                row.best.push(Hit { score, row: hit.right });
                added += row.best.len().saturating_sub(before);
            }
        }
        self.request.budget.spend(added)
    }

    /// Returns `None` for a pair that is no candidate, or that cannot matter.
    #[inline]
    fn true_score(&self, by_row: &[u32], row: &RowSearch, right: u32) -> Option<i64> {
        if self.self_join.is_some_and(|self_join| self_join.leaves_out(self.in_whole([row.left, right]))) {
            return None;
        }
        let width = self.right().width();
        let pair_of = |left, right: u32| RowPair { left, right_codes: &by_row[right as usize * width..][..width] };
        let pair = pair_of(row.left, right);
        let agreeing = self.scorer.agreeing(self.left, pair);
        let holds = |rule: AttributeSet| rule & !agreeing == 0;
        // The last probe may be the one that has found the pair now.
        let is_known = row.probes.iter().rev().skip(1).any(|probe| holds(probe.exact | probe.widened));
        if is_known || (!self.rules.is_empty() && !self.rules.iter().copied().any(holds)) {
            return None;
        }
        let two_way = self.self_join.filter(|_| self.excerpt.is_none());
        let reversed = || two_way?.reversed([row.left, right]).map(|[left, right]| pair_of(left, right));
        let min_score = row.best.min_score_from(right);
        let near = self.near.of(row.place);
        let bound = self.scorer.bound(self.left, pair, near);
        // Looking a copy up is a cache miss, so it waits for the bound.
        if bound < min_score
            || self.self_join.is_some_and(|own| own.is_copy_of_another(self.in_whole([row.left, right])))
        {
            return None;
        }
        self.scorer.refine(self.left, pair, near, reversed, bound, min_score)
    }
}
