//! The columns that `PRL_LINK` adds to those of its inputs.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Float64Array, Float64Builder, Int64Array, ListArray, StringArray, StringBuilder,
    StructArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, FieldRef, Fields};

use super::options::LinkOptions;
use crate::error::Result;
use crate::link::attribute_set::{AttributeSet, members};
use crate::link::index::RightCodes;
use crate::link::model::{Model, Status, Thresholds};
use crate::link::score::imported::LevelWeight;
use crate::link::score::{LeftRows, Scorer};
use crate::link::search::SelfJoin;
use crate::link::weight;
use crate::topk::{Hit, Outcome, rank_columns, rank_fields};

pub fn fields(options: &LinkOptions) -> Vec<Field> {
    let mut fields = vec![
        Field::new("weight", DataType::Float64, true),
        Field::new("probability", DataType::Float64, true),
        Field::new("status", DataType::Utf8, false),
    ];
    fields.extend(rank_fields());
    fields.push(Field::new("stage", DataType::Int64, true));
    fields.extend(options.decisions.map(|_| Field::new("decided", DataType::Boolean, false)));
    fields.extend(options.merges_copies.then(|| Field::new("is_copy", DataType::Boolean, true)));
    fields.extend(options.details.then(|| Field::new("details", DataType::List(detail_field()), true)));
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
pub fn first_rule(
    left: &LeftRows,
    row: u32,
    right: &RightCodes,
    right_row: u32,
    rules: &[AttributeSet],
) -> Option<usize> {
    let codes = left.row(row).codes;
    rules.iter().position(|&rule| {
        members(rule).all(|attribute| codes[attribute] == right.column(attribute)[right_row as usize] as i32)
    })
}

fn total(levels: &[LevelWeight]) -> i64 {
    levels.iter().map(|level| i64::from(level.weight)).sum()
}

pub struct LinkOutput<'a> {
    pub left: &'a LeftRows,
    pub scorer: &'a Scorer,
    pub self_join: Option<&'a SelfJoin>,
    pub outcomes: &'a [Outcome],
}

impl LinkOutput<'_> {
    /// Computes the columns that every result has.
    pub fn columns(&self, thresholds: &Thresholds, rules: &[AttributeSet], stages: &[Range<usize>]) -> Vec<ArrayRef> {
        let weights =
            self.outcomes.iter().map(|outcome| Some(weight::to_bits(self.score(outcome.left, outcome.found?.hit))));
        let probabilities = self.outcomes.iter().map(|outcome| Some(thresholds.probability(&outcome.found?)));
        let status = |outcome: &Outcome| match outcome.found.and_then(|found| thresholds.status(&found)) {
            Some(Status::Link) => "link",
            Some(Status::PossibleLink) => "possible_link",
            None if outcome.displaced => "displaced",
            None => "non_link",
        };
        let mut columns: Vec<ArrayRef> = vec![
            Arc::new(weights.collect::<Float64Array>()),
            Arc::new(probabilities.collect::<Float64Array>()),
            Arc::new(StringArray::from_iter_values(self.outcomes.iter().map(status))),
        ];
        columns.extend(rank_columns(self.outcomes));
        let stages = self.outcomes.iter().map(|outcome| self.stage(outcome, rules, stages));
        columns.push(Arc::new(stages.collect::<Int64Array>()));
        columns
    }

    /// A decided pair was not scored by the search.
    fn score(&self, left: u32, hit: Hit) -> i64 {
        if hit.is_decided() { total(&self.levels(left, hit)) } else { hit.score }
    }

    /// Within one table, these are of the direction that weighs less.
    fn levels(&self, left: u32, hit: Hit) -> Vec<LevelWeight> {
        let reversed = self.self_join.and_then(|self_join| self_join.reversed(left, hit.row));
        let directions = [(left, hit.row)].into_iter().chain(reversed);
        let details = directions.map(|(left, right)| self.scorer.details(self.left, left, right));
        details.min_by_key(|details| total(details)).unwrap_or_default()
    }

    pub fn decided(&self) -> ArrayRef {
        let is_decided = |outcome: &Outcome| Some(outcome.found.is_some_and(|found| found.hit.is_decided()));
        Arc::new(self.outcomes.iter().map(is_decided).collect::<BooleanArray>())
    }

    pub fn copies(&self) -> ArrayRef {
        let is_copy = |outcome: &Outcome| Some(self.self_join?.is_copy(outcome.found?.hit.row));
        Arc::new(self.outcomes.iter().map(is_copy).collect::<BooleanArray>())
    }

    fn stage(&self, outcome: &Outcome, rules: &[AttributeSet], stages: &[Range<usize>]) -> Option<i64> {
        let rule = first_rule(self.left, outcome.left, &self.scorer.right().codes, outcome.found?.hit.row, rules)?;
        stages.iter().position(|stage| stage.contains(&rule)).map(|index| index as i64 + 1)
    }

    pub fn details(&self, model: &Model) -> Result<ArrayRef> {
        let (mut fields, mut levels, mut weights) = (StringBuilder::new(), StringBuilder::new(), Float64Builder::new());
        for outcome in self.outcomes {
            let Some(found) = outcome.found else { continue };
            for (comparison, detail) in model.comparisons.iter().zip(self.levels(outcome.left, found.hit)) {
                fields.append_value(&comparison.field);
                levels.append_value(detail.level.map_or("missing", |level| &comparison.levels[level].name));
                weights.append_value(weight::to_bits(detail.weight.into()));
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
