//! The weight of a pair of rows under one model.
//!
//! A kernel reports a pair with the most that its different values can weigh. For a fuzzy comparison that is only a
//! bound, and the pair is refined here.

use std::cmp::Reverse;
use std::hint::select_unpredictable;
use std::sync::Arc;

use super::comparison_scorer::ComparisonScorer;
use super::curve::Grade;
use super::inputs::ScoringInputs;
use super::left_rows::LeftRows;
use super::left_values::LeftValues;
use super::level_weight::LevelWeight;
use super::near_cache::NearCache;
use super::near_levels::NearSearch;
use super::near_values::NearLists;
use super::value_pairs::ValuePairs;
use crate::column::Rows;
use crate::error::Result;
use crate::link::attribute_set::{AttributeSet, MAX_ATTRIBUTES, contains, members, set_of};
use crate::link::index::{MISSING, RightIndex};
use crate::link::model::Model;
use crate::link::weight;
use crate::runtime::Memory;

pub struct Scorer {
    pub inputs: Arc<ScoringInputs>,
    /// Comparison `i` reads attribute `i`. Further attributes are only blocked on, and weigh nothing.
    pub comparisons: Vec<ComparisonScorer>,
    pub fuzzy: AttributeSet,
    /// The attributes that can have lists of near values, and those among them whose lists are slow to find.
    pub with_near: AttributeSet,
    pub with_slow_near: AttributeSet,
    pub(super) near_cache: NearCache,
    /// The fuzzy attributes, from the one that rules a pair out soonest.
    refine_order: Vec<usize>,
    /// As in [`Model::implications`], with scores in place of bits.
    implications: Vec<(usize, usize, i32)>,
}

/// A left row, and a right row as its codes.
#[derive(Clone, Copy)]
pub struct RowPair<'a> {
    pub left: u32,
    pub right_codes: &'a [u32],
}

/// The weight of each comparison.
type Weights = [i32; MAX_ATTRIBUTES];

impl Scorer {
    /// An imported model counts frequencies over both sides, and so needs all `left` rows, unless they are the
    /// right rows again.
    pub fn new(inputs: &Arc<ScoringInputs>, model: &Model, left: Option<&Rows>, memory: &Memory) -> Result<Self> {
        let scorer = |(position, comparison)| ComparisonScorer::new(comparison, position, inputs, left, memory);
        let comparisons: Vec<_> = model.comparisons.iter().enumerate().map(scorer).collect::<Result<_>>()?;
        let as_scores = |(source, implied, keeps)| (source, implied, weight::of_bits(keeps));
        let those =
            |is: fn(&ComparisonScorer) -> bool| set_of((0..comparisons.len()).filter(|&own| is(&comparisons[own])));
        let mut refine_order: Vec<usize> = members(those(ComparisonScorer::is_fuzzy)).collect();
        refine_order.sort_by_key(|&attribute| Reverse(comparisons[attribute].loss_per_effort()));
        Ok(Self {
            refine_order,
            near_cache: NearCache::new(&inputs.right.codes, memory)?,
            inputs: Arc::clone(inputs),
            fuzzy: those(ComparisonScorer::is_fuzzy),
            with_near: those(|own| own.near_search != NearSearch::Useless),
            with_slow_near: those(|own| own.near_search == NearSearch::Slow),
            comparisons,
            implications: model.implications().into_iter().map(as_scores).collect(),
        })
    }

    #[inline]
    pub fn right(&self) -> &RightIndex {
        &self.inputs.right
    }

    /// Whether a kernel's score for a pair is its weight, and not only a bound.
    pub fn kernels_are_exact(&self) -> bool {
        self.fuzzy == 0 && self.implications.is_empty()
    }

    pub fn encode(&self, rows: &Rows, memory: &Memory) -> Result<LeftRows> {
        self.encode_values(rows, &Arc::new(LeftValues::read(rows, &self.inputs, memory)?), memory)
    }

    /// Like [`Self::encode`], for rows whose values have been read before.
    pub fn encode_values(&self, rows: &Rows, values: &Arc<LeftValues>, memory: &Memory) -> Result<LeftRows> {
        LeftRows::encode(rows, Arc::clone(values), &self.inputs, &self.comparisons, memory)
    }

    /// Decides one comparison of a left row with a right value, without any shortcut.
    pub fn compare(&self, left: &LeftRows, row: u32, attribute: usize, code: u32) -> LevelWeight {
        let (comparison, own) = (&self.comparisons[attribute], left.row(row));
        if code == MISSING || !contains(left.present(row), attribute) {
            LevelWeight::MISSING
        } else if code as i32 == own.codes[attribute] && !comparison.is_imported() {
            LevelWeight { level: Some(0), weight: own.agree[attribute] }
        } else if comparison.is_fuzzy() {
            let has_moved = left.moved_codes(row, attribute).any(|moved| moved == code);
            let values = [left.value(row, attribute), self.right().values(attribute).get(code)];
            comparison.decide(&left.pairs[attribute], values, 1, has_moved)
        } else {
            LevelWeight { level: Some(1), weight: own.differ[attribute] }
        }
    }

    /// Like [`Self::compare`], for learning the weights. Returns `None` if a value is missing.
    pub fn grade(&self, left: &LeftRows, row: u32, attribute: usize, code: u32) -> Option<Grade> {
        if code == MISSING || !contains(left.present(row), attribute) {
            return None;
        }
        let (comparison, pairs) = (&self.comparisons[attribute], &left.pairs[attribute]);
        let values = [left.value(row, attribute), self.right().values(attribute).get(code)];
        Some(if code as i32 == left.row(row).codes[attribute] {
            comparison.grade_of_agreement(pairs, values[0])
        } else {
            comparison.grade(pairs, values, 1, left.moved_codes(row, attribute).any(|moved| moved == code))
        })
    }

    /// Decides every comparison of a pair. The weights add up to the pair's.
    pub fn details(&self, left: &LeftRows, row: u32, right_row: u32) -> Vec<LevelWeight> {
        let code = |attribute: usize| self.right().codes.column(attribute)[right_row as usize];
        let mut details: Vec<LevelWeight> =
            (0..self.comparisons.len()).map(|attribute| self.compare(left, row, attribute, code(attribute))).collect();
        let weights =
            self.after_implications(&std::array::from_fn(|index| details.get(index).map_or(0, |own| own.weight)));
        details.iter_mut().zip(weights).for_each(|(detail, weight)| detail.weight = weight);
        details
    }

    /// The score of a row with its copy, if the right side did not hold `surplus` further copies.
    pub fn score_without_copies(&self, left: &LeftRows, [row, copy]: [u32; 2], surplus: u32) -> i64 {
        let mut weights: Weights = [0; MAX_ATTRIBUTES];
        for (attribute, comparison) in self.comparisons.iter().enumerate() {
            let (code, value) = (self.right().codes.column(attribute)[copy as usize], left.value(row, attribute));
            let own = self.compare(left, row, attribute, code);
            let (rows, surplus) = (self.inputs.frequencies(attribute).present as f64, f64::from(surplus));
            let share = || (self.inputs.share(attribute, value, Some(code)) * rows - surplus) / (rows - surplus);
            let rarer = own.level.and_then(|_| comparison.agreement_at(&left.pairs[attribute], value, share()));
            weights[attribute] = rarer.unwrap_or(own.weight);
        }
        self.total(&weights)
    }

    /// Returns a function that grades one comparison between two right rows, leaving rarity aside.
    pub fn grades_among_right_rows(&self, memory: &Memory) -> Result<impl Fn(usize, [u32; 2]) -> Option<Grade> + Sync> {
        let bind = |(attribute, comparison): (usize, &ComparisonScorer)| {
            comparison.bind([self.right().values(attribute); 2], &[], memory)
        };
        let pairs: Vec<ValuePairs> = self.comparisons.iter().enumerate().map(bind).collect::<Result<_>>()?;
        Ok(move |attribute: usize, rows: [u32; 2]| {
            match rows.map(|row| self.right().codes.column(attribute)[row as usize]) {
                [MISSING, _] | [_, MISSING] => None,
                [a, b] if a == b => Some(Grade::at(0)),
                codes => {
                    let values = codes.map(|code| self.right().values(attribute).get(code));
                    Some(self.comparisons[attribute].grade(&pairs[attribute], values, 1, false))
                }
            }
        })
    }

    /// The attributes in which both rows have the same value.
    #[inline]
    pub fn agreeing(&self, left: &LeftRows, pair: RowPair<'_>) -> AttributeSet {
        let both = left.row(pair.left).codes.iter().zip(&pair.right_codes[..self.inputs.attributes.len()]);
        both.rev().fold(0, |set, (&own, &other)| set << 1 | AttributeSet::from(own == other as i32))
    }

    /// The most that a pair can score, as far as its codes and the filters of the near values tell.
    #[inline]
    pub fn bound(&self, left: &LeftRows, pair: RowPair<'_>, near: NearLists<'_>) -> i64 {
        let own = left.row(pair.left);
        let most = |attribute: usize| {
            let code = pair.right_codes[attribute];
            let differ = near.get(attribute).map_or(own.differ[attribute], |list| list.bound(code));
            let otherwise = select_unpredictable(code == MISSING, 0, differ);
            select_unpredictable(code as i32 == own.codes[attribute], own.agree[attribute], otherwise)
        };
        members(left.present(pair.left)).map(most).sum::<i32>().into()
    }

    /// Returns the score of a pair, unless it is below `min_score`. `bound` is what [`Self::bound`] gives.
    ///
    /// `reversed` is the same pair of a self-join with its sides swapped. The lower of the two scores then counts.
    #[inline]
    pub fn refine<'a>(
        &self,
        left: &LeftRows,
        pair: RowPair<'_>,
        near: NearLists<'_>,
        reversed: impl FnOnce() -> Option<RowPair<'a>>,
        bound: i64,
        min_score: i64,
    ) -> Option<i64> {
        let own = left.row(pair.left);
        let (mut score, mut decided, present) = (bound, 0, left.present(pair.left));
        let mut weights: Weights = [0; MAX_ATTRIBUTES];
        for &attribute in &self.refine_order {
            let (comparison, code) = (&self.comparisons[attribute], pair.right_codes[attribute]);
            if code == MISSING || code as i32 == own.codes[attribute] || !contains(present, attribute) {
                continue;
            }
            let (list, pairs) = (near.get(attribute), &left.pairs[attribute]);
            let assumed = list.map_or(own.differ[attribute], |list| list.bound(code));
            let values = || [left.value(pair.left, attribute), self.right().values(attribute).get(code)];
            let falls_short = |most: i32| score + i64::from(most - assumed) < min_score;
            let weight = match list.map(|list| list.weight_of(code)) {
                Some(Some(listed)) => listed,
                Some(None) if list.is_some_and(|list| falls_short(list.far_weight)) => return None,
                _ if comparison.sketched_bound(pairs, values).is_some_and(falls_short) => return None,
                // A list holds every value that has moved or reaches a near level, so any other does neither.
                Some(None) => comparison.decide(pairs, values(), comparison.near.end, false).weight,
                None => self.compare(left, pair.left, attribute, code).weight,
            };
            debug_assert!(weight <= assumed, "comparison {attribute} weighs {weight}, above its bound of {assumed}");
            score += i64::from(weight - assumed);
            if score < min_score {
                return None;
            }
            weights[attribute] = weight;
            decided |= 1 << attribute;
        }

        let reversed = reversed();
        if self.implications.is_empty() && reversed.is_none() {
            return Some(score);
        }
        for attribute in (0..self.comparisons.len()).filter(|&attribute| !contains(decided, attribute)) {
            weights[attribute] = self.compare(left, pair.left, attribute, pair.right_codes[attribute]).weight;
        }
        let score = self.total(&weights);
        let reversed = match reversed {
            Some(reversed) if score >= min_score => reversed,
            _ => return Some(score),
        };
        for (attribute, comparison) in self.comparisons.iter().enumerate() {
            let codes = [reversed.right_codes[attribute], pair.right_codes[attribute]];
            if !comparison.is_symmetric() || codes.contains(&MISSING) {
                weights[attribute] = self.compare(left, reversed.left, attribute, codes[0]).weight;
            }
        }
        Some(score.min(self.total(&weights)))
    }

    fn after_implications(&self, own: &Weights) -> Weights {
        let mut weights = *own;
        for &(source, implied, keeps) in &self.implications {
            weights[implied] = weights[implied].min((own[implied] - own[source]).max(keeps));
        }
        weights
    }

    fn total(&self, own: &Weights) -> i64 {
        self.after_implications(own)[..self.comparisons.len()].iter().copied().map(i64::from).sum()
    }
}
