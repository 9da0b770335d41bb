//! A model applied to a right side: the weight of any pair.
//!
//! Kernels know only equal, different and missing. For a fuzzy comparison they add the most that
//! different values can weigh, and the pairs that reach the floor with that are refined here.

use std::sync::Arc;

use super::attribute::Attribute;
use super::compare::{Judge, Near, Verdict};
use super::dictionary::{Dictionary, MISSING};
use super::frequencies::GivenFrequencies;
use super::left::LeftRows;
use super::model::Model;
use super::right::RightSide;
use super::splink::SplinkJudge;
use super::{InputColumn, Mask, mask_of, members, weight};
use crate::column::Rows;
use crate::run::Run;

/// What stays the same while models are tried.
#[derive(Clone)]
pub struct Setup {
    pub columns: Vec<InputColumn>,
    pub attributes: Vec<Attribute>,
    /// One for each comparison.
    pub given: Vec<Arc<GivenFrequencies>>,
    pub right: Arc<RightSide>,
    /// The counts of the whole right side, if `right` is only a part.
    pub census: Option<Arc<Vec<Dictionary>>>,
    pub run: Arc<Run>,
}

pub struct Scoring {
    pub attributes: Vec<Attribute>,
    pub right: Arc<RightSide>,
    pub run: Arc<Run>,
    census: Option<Arc<Vec<Dictionary>>>,
    /// One for each comparison. Further attributes are only blocked on, and weigh nothing.
    pub judges: Vec<Judge>,
    /// For each comparison, the positions of the columns that its values move from.
    pub moved_from: Vec<Vec<usize>>,
    pub fuzzy: Mask,
    /// As in [`Model::implications`], with scores.
    implications: Vec<(usize, usize, i32)>,
}

impl Scoring {
    /// Splink's models need all left rows, because they count frequencies over both sides. Within
    /// one table there are none to add.
    pub fn new(setup: &Setup, model: &Model, further_rows: Option<&Rows>) -> Self {
        let (mut judges, mut moved_from) = (Vec::new(), Vec::new());
        for (index, comparison) in model.comparisons.iter().enumerate() {
            let (attribute, dictionary) = (&setup.attributes[index], &setup.right.dictionaries[index]);
            let counted = setup.census.as_ref().map_or(dictionary, |census| &census[index]);
            let splink = comparison
                .conditions
                .as_ref()
                .map(|conditions| SplinkJudge::new(conditions, attribute, counted, further_rows));
            judges.push(Judge::new(comparison, [dictionary, counted], Arc::clone(&setup.given[index]), splink));
            let position = |name: &String| setup.columns.iter().position(|column| column.names[0] == *name);
            moved_from.push(comparison.moved_from.iter().filter_map(position).collect());
        }
        let fuzzy = mask_of((0..judges.len()).filter(|&index| judges[index].is_fuzzy()));
        Self {
            attributes: setup.attributes.clone(),
            right: Arc::clone(&setup.right),
            run: Arc::clone(&setup.run),
            census: setup.census.clone(),
            judges,
            moved_from,
            fuzzy,
            implications: model
                .implications()
                .into_iter()
                .map(|(source, implied, keeps)| (source, implied, weight::of_bits(keeps)))
                .collect(),
        }
    }

    /// Where a comparison's frequencies come from.
    pub fn counted(&self, comparison: usize) -> &Dictionary {
        self.census.as_ref().map_or(&self.right.dictionaries[comparison], |census| &census[comparison])
    }

    /// One comparison of a left row with a right value.
    pub fn verdict(&self, left: &LeftRows, row: u32, attribute: usize, code: u32) -> Verdict {
        let (judge, terms) = (&self.judges[attribute], left.row(row));
        if code == MISSING || !left.is_present(row, attribute) {
            Verdict { level: None, weight: 0 }
        } else if code as i32 == terms.codes[attribute] && !judge.is_splink() {
            Verdict { level: Some(0), weight: terms.agree[attribute] }
        } else if judge.is_fuzzy() {
            let has_moved = left.moved_codes(row, attribute).any(|moved| moved == code);
            judge.decide(left.value(row, attribute), self.right.dictionaries[attribute].value(code), has_moved)
        } else {
            Verdict { level: Some(1), weight: terms.differ[attribute] }
        }
    }

    /// One for each comparison. Their weights add up to the pair's.
    pub fn verdicts(&self, left: &LeftRows, row: u32, right_row: u32) -> Vec<Verdict> {
        let own =
            |attribute: usize| self.verdict(left, row, attribute, self.right.column(attribute)[right_row as usize]);
        let own: Vec<Verdict> = (0..self.judges.len()).map(own).collect();
        let mut verdicts = own.clone();
        for &(source, implied, keeps) in &self.implications {
            let lowered = (own[implied].weight - own[source].weight).max(keeps);
            verdicts[implied].weight = verdicts[implied].weight.min(lowered);
        }
        verdicts
    }

    pub fn score(&self, left: &LeftRows, row: u32, right_row: u32) -> i64 {
        self.verdicts(left, row, right_row).iter().map(|verdict| i64::from(verdict.weight)).sum()
    }

    /// Whether [`Self::refine`] gives only a bound too.
    pub fn has_implications(&self) -> bool {
        !self.implications.is_empty()
    }

    /// The weight, before implications, of a pair that a kernel scored as `bound`, unless it is below the floor.
    #[inline]
    pub fn refine(
        &self,
        left: &LeftRows,
        row: u32,
        near: &[Option<Arc<Near>>],
        right_codes: &[u32],
        bound: i64,
        floor: i64,
    ) -> Option<i64> {
        let terms = left.row(row);
        let list = |attribute: usize| near.get(attribute).and_then(Option::as_deref);
        let (mut score, mut undecided) = (bound, 0);
        // The lists are quick, and rule out most pairs before any text is compared.
        for attribute in members(self.fuzzy & left.present(row)) {
            let code = right_codes[attribute];
            if code != MISSING && code as i32 != terms.codes[attribute] {
                let listed = list(attribute).and_then(|near| near.weight_of(code));
                undecided |= Mask::from(listed.is_none()) << attribute;
                score += list(attribute)
                    .map_or(0, |near| i64::from(listed.unwrap_or(near.loose_weight) - terms.differ[attribute]));
                if score < floor {
                    return None;
                }
            }
        }
        for attribute in members(undecided) {
            let assumed = list(attribute).map_or(terms.differ[attribute], |near| near.loose_weight);
            score += i64::from(self.verdict(left, row, attribute, right_codes[attribute]).weight - assumed);
            if score < floor {
                return None;
            }
        }
        Some(score)
    }
}
