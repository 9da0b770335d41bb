//! For some left rows, the right side's values that are near theirs. With these lists a search can
//! look up a typing error like an agreement, instead of assuming one in every row.

use std::sync::Arc;

use hashbrown::HashMap;
use rayon::prelude::*;

use super::comparison_scorer::ComparisonScorer;
use super::left_rows::LeftRows;
use crate::error::Result;
use crate::link::index::RightIndex;
use crate::link::measure::Nearest;
use crate::operator::Request;
use crate::runtime::Cancel;

/// The different right values that reach a near level with one left value, or have moved.
pub struct NearValues {
    /// The values' codes in ascending order, each with its weight.
    pub values: Vec<(u32, i32)>,
    pub best_weight: i32,
    /// The most that a different value weighs that is not listed.
    pub far_weight: i32,
    /// The share of all right rows that hold a listed value.
    pub share: f32,
}

impl NearValues {
    #[inline]
    pub fn weight_of(&self, code: u32) -> Option<i32> {
        self.values.binary_search_by_key(&code, |&(code, _)| code).ok().map(|index| self.values[index].1)
    }
}

/// One left row's near values in each attribute where they were looked up.
#[derive(Clone, Copy, Default)]
pub struct NearLists<'a>(&'a [Option<Arc<NearValues>>]);

impl<'a> NearLists<'a> {
    #[inline]
    pub fn get(self, attribute: usize) -> Option<&'a NearValues> {
        self.0.get(attribute)?.as_deref()
    }
}

/// The near values of the rows of one search. The default has none.
#[derive(Default)]
pub struct NearTable {
    /// Row after row, one list for each attribute.
    lists: Vec<Option<Arc<NearValues>>>,
    attributes: usize,
}

impl NearTable {
    /// A row that is `None` gets no lists. This must not be called from the thread pool.
    pub(super) fn find(
        comparisons: &[ComparisonScorer],
        left: &LeftRows,
        right: &RightIndex,
        rows: &[Option<u32>],
        cancel: &Cancel,
    ) -> Result<Self> {
        let mut table = Self::default();
        for (attribute, comparison) in comparisons.iter().enumerate().filter(|(_, scorer)| scorer.has_near_levels()) {
            let mut wanted: Vec<u32> = rows.iter().flatten().map(|&row| left.value(row, attribute).index).collect();
            wanted.sort_unstable();
            wanted.dedup();
            wanted.retain(|&index| index != 0);
            if wanted.is_empty() {
                continue;
            }
            let lookup = Lookup { comparison, attribute, left, right };
            let of_value: HashMap<u32, Arc<NearValues>> =
                wanted.iter().copied().zip(lookup.find(&wanted, cancel)?).collect();
            table.attributes = comparisons.len();
            table.lists.resize(rows.len() * table.attributes, None);
            table.lists.par_chunks_mut(table.attributes).zip(rows).for_each(|(lists, row)| {
                lists[attribute] =
                    row.and_then(|row| Some(lookup.with_moved(row, of_value.get(&left.value(row, attribute).index)?)));
            });
        }
        Ok(table)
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
    /// Returns one list for each of these distinct left values.
    fn find(&self, wanted: &[u32], cancel: &Cancel) -> Result<Vec<Arc<NearValues>>> {
        let own = &self.left.values.attributes[self.attribute];
        let (left, right) = (own.list(), self.right.values(self.attribute));
        let (comparison, pairs) = (self.comparison, &self.left.pairs[self.attribute]);
        let mut candidates = vec![Vec::new(); wanted.len()];
        for index in &comparison.near.indexes {
            cancel.check()?;
            index.find([left, right], wanted, &mut candidates, &Request::unlimited(usize::MAX, cancel))?;
        }
        if let Some(cosines) = pairs.cosines() {
            let weigh_all = |((&index, aliases), Nearest { mut values, bound }): ((&u32, Vec<u32>), Nearest)| {
                values.extend(aliases.into_iter().map(|code| (code, cosines.of(index, code))));
                values.sort_by_key(|&(code, _)| code);
                values.dedup_by_key(|&mut (code, _)| code);
                values.retain(|&(code, _)| code != own.codes[index as usize]);
                let grade =
                    |code, cosine| comparison.grade_of_cosine(pairs, [left.get(index), right.get(code)], cosine);
                let weighed = values.into_iter().map(|(code, cosine)| (code, comparison.weigh(grade(code, cosine))));
                self.list(weighed.collect(), comparison.bound(pairs, left.get(index), bound))
            };
            let nearest = cosines.nearest([left, right], wanted, cancel)?;
            return Ok(wanted.par_iter().zip(candidates).zip(nearest).map(weigh_all).collect());
        }
        let verify = |(&index, mut codes): (&u32, Vec<u32>)| {
            cancel.check()?;
            codes.sort_unstable();
            codes.dedup();
            codes.retain(|&code| code != own.codes[index as usize]);
            let weighed = codes.into_iter().filter_map(|code| {
                Some((code, comparison.weigh(comparison.near_grade(pairs, [left.get(index), right.get(code)])?)))
            });
            Ok(self.list(weighed.collect(), comparison.near.far_weight))
        };
        wanted.par_iter().zip(candidates).map(verify).collect()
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
        let rows: u64 = values.iter().map(|&(code, _)| u64::from(right.dictionaries[self.attribute].count(code))).sum();
        let best_weight = values.iter().map(|&(_, weight)| weight).max().unwrap_or(far_weight);
        Arc::new(NearValues { values, best_weight, far_weight, share: rows as f32 / right.len as f32 })
    }
}
