//! The columns that `PRL_LINK` adds to those of its inputs.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, Float64Array, Float64Builder, Int64Array, ListArray, StringArray, StringBuilder, StructArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, FieldRef, Fields};

use super::left::LeftRows;
use super::model::{Model, Thresholds};
use super::right::RightSide;
use super::scoring::Scoring;
use super::search::Within;
use super::{Mask, members, weight};
use crate::error::Result;
use crate::rank::{Outcome, rank_columns, rank_fields};

pub fn fields(details: bool) -> Vec<Field> {
    let mut fields = vec![
        Field::new("weight", DataType::Float64, true),
        Field::new("probability", DataType::Float64, true),
        Field::new("status", DataType::Utf8, false),
    ];
    fields.extend(rank_fields());
    fields.push(Field::new("stage", DataType::Int64, true));
    fields.extend(details.then(|| Field::new("details", DataType::List(detail_field()), true)));
    fields
}

fn detail_parts() -> Fields {
    let parts = [("field", DataType::Utf8), ("level", DataType::Utf8), ("weight", DataType::Float64)];
    parts.into_iter().map(|(name, data_type)| Field::new(name, data_type, true)).collect()
}

fn detail_field() -> FieldRef {
    Arc::new(Field::new_list_field(DataType::Struct(detail_parts()), true))
}

/// The position of the first rule that the pair satisfies.
pub fn first_rule(left: &LeftRows, row: u32, right: &RightSide, right_row: u32, rules: &[Mask]) -> Option<usize> {
    let codes = left.row(row).codes;
    rules.iter().position(|&rule| {
        members(rule).all(|attribute| codes[attribute] == right.column(attribute)[right_row as usize] as i32)
    })
}

pub struct Output<'a> {
    pub left: &'a LeftRows,
    pub scoring: &'a Scoring,
    pub within: Option<&'a Within>,
    pub outcomes: &'a [Outcome],
}

impl Output<'_> {
    /// All but `details`.
    pub fn columns(&self, thresholds: &Thresholds, rules: &[Mask]) -> Vec<ArrayRef> {
        let weights = || self.outcomes.iter().map(|outcome| Some(weight::to_bits(outcome.found?.hit.score)));
        let probabilities = weights().map(|bits| Some(weight::probability(bits?, thresholds.prior)));
        let status = |outcome: &Outcome| match outcome.found {
            Some(found) if found.hit.score >= thresholds.least_link => "link",
            Some(found) if found.hit.score >= thresholds.least_possible_link => "possible_link",
            _ if outcome.displaced => "displaced",
            _ => "non_link",
        };
        let mut columns: Vec<ArrayRef> = vec![
            Arc::new(weights().collect::<Float64Array>()),
            Arc::new(probabilities.collect::<Float64Array>()),
            Arc::new(StringArray::from_iter_values(self.outcomes.iter().map(status))),
        ];
        columns.extend(rank_columns(self.outcomes));
        columns.push(Arc::new(self.outcomes.iter().map(|outcome| self.stage(outcome, rules)).collect::<Int64Array>()));
        columns
    }

    fn stage(&self, outcome: &Outcome, rules: &[Mask]) -> Option<i64> {
        first_rule(self.left, outcome.left, &self.scoring.right, outcome.found?.hit.row, rules)
            .map(|index| index as i64 + 1)
    }

    pub fn details(&self, model: &Model) -> Result<ArrayRef> {
        let (mut fields, mut levels, mut weights) = (StringBuilder::new(), StringBuilder::new(), Float64Builder::new());
        for outcome in self.outcomes {
            let Some(found) = outcome.found else { continue };
            // Within one table, the weight may be that of the other direction.
            let directions = [(outcome.left, found.hit.row)]
                .into_iter()
                .chain(self.within.and_then(|within| within.reversed(outcome.left, found.hit.row)));
            let verdicts = directions.map(|(left, right)| self.scoring.verdicts(self.left, left, right));
            let lowest = verdicts.min_by_key(|verdicts| verdicts.iter().map(|verdict| verdict.weight).sum::<i32>());
            for (comparison, verdict) in model.comparisons.iter().zip(lowest.unwrap_or_default()) {
                fields.append_value(&comparison.field);
                levels.append_value(verdict.level.map_or("missing", |level| &comparison.levels[level].name));
                weights.append_value(weight::to_bits(verdict.weight.into()));
            }
        }
        let parts: Vec<ArrayRef> =
            vec![Arc::new(fields.finish()), Arc::new(levels.finish()), Arc::new(weights.finish())];
        let is_matched = || self.outcomes.iter().map(|outcome| outcome.found.is_some());
        let offsets =
            OffsetBuffer::from_lengths(is_matched().map(|matched| usize::from(matched) * model.comparisons.len()));
        let parts = Arc::new(StructArray::try_new(detail_parts(), parts, None)?);
        Ok(Arc::new(ListArray::try_new(detail_field(), offsets, parts, Some(is_matched().collect()))?))
    }
}
