//! The weights of one of Splink's comparisons.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Adjustment, Cell, Condition, Conditions};
use crate::column::{Kind, Rows};
use crate::prl::attribute::Attribute;
use crate::prl::compare::{Value, Verdict};
use crate::prl::dictionary::Dictionary;
use crate::prl::weight;

pub struct SplinkJudge {
    conditions: Arc<Conditions>,
    /// By side and column.
    kinds: [Vec<Kind>; 2],
    /// By column. Only those that a level adjusts for are counted.
    frequencies: Vec<Frequencies>,
}

#[derive(Default)]
struct Frequencies {
    counts: HashMap<String, u64>,
    total: u64,
}

impl SplinkJudge {
    /// Frequencies are counted over the right side and the further rows.
    pub fn new(
        conditions: &Arc<Conditions>,
        attribute: &Attribute,
        dictionary: &Dictionary,
        further_rows: Option<&Rows>,
    ) -> Self {
        let kinds: [Vec<Kind>; 2] =
            [0, 1].map(|side| attribute.columns.iter().map(|(_, column)| column.kind(side)).collect());
        let mut frequencies: Vec<Frequencies> = kinds[0].iter().map(|_| Frequencies::default()).collect();
        let is_adjusted = |column: usize| {
            conditions
                .0
                .iter()
                .any(|condition| condition.adjustment.as_ref().is_some_and(|adjustment| adjustment.column == column))
        };
        let mut count = |text: &str, side: usize, rows: usize| {
            for (column, cell) in
                Cell::row(text, &kinds[side]).iter().enumerate().filter(|(column, _)| is_adjusted(*column))
            {
                if let Some(text) = cell.text() {
                    *frequencies[column].counts.entry(text.into_owned()).or_default() += rows as u64;
                    frequencies[column].total += rows as u64;
                }
            }
        };
        (1..dictionary.len() as u32)
            .for_each(|code| count(dictionary.value(code).text, 1, dictionary.count(code) as usize));
        if let Some(rows) = further_rows {
            attribute.column(rows, 0).counted().for_each(|(text, rows)| count(text, 0, rows));
        }
        Self { conditions: Arc::clone(conditions), kinds, frequencies }
    }

    fn frequency(&self, column: usize, cells: &[Cell]) -> Option<f64> {
        let Frequencies { counts, total } = &self.frequencies[column];
        Some(*counts.get(&*cells[column].text()?)? as f64 / *total as f64)
    }

    fn weight(condition: &Condition, frequency: impl FnOnce(usize) -> Option<f64>) -> i32 {
        let adjust = |&Adjustment { column, weight, exact_u, least_frequency }: &Adjustment| {
            Some(weight * (exact_u / frequency(column)?.max(least_frequency)).log2())
        };
        weight::of_bits(condition.bits + condition.adjustment.as_ref().and_then(adjust).unwrap_or(0.0))
    }

    fn decide_cells(&self, rows: [&[Cell]; 2]) -> Verdict {
        let Some(condition) = self.conditions.0.iter().find(|condition| condition.holds.holds(rows)) else {
            return Verdict { level: None, weight: 0 };
        };
        let commoner = |column: usize| rows.iter().filter_map(|cells| self.frequency(column, cells)).reduce(f64::max);
        Verdict { level: condition.level, weight: Self::weight(condition, commoner) }
    }

    pub fn decide(&self, left: Value<'_>, right: Value<'_>) -> Verdict {
        self.decide_cells([
            left.cells(|text| Cell::row(text, &self.kinds[0])),
            right.cells(|text| Cell::row(text, &self.kinds[1])),
        ])
    }

    /// The weight of a right row that is written the same, and the most that any other weighs.
    pub fn weigh(&self, value: Value<'_>) -> (i32, i32) {
        let [left, same] = self.kinds.each_ref().map(|kinds| Cell::row(value.text, kinds));
        // Two spellings of one text are two texts, so its exact level needs the same spelling.
        let needs_same = |condition: &Condition| {
            self.kinds == [[Kind::Text]; 2] && condition.holds.is_equality_of(0) && left[0].list().is_none()
        };
        let most = |condition: &Condition| {
            let rarest = |column: usize| Some(1.0 / self.frequencies[column].total.max(1) as f64);
            match condition.adjustment.as_ref().and_then(|adjustment| self.frequency(adjustment.column, &left)) {
                Some(own) => Self::weight(condition, |_| Some(own)),
                None => Self::weight(condition, rarest).max(Self::weight(condition, |_| None)),
            }
        };
        let others = self.conditions.0.iter().filter(|condition| !needs_same(condition));
        (self.decide_cells([&left, &same]).weight, others.map(most).max().unwrap_or(0))
    }
}
