//! Finds the right values that are near some left values, through the indexes of a comparison's measures.

use rayon::prelude::*;

use super::comparison_scorer::ComparisonScorer;
use super::imported::ImportedPairs;
use super::value_pairs::{ListPairs, ValuePairs};
use crate::error::Result;
use crate::link::measure::{Cosines, Nearest, ValueList, Wanted};
use crate::operator::Request;
use crate::runtime::Cancel;
use crate::side::Side;

/// An element that more lists hold is not looked up, and loosens the bound on all other lists instead. The
/// tests' small tables must reach that case too.
const MAX_HOLDERS: usize = if cfg!(test) { 12 } else { 2000 };

/// The codes of the near values in ascending order, each with its weight, and the most that any other value weighs.
pub type Found = (Vec<(u32, i32)>, i32);

/// Which right values can matter to a left one. Only the search by a cosine makes use of it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    /// They weigh at least this.
    pub weight: i64,
    /// A right row from this one on holds them.
    pub first_row: u32,
}

#[derive(Clone, Copy)]
pub struct NearSearcher<'a> {
    pub comparison: &'a ComparisonScorer,
    pub pairs: &'a ValuePairs,
    pub sides: [ValueList<'a>; 2],
    /// Each left value's own code, which is no near value.
    pub codes: &'a [u32],
    /// Each right row's code. It is empty if the values are elements of lists.
    pub right_codes: &'a [u32],
    /// The most hits that a row wants.
    pub k: usize,
    pub cancel: &'a Cancel,
}

impl NearSearcher<'_> {
    /// `needs` is empty, or has one entry for each of the `wanted` left values.
    pub fn find(&self, wanted: &[u32], needs: &[Need]) -> Result<Vec<Found>> {
        let found = if let Some(imported) = self.pairs.imported() {
            self.of_imported(imported, wanted)?
        } else if let Some(lists) = self.pairs.lists() {
            self.of_lists(lists, wanted)?
        } else if let Some(cosines) = self.pairs.cosines() {
            self.by_cosine(cosines, wanted, needs)?
        } else {
            self.by_tests(wanted)?
        };
        self.cancel.check().map(|()| found)
    }

    fn candidates(&self, wanted: &[u32]) -> Result<Vec<Vec<u32>>> {
        let mut candidates = vec![Vec::new(); wanted.len()];
        for index in &self.comparison.near.indexes {
            self.cancel.check()?;
            index.find(self.sides, wanted, &mut candidates, &Request::unlimited(usize::MAX, self.cancel))?;
        }
        Ok(candidates)
    }

    /// Lists the codes in ascending order, each once, and without that of this left value. It stops after a cancel.
    fn others(&self, index: u32, mut codes: Vec<u32>) -> impl Iterator<Item = u32> {
        codes.sort_unstable();
        codes.dedup();
        codes.retain(|&code| code != self.codes[index as usize]);
        self.cancel.until_set(codes)
    }

    fn by_tests(&self, wanted: &[u32]) -> Result<Vec<Found>> {
        let Self { comparison, pairs, sides: [left, right], .. } = *self;
        let verify = |(&index, codes): (&u32, Vec<u32>)| {
            pairs.prefetch(&codes);
            let weighed = self.others(index, codes).filter_map(|code| {
                Some((code, comparison.weigh(comparison.near_grade(pairs, [left.get(index), right.get(code)])?)))
            });
            (weighed.collect(), comparison.near.far_weight)
        };
        Ok(wanted.par_iter().zip(self.candidates(wanted)?).map(verify).collect())
    }

    fn by_cosine(&self, cosines: &Cosines, wanted: &[u32], needs: &[Need]) -> Result<Vec<Found>> {
        let Self { comparison, pairs, sides: [left, right], .. } = *self;
        let weigh_all = |((&index, aliases), Nearest { mut values, bound }): ((&u32, Vec<u32>), Nearest)| {
            values.extend(aliases.into_iter().map(|code| (code, cosines.of(index, code))));
            values.sort_by_key(|&(code, _)| code);
            values.dedup_by_key(|&mut (code, _)| code);
            values.retain(|&(code, _)| code != self.codes[index as usize]);
            let grade = |code, cosine| comparison.grade_of_cosine(pairs, [left.get(index), right.get(code)], cosine);
            let weighed = values.into_iter().map(|(code, cosine)| (code, comparison.weigh(grade(code, cosine))));
            (weighed.collect(), comparison.bound(pairs, left.get(index), bound))
        };
        let with_cosine = |(place, &index): (usize, &u32)| Wanted {
            index,
            above: needs.get(place).and_then(|need| comparison.cosine_short_of(pairs, left.get(index), need.weight)),
            first_row: needs.get(place).map_or(0, |need| need.first_row),
        };
        let with_cosines: Vec<Wanted> = wanted.par_iter().enumerate().map(with_cosine).collect();
        let nearest = cosines.nearest(self.sides, self.right_codes, &with_cosines, self.k, self.cancel)?;
        Ok(wanted.par_iter().zip(self.candidates(wanted)?).zip(nearest).map(weigh_all).collect())
    }

    fn of_imported(&self, imported: &dyn ImportedPairs, wanted: &[u32]) -> Result<Vec<Found>> {
        let weigh_all = |(&index, (codes, far_weight)): (&u32, (Vec<u32>, i32))| {
            let weighed = self.others(index, codes).map(|code| (code, imported.decide(index, code).weight));
            (weighed.filter(|&(_, weight)| weight > far_weight).collect(), far_weight)
        };
        Ok(wanted.par_iter().zip(imported.near_values(wanted, self.cancel)?).map(weigh_all).collect())
    }

    /// A list is near if it holds one of the left elements, or an element that is near one.
    fn of_lists(&self, lists: &ListPairs, wanted: &[u32]) -> Result<Vec<Found>> {
        let Self { comparison, pairs, sides: [left, right], .. } = *self;
        let mut elements: Vec<u32> =
            wanted.iter().flat_map(|&index| lists.of_left(left.get(index))).map(|element| element.index).collect();
        elements.sort_unstable();
        elements.dedup();
        let sides = lists.lists.each_ref().map(|lists| lists.elements());
        let of_elements =
            NearSearcher { pairs: &lists.elements, sides, codes: &lists.codes, right_codes: &[], ..*self }
                .find(&elements, &[])?;
        let weigh_all = |&index: &u32| {
            let (mut codes, mut far_weight) = (Vec::new(), i32::MIN);
            for element in lists.of_left(left.get(index)) {
                let (near, far) = &of_elements[elements.partition_point(|&earlier| earlier < element.index)];
                far_weight = far_weight.max(comparison.far_weight(lists, element, *far));
                let equal = (lists.codes[element.index as usize], comparison.element_weights(lists, element).agree);
                for &(code, weight) in near.iter().chain([&equal]) {
                    match lists.lists[Side::Right].holders(code) {
                        holders if holders.len() > MAX_HOLDERS => far_weight = far_weight.max(weight),
                        holders => codes.extend(holders),
                    }
                }
            }
            let weigh =
                |code: u32| (code, comparison.decide(pairs, [left.get(index), right.get(code)], 1, false).weight);
            (self.others(index, codes).map(weigh).collect(), far_weight)
        };
        Ok(wanted.par_iter().map(weigh_all).collect())
    }
}
