//! The columns that `PRL_LINK` adds to those of its inputs.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Float64Array, Float64Builder, Int64Array, ListArray, StringArray, StringBuilder,
    StructArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, FieldRef, Fields};

use super::decided::DecisionsByRow;
use super::options::LinkOptions;
use crate::error::Result;
use crate::link::attribute_set::AttributeSet;
use crate::link::model::{Status, Thresholds};
use crate::link::score::imported::LevelWeight;
use crate::link::search::{LeftSide, ModelSearch, SelfJoin};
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
    fields.extend(options.details.then(details_field));
    fields
}

pub fn details_field() -> Field {
    Field::new("details", DataType::List(detail_field()), true)
}

fn detail_parts() -> Fields {
    let parts = [("field", DataType::Utf8), ("level", DataType::Utf8), ("weight", DataType::Float64)];
    parts.into_iter().map(|(name, data_type)| Field::new(name, data_type, true)).collect()
}

fn detail_field() -> FieldRef {
    Arc::new(Field::new_list_field(DataType::Struct(detail_parts()), true))
}

pub struct LinkOutput<'a> {
    pub search: &'a ModelSearch,
    pub left: &'a LeftSide,
    pub self_join: Option<&'a SelfJoin>,
    pub outcomes: &'a [Outcome],
}

impl LinkOutput<'_> {
    /// Computes the columns that every result has.
    pub fn columns(
        &self,
        thresholds: &Thresholds,
        rules: &[AttributeSet],
        stages: &[Range<usize>],
    ) -> Result<Vec<ArrayRef>> {
        let probabilities = self.outcomes.iter().map(|outcome| Some(thresholds.probability(&outcome.found?)));
        let status = |outcome: &Outcome| match outcome.found.and_then(|found| thresholds.status(&found)) {
            Some(Status::Link) => "link",
            Some(Status::PossibleLink) => "possible_link",
            None if outcome.displaced => "displaced",
            None => "non_link",
        };
        let mut columns: Vec<ArrayRef> = vec![
            Arc::new(self.weights()?),
            Arc::new(probabilities.collect::<Float64Array>()),
            Arc::new(StringArray::from_iter_values(self.outcomes.iter().map(status))),
        ];
        columns.extend(rank_columns(self.outcomes));
        columns.push(Arc::new(self.stages(rules, stages)?));
        Ok(columns)
    }

    /// The left and the right row of each outcome that has a hit of this kind.
    fn pairs(&self, is_wanted: impl Fn(Hit) -> bool) -> Vec<[u32; 2]> {
        let pair = |outcome: &Outcome| {
            outcome.found.filter(|found| is_wanted(found.hit)).map(|found| [outcome.left, found.hit.row])
        };
        self.outcomes.iter().filter_map(pair).collect()
    }

    fn levels(&self, pairs: &[[u32; 2]]) -> Result<Vec<Vec<LevelWeight>>> {
        self.search.levels(self.left, self.self_join, pairs)
    }

    pub fn weights(&self) -> Result<Float64Array> {
        // A decided pair was not scored by the search.
        let mut decided = self.levels(&self.pairs(Hit::is_decided))?.into_iter();
        let weight = |outcome: &Outcome| {
            let hit = outcome.found?.hit;
            Some(weight::to_bits(if hit.is_decided() { LevelWeight::total(&decided.next()?) } else { hit.score }))
        };
        Ok(self.outcomes.iter().map(weight).collect())
    }

    pub fn decided(&self, decisions: &DecisionsByRow) -> ArrayRef {
        let is_decided = |outcome: &Outcome| {
            let decided = decisions.get(&outcome.left).map_or(&[][..], Vec::as_slice);
            Some(outcome.found.is_some_and(|found| decided.binary_search_by_key(&found.hit.row, |own| own.0).is_ok()))
        };
        Arc::new(self.outcomes.iter().map(is_decided).collect::<BooleanArray>())
    }

    pub fn copies(&self) -> ArrayRef {
        let is_copy = |outcome: &Outcome| Some(self.self_join?.is_copy(outcome.found?.hit.row));
        Arc::new(self.outcomes.iter().map(is_copy).collect::<BooleanArray>())
    }

    fn stages(&self, rules: &[AttributeSet], stages: &[Range<usize>]) -> Result<Int64Array> {
        let pairs = self.pairs(|_| !rules.is_empty());
        let mut first_rules =
            self.search.map_pairs(self.left, &pairs, |pairs| Ok(pairs.first_rules(rules)))?.into_iter();
        let stage = |outcome: &Outcome| {
            let rule = outcome.found.and_then(|_| first_rules.next()?)?;
            stages.iter().position(|stage| stage.contains(&rule)).map(|index| index as i64 + 1)
        };
        Ok(self.outcomes.iter().map(stage).collect())
    }

    pub fn details(&self) -> Result<ArrayRef> {
        let (mut fields, mut levels, mut weights) = (StringBuilder::new(), StringBuilder::new(), Float64Builder::new());
        let model = &self.search.model;
        for details in self.levels(&self.pairs(|_| true))? {
            for (comparison, detail) in model.comparisons.iter().zip(details) {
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
