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

/// Comparing with this many fingerprints takes about as long as one look-up in a table, unless that is quick.
const MAX_LISTED: usize = 12;
const NO_TABLE: u32 = u32::MAX;

/// The terms of some left rows.
#[derive(Default)]
pub struct LossTables {
    pub terms: Vec<SieveTerm>,
    /// These are for the terms in which too many fingerprints stand out to list them.
    pub tables: Vec<AlignedTable>,
    /// Then every term has a table, which also spares the kernel its branches.
    looks_up_quickly: bool,
}

/// A load that straddles two cache lines takes twice as long.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct AlignedTable(pub ByteTable);

/// The losses in an attribute that counts for a left row. `kernels/prl_sieve.cl` reads the same layout.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SieveTerm {
    /// The place of its table, if it has one and no list.
    table: u32,
    pub attribute: u16,
    /// The loss of a fingerprint that is not listed.
    pub other: u8,
    listed_len: u8,
    listed: [[u8; 2]; MAX_LISTED],
}

impl SieveTerm {
    #[inline(always)]
    pub fn table(&self) -> Option<usize> {
        (self.table != NO_TABLE).then_some(self.table as usize)
    }

    /// Each fingerprint that stands out, with its loss.
    #[inline(always)]
    pub fn listed(&self) -> &[[u8; 2]] {
        &self.listed[..usize::from(self.listed_len)]
    }

    fn list(&mut self, [fingerprint, loss]: [u8; 2]) {
        match self.listed().iter().position(|known| known[0] == fingerprint) {
            Some(place) => self.listed[place][1] = loss.min(self.listed[place][1]),
            None => {
                self.listed[usize::from(self.listed_len)] = [fingerprint, loss];
                self.listed_len += 1;
            }
        }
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
    pub fn new(looks_up_quickly: bool) -> Self {
        Self { looks_up_quickly, ..Self::default() }
    }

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
            let agreement =
                (own.codes[attribute] != UNMATCHABLE).then_some((own.codes[attribute] as u32, own.agree[attribute]));
            let values = list.map_or(&[][..], |list| &list.values);
            let of_value = |&(code, weight): &(u32, i32)| [fingerprints.of(attribute, code), loss(weight)];
            let standing_out = values.iter().chain(&agreement).map(of_value);
            let of_gap = scorer.right().codes.has_gaps(attribute).then(|| loss(0));
            let mut term = SieveTerm { table: NO_TABLE, attribute: attribute as u16, other, ..Zeroable::zeroed() };
            let scale = fingerprints.scale(attribute);
            if !self.looks_up_quickly && scale.is_none() && values.len() + 2 <= MAX_LISTED {
                standing_out.for_each(|[fingerprint, loss]| term.list([fingerprint, loss.min(other)]));
                of_gap.into_iter().for_each(|loss| term.list([0, loss]));
                self.terms.push(term);
                continue;
            }
            let table = self.push_with_table(term, [if scale.is_some() { u8::MAX } else { other }; _]);
            if let Some(scale) = scale {
                let comparison = &scorer.comparisons[attribute];
                let position = scale.axis.position(left.value(row, attribute).text());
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
            for [fingerprint, loss] in standing_out {
                table[usize::from(fingerprint)] = loss.min(table[usize::from(fingerprint)]);
            }
            table[0] = of_gap.unwrap_or(table[0]);
        }
        RowLosses { terms: first_term..self.terms.len() as u32, max_score, step }
    }

    /// The tables and then the terms, as `kernels/prl_sieve.cl` reads them.
    pub fn words(&self) -> [&[u32]; 2] {
        [bytemuck::cast_slice(&self.tables), bytemuck::cast_slice(&self.terms)]
    }

    /// Appends some terms of others, and returns their new places.
    pub fn copy_terms(&mut self, from: &Self, terms: Range<usize>) -> Range<u32> {
        let first = self.terms.len() as u32;
        for &term in &from.terms[terms] {
            match term.table() {
                Some(table) => _ = self.push_with_table(term, from.tables[table].0),
                None => self.terms.push(term),
            }
        }
        first..self.terms.len() as u32
    }

    fn push_with_table(&mut self, term: SieveTerm, table: ByteTable) -> &mut ByteTable {
        let place = self.tables.len();
        self.terms.push(SieveTerm { table: place as u32, ..term });
        self.tables.push(AlignedTable(table));
        &mut self.tables[place].0
    }
}
