//! Pairs of rows that are scored one by one, without a search.

use super::left_rows::LeftRows;
use super::level_weight::LevelWeight;
use super::scorer::Scorer;
use crate::link::attribute_set::{AttributeSet, members};

#[derive(Clone, Copy)]
pub struct EncodedPairs<'a> {
    pub scorer: &'a Scorer,
    pub left: &'a LeftRows,
    /// Each pair is a row of `left`, and a right row of `scorer`.
    pub rows: &'a [[u32; 2]],
}

impl EncodedPairs<'_> {
    pub fn details(self) -> Vec<Vec<LevelWeight>> {
        self.rows.iter().map(|&[left, right]| self.scorer.details(self.left, left, right)).collect()
    }

    pub fn scores(self) -> Vec<i64> {
        self.rows
            .iter()
            .map(|&[left, right]| LevelWeight::total(&self.scorer.details(self.left, left, right)))
            .collect()
    }

    /// For each pair, the position of the first rule that it satisfies.
    pub fn first_rules(self, rules: &[AttributeSet]) -> Vec<Option<usize>> {
        let first_rule = |&[left, right]: &[u32; 2]| {
            let (own, others) = (self.left.row(left).codes, &self.scorer.right().codes);
            let agrees = |attribute: usize| own[attribute] == others.column(attribute)[right as usize] as i32;
            rules.iter().position(|&rule| members(rule).all(agrees))
        };
        self.rows.iter().map(first_rule).collect()
    }
}
