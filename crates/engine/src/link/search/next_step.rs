//! Which index a left row probes next.

use std::hint::select_unpredictable;
use std::sync::Arc;

use super::costs::Costs;
use super::upper_bound::{GivenUp, HittingSet, Loss, Probed, RowBound};
use crate::link::attribute_set::{AttributeSet, contains, members};
use crate::link::index::{LazyIndex, RightIndex};

/// Below this many rows, setting up a scan costs more than it saves.
const MIN_SCAN_COST: usize = 1024;

/// The hash indexes that a search may probe, each as its attributes.
#[derive(Clone)]
pub struct IndexList {
    pub indexes: Vec<AttributeSet>,
    pub right_rows: usize,
    /// A scan whose sieve rules out most rows is cheaper than a bucket of more rows than this.
    pub max_rows_to_probe: usize,
    pub costs: &'static Costs,
}

pub struct SelectedIndexes {
    pub list: IndexList,
    /// One for each entry of the list.
    pub indexes: Vec<Arc<LazyIndex>>,
}

impl SelectedIndexes {
    pub fn of(list: IndexList, right: &RightIndex) -> Self {
        Self { indexes: list.indexes.iter().map(|&attributes| right.hash_index(attributes)).collect(), list }
    }
}

/// `bound` is the most that a right row not yet seen can score.
pub enum Step {
    Done,
    /// `index` is a position in the [`IndexList`].
    Probe {
        index: usize,
        probed: Probed,
        /// The expected cost, in scored pairs.
        pairs: f32,
        bound: i64,
    },
    Scan {
        bound: i64,
    },
}

/// The attributes by which a probe can still find the rows that give up a hitting set.
#[derive(Clone, Copy, Default)]
pub struct Usable {
    /// A probe cannot use these, because those rows may have any value there.
    pub excluded: AttributeSet,
    /// A probe must look up near values in these, because those rows lack the value itself.
    widened: AttributeSet,
}

impl Usable {
    pub fn after(given_up: GivenUp, row: &RowBound<'_>) -> Self {
        let widened = given_up.values & row.with_near & !given_up.near;
        Self { excluded: given_up.values & !widened, widened }
    }

    /// The share of the right rows that a probe finds in this attribute.
    #[inline]
    pub fn share(self, attribute: usize, row: &RowBound<'_>) -> f32 {
        let near = if contains(self.widened, attribute) { row.near.get(attribute) } else { None };
        row.shares[attribute] + near.map_or(0.0, |near| near.share)
    }
}

impl IndexList {
    pub fn new(indexes: Vec<AttributeSet>, right_rows: usize, costs: &'static Costs) -> Self {
        Self { indexes, right_rows, max_rows_to_probe: (right_rows / costs.scan_speedup).max(MIN_SCAN_COST), costs }
    }

    /// Estimates the cost of a probe in scored pairs. It assumes that attributes are independent. If they are not,
    /// the search is only slower.
    #[inline]
    pub fn expected_cost(&self, index: AttributeSet, usable: Usable, row: &RowBound<'_>) -> f32 {
        if index & usable.widened == 0 {
            return members(index).fold(self.right_rows as f32, |rows, attribute| rows * row.shares[attribute]);
        }
        let rows = members(index).fold(self.right_rows as f32, |rows, attribute| rows * usable.share(attribute, row));
        let lists = members(index & usable.widened).filter_map(|attribute| row.near.get(attribute));
        rows + (lists.fold(1.0, |lookups, near| lookups * (near.probed_values + 1) as f32) - 1.0) * self.costs.lookup
    }

    /// Estimates the cost of a scan. A long list of near values takes up the fingerprints, and if all lists do, the sieve
    /// rules out nothing.
    pub fn scan_cost(&self, row: &RowBound<'_>) -> f32 {
        let telling = (0..row.losses.len()).filter(|&attribute| row.losses[attribute] != Loss::default());
        let taken = |attribute: usize| row.near.get(attribute).map_or(0, |near| near.probed_values).min(u8::MAX.into());
        let passing: f32 = telling.map(|attribute| taken(attribute) as f32 / f32::from(u8::MAX)).product();
        self.max_rows_to_probe as f32 * (1.0 + passing * self.costs.passed_pair)
    }

    /// Whether scoring this many pairs of an index costs no more than a scan.
    #[inline]
    pub fn beats_scan(&self, pairs: f32, row: &RowBound<'_>) -> bool {
        // No scan costs less than this, which mostly spares the estimate.
        pairs <= self.max_rows_to_probe as f32 || pairs <= self.scan_cost(row)
    }

    /// Chooses the cheapest probe that the hitting set misses. That probe finds the best rows that are still unseen.
    pub fn next_step(
        &self,
        hitting_set: &HittingSet,
        row: &RowBound<'_>,
        probes: &[Probed],
        rules: &[AttributeSet],
    ) -> Step {
        let (usable, bound) = match *hitting_set {
            HittingSet::TooCostly => return Step::Done,
            HittingSet::Unknown if rules.is_empty() => return Step::Scan { bound: row.max_score },
            HittingSet::Unknown => return self.next_rule(row, probes, rules, row.max_score),
            HittingSet::Cheapest { given_up, bound } => (Usable::after(given_up, row), bound),
        };
        let (mut cheapest, mut min_cost) = (None, f32::INFINITY);
        for (first, indexes) in (0..).step_by(u64::BITS as usize).zip(self.indexes.chunks(u64::BITS as usize)) {
            // Gathering the usable indexes as bits first spares a branch for each, which could not be predicted.
            let is_usable =
                |(position, index): (usize, &AttributeSet)| u64::from(index & usable.excluded == 0) << position;
            for position in members(indexes.iter().enumerate().map(is_usable).fold(0, |all, bit| all | bit)) {
                let (index, pairs) = (indexes[position], self.expected_cost(indexes[position], usable, row));
                let cost = pairs + self.costs.attribute * index.count_ones() as f32;
                (cheapest, min_cost) = select_unpredictable(
                    cost < min_cost,
                    (Some((first + position, index, pairs)), cost),
                    (cheapest, min_cost),
                );
            }
        }
        // If an index covers all that the hitting set keeps, its first rows may reach the bound and end the search.
        let ends_early = |index: AttributeSet| {
            let is_settled = |attribute: usize| {
                contains(usable.excluded | index, attribute) || row.losses[attribute] == Loss::default()
            };
            usable.widened == 0 && (0..row.losses.len()).all(is_settled)
        };
        match cheapest {
            Some((position, index, pairs)) if self.beats_scan(pairs, row) || ends_early(index) => {
                let probed = Probed { exact: index & !usable.widened, widened: index & usable.widened };
                Step::Probe { index: position, probed, pairs, bound }
            }
            _ => Step::Scan { bound },
        }
    }

    /// Goes through the blocking rules' buckets one by one, without pruning.
    pub fn next_rule(&self, row: &RowBound<'_>, probes: &[Probed], rules: &[AttributeSet], bound: i64) -> Step {
        let is_open = |(_, probe): &(usize, Probed)| {
            probe.exact & row.unmatchable == 0 && rules.contains(&probe.exact) && !probes.contains(probe)
        };
        let mut all = self.indexes.iter().map(|&exact| Probed { exact, widened: 0 }).enumerate();
        let Some((index, probed)) = all.find(is_open) else { return Step::Done };
        Step::Probe { index, probed, pairs: self.expected_cost(probed.exact, Usable::default(), row), bound }
    }
}
