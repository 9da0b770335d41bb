//! Looks up the near values of the left rows of one search.

use std::sync::Arc;

use hashbrown::HashMap;
use rayon::prelude::*;

use super::comparison_scorer::ComparisonScorer;
use super::left_rows::{LeftRows, UNMATCHABLE};
use super::near_searcher::{NearSearcher, Need};
use super::near_values::{NearLists, NearValues};
use super::scorer::Scorer;
use crate::error::Result;
use crate::link::attribute_set::{AttributeSet, members};
use crate::link::index::{MISSING, RightIndex};
use crate::operator::Request;

/// The near values of the rows of one search. The default has none.
#[derive(Default)]
pub struct NearTable {
    /// Row after row, one list for each attribute.
    lists: Vec<Option<Arc<NearValues>>>,
    attributes: usize,
}

/// A left row whose near values are wanted.
pub struct NearRow {
    /// Its place in the table.
    pub place: u32,
    pub left: u32,
    pub min_score: i64,
    /// The right rows before this one are no candidates.
    pub first_candidate: u32,
}

impl NearTable {
    /// A table without lists, for this many rows.
    pub fn new(scorer: &Scorer, rows: usize) -> Self {
        let attributes = if scorer.with_near == 0 { 0 } else { scorer.comparisons.len() };
        Self { lists: vec![None; rows * attributes], attributes }
    }

    /// Looks up the lists of these attributes.
    pub fn fill(
        &mut self,
        scorer: &Scorer,
        attributes: AttributeSet,
        left: &LeftRows,
        rows: &[NearRow],
        request: &Request<'_>,
    ) -> Result<()> {
        for attribute in members(attributes) {
            let lookup = Lookup { comparison: &scorer.comparisons[attribute], attribute, left, right: scorer.right() };
            let (values, cache) = (&left.values.attributes[attribute], &scorer.near_cache);
            let index_of = |row: &NearRow| left.value(row.left, attribute).index;
            // A gap has the text of an empty value, and must not get its list.
            let kept = |index: u32| cache.get(attribute, values.codes[index as usize]).filter(|_| index != 0);
            let goes_by_cosine = left.pairs[attribute].cosines().is_some();
            let needed = |row: &NearRow| if goes_by_cosine { self.needed(left, row, attribute) } else { 0 };
            let new = rows.par_iter().filter(|row| index_of(row) != 0 && kept(index_of(row)).is_none());
            // A list that may serve other rows must cover all right rows.
            let is_shared = |index: u32| values.is_repeated(index) || lookup.code_if_repeated(index).is_some();
            let first_row = |row: &NearRow| if is_shared(index_of(row)) { 0 } else { row.first_candidate };
            let need = |row: &NearRow| (index_of(row), Need { weight: needed(row), first_row: first_row(row) });
            let found = lookup.lists_of(new.map(need).collect(), request)?;
            let of_row = |row: &NearRow| {
                let list = kept(index_of(row)).or_else(|| found.get(&index_of(row)))?;
                Some(lookup.with_moved(row.left, list))
            };
            for (row, list) in rows.iter().zip(rows.par_iter().map(of_row).collect::<Vec<_>>()) {
                self.lists[row.place as usize * self.attributes + attribute] = list;
            }
            let if_repeated = |(&index, list)| Some((lookup.code_if_repeated(index)?, list));
            cache.offer(attribute, &Vec::from_iter(found.iter().filter_map(if_repeated)));
        }
        Ok(())
    }

    /// What a right row must weigh in this attribute, even if it is as good as can be in all others.
    fn needed(&self, left: &LeftRows, row: &NearRow, attribute: usize) -> i64 {
        let own = left.row(row.left);
        let best = |other: usize| {
            let differ = self.of(row.place).get(other).map_or(own.differ[other], |list| list.best_weight);
            i64::from(differ.max(if own.codes[other] == UNMATCHABLE { 0 } else { own.agree[other] }).max(0))
        };
        row.min_score.saturating_sub((0..self.attributes).filter(|&other| other != attribute).map(best).sum())
    }

    /// The lists of the row at this place among those that were looked up.
    #[inline]
    pub fn of(&self, place: u32) -> NearLists<'_> {
        NearLists(&self.lists[place as usize * self.attributes..][..self.attributes])
    }
}

/// Looks up the near values of one attribute.
struct Lookup<'a> {
    comparison: &'a ComparisonScorer,
    attribute: usize,
    left: &'a LeftRows,
    right: &'a RightIndex,
}

impl Lookup<'_> {
    /// Returns the list of each of these left values. Of a value's several needs, the lowest counts.
    fn lists_of(&self, mut wanted: Vec<(u32, Need)>, request: &Request<'_>) -> Result<HashMap<u32, Arc<NearValues>>> {
        if wanted.is_empty() {
            return Ok(HashMap::new());
        }
        wanted.par_sort_unstable();
        wanted.dedup_by_key(|&mut (index, _)| index);
        let (wanted, needs): (Vec<u32>, Vec<Need>) = wanted.into_iter().unzip();
        let (own, pairs) = (&self.left.values.attributes[self.attribute], &self.left.pairs[self.attribute]);
        let sides = [own.list(), self.right.values(self.attribute)];
        let search = NearSearcher {
            comparison: self.comparison,
            pairs,
            sides,
            codes: &own.codes,
            right_codes: self.right.codes.column(self.attribute),
            k: request.k,
            cancel: request.cancel,
        };
        let found = search.find(&wanted, &needs)?.into_par_iter();
        let lists: Vec<Arc<NearValues>> = found.map(|(values, far_weight)| self.list(values, far_weight)).collect();
        Ok(wanted.into_iter().zip(lists).collect())
    }

    /// A left value's code, if it has one and further left rows are likely to hold it.
    fn code_if_repeated(&self, index: u32) -> Option<u32> {
        let left = &self.left.values.attributes[self.attribute];
        let code = Some(left.codes[index as usize]).filter(|&code| code != MISSING)?;
        (left.is_repeated(index) || self.right.codes.dictionaries[self.attribute].count(code) > 1).then_some(code)
    }

    /// Adds the values that this row has in other columns to the list of its own value.
    fn with_moved(&self, row: u32, near: &Arc<NearValues>) -> Arc<NearValues> {
        let weigh = |code: u32| {
            let values = [self.left.value(row, self.attribute), self.right.values(self.attribute).get(code)];
            (code, self.comparison.decide(&self.left.pairs[self.attribute], values, 1, true).weight)
        };
        let mut values: Vec<(u32, i32)> = self.left.moved_codes(row, self.attribute).map(weigh).collect();
        if values.is_empty() {
            return Arc::clone(near);
        }
        // Sorting is stable, so where a value is in both lists, its weight as a moved value survives.
        values.extend(&near.values);
        values.sort_by_key(|&(code, _)| code);
        values.dedup_by_key(|&mut (code, _)| code);
        self.list(values, near.far_weight)
    }

    fn list(&self, values: Vec<(u32, i32)>, far_weight: i32) -> Arc<NearValues> {
        let right = &self.right.codes;
        let share_of = |code: u32| right.dictionaries[self.attribute].count(code) as f32 / right.len as f32;
        Arc::new(NearValues::new(values, far_weight, share_of))
    }
}
