//! What the sieve knows of a left row: for each attribute and fingerprint, the least that a right row with it loses
//! against the best possible one.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::left_rows::{LeftRows, UNMATCHABLE};
use super::near_values::NearLists;
use super::scorer::Scorer;
use crate::device::simd::ByteTable;
use crate::link::attribute_set::members;
use crate::link::index::Fingerprints;
use crate::link::weight;

/// Losses are counted in steps, so that the most that a row may lose is this many. One more rules a pair out.
const STEPS: i64 = u8::MAX as i64 - 1;
/// Beyond this loss the steps do not grow, so that they are still fine when the row has found a hit.
const MAX_COUNTED_BITS: f64 = 120.0;

/// Comparing with this many fingerprints takes about as long as one look-up in a table.
const MAX_LISTED: usize = 13;

/// The tables of some left rows.
#[derive(Default)]
pub struct LossTables {
    pub terms: Vec<SieveTerm>,
    /// One for each term.
    pub tables: Vec<ByteTable>,
}

/// An attribute that counts for a left row. `kernels/prl_sieve.cl` reads the same layout.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SieveTerm {
    pub attribute: u8,
    /// The table has this entry everywhere but at the listed fingerprints.
    pub other: u8,
    /// It is above [`MAX_LISTED`] if there are more of those, and the whole table must be looked up.
    listed_len: u8,
    listed: [u8; MAX_LISTED],
}

impl SieveTerm {
    /// The fingerprints at which the table does not have [`Self::other`], if they are few.
    #[inline(always)]
    pub fn listed(&self) -> Option<&[u8]> {
        self.listed.get(..usize::from(self.listed_len))
    }

    fn list(&mut self, fingerprint: u8) {
        self.listed.get_mut(usize::from(self.listed_len)).into_iter().for_each(|slot| *slot = fingerprint);
        self.listed_len = self.listed_len.saturating_add(1);
    }
}

/// One left row among the [`LossTables`].
#[derive(Clone)]
pub struct RowLosses {
    pub terms: Range<u32>,
    /// The score of a right row that loses nothing.
    pub max_score: i32,
    /// The score of one step.
    pub step: i32,
}

impl LossTables {
    /// Adds the tables of a row that wants no pair below `min_score`.
    pub fn add(
        &mut self,
        scorer: &Scorer,
        fingerprints: &Fingerprints,
        (left, row): (&LeftRows, u32),
        near: NearLists<'_>,
        min_score: i64,
    ) -> RowLosses {
        let (own, first_term) = (left.row(row), self.terms.len() as u32);
        let compared = members(left.present(row)).take_while(|&attribute| attribute < scorer.comparisons.len());
        let best = |attribute: usize| {
            let differ = near.get(attribute).map_or(own.differ[attribute], |list| list.best_weight);
            let agree = (own.codes[attribute] != UNMATCHABLE).then_some(own.agree[attribute]);
            let gap = scorer.right().codes.has_gaps(attribute).then_some(0);
            agree.into_iter().chain(gap).fold(differ, i32::max)
        };
        let max_score: i32 = compared.clone().map(best).sum();
        let max_loss = (i64::from(max_score) - min_score).clamp(0, weight::of_bits(MAX_COUNTED_BITS).into());
        let step = (max_loss / STEPS + 1) as i32;
        let per_step = u64::from(u32::MAX) / step as u64;

        for attribute in compared {
            let (list, best) = (near.get(attribute), best(attribute));
            // Rounding down keeps the sum a bound.
            let loss =
                |weight: i32| (((best - weight).max(0) as u64 * per_step) >> u32::BITS).min(u8::MAX.into()) as u8;
            let other = loss(list.map_or(own.differ[attribute], |list| list.far_weight));
            let mut term = SieveTerm { attribute: attribute as u8, other, listed_len: 0, listed: [0; _] };
            let mut table = [other; _];
            if let Some(scale) = fingerprints.scale(attribute) {
                let comparison = &scorer.comparisons[attribute];
                let position = scale.axis.position(left.value(row, attribute).text());
                (table, term.listed_len) = ([u8::MAX; _], u8::MAX);
                for (weight, reach) in comparison.levels_from(list.map_or(1, |_| comparison.near.end)) {
                    let entries = match (reach, position) {
                        (None, _) => &mut table[..],
                        (Some(reach), Some(position)) => &mut table[scale.around(position, reach)],
                        (Some(_), None) => continue,
                    };
                    let least = loss(weight).max(other);
                    entries.iter_mut().for_each(|entry| *entry = least.min(*entry));
                }
            }
            let agreement =
                (own.codes[attribute] != UNMATCHABLE).then_some((own.codes[attribute] as u32, own.agree[attribute]));
            for &(code, weight) in list.iter().flat_map(|list| &list.values).chain(&agreement) {
                let fingerprint = fingerprints.of(attribute, code);
                table[usize::from(fingerprint)] = table[usize::from(fingerprint)].min(loss(weight));
                term.list(fingerprint);
            }
            if scorer.right().codes.has_gaps(attribute) {
                table[0] = loss(0);
                term.list(0);
            }
            self.terms.push(term);
            self.tables.push(table);
        }
        RowLosses { terms: first_term..self.terms.len() as u32, max_score, step }
    }
}
