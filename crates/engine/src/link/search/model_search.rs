//! Finds and scores the pairs of left and right rows under one model. It hides whether the right side is indexed as a
//! whole, or segment by segment.

use std::borrow::Cow;
use std::sync::Arc;

use super::job::SelfJoin;
use super::searcher::Searcher;
use super::segments::{Segments, batch_rows};
use crate::column::Rows;
use crate::context::QueryContext;
use crate::error::{Error, Result};
use crate::link::attribute_set::AttributeSet;
use crate::link::model::Model;
use crate::link::score::imported::LevelWeight;
use crate::link::score::{EncodedPairs, LeftRows, LeftValues, Scorer, ScoringInputs};
use crate::link::values::Values;
use crate::operator::{BatchSize, Request};
use crate::runtime::Memory;
use crate::topk::Hit;

pub struct ModelSearch {
    /// These are of the whole right side.
    pub inputs: Arc<ScoringInputs>,
    pub model: Arc<Model>,
    /// With segments it has no right rows, and is the pattern for the searcher of each.
    pub searcher: Searcher,
    pub batch_size: BatchSize,
}

/// Left rows that are ready for a [`ModelSearch`].
pub struct LeftSide {
    pub rows: Rows,
    /// Each segment has codes of its own, so with segments the rows are encoded only as they are needed.
    encoded: Option<LeftRows>,
}

impl ModelSearch {
    /// `further_rows` are those of [`Scorer::new`]. Only pairs that reach `min_score` are found.
    pub fn new(
        inputs: &Arc<ScoringInputs>,
        model: &Model,
        further_rows: Option<&Rows>,
        rules: Vec<AttributeSet>,
        min_score: i64,
        context: &Arc<QueryContext>,
    ) -> Result<Self> {
        let indexed = if inputs.is_in_segments() { &inputs.part(&[], &context.memory)? } else { inputs };
        let searcher =
            Searcher::new(Scorer::new(indexed, model, further_rows, &context.memory)?, rules, min_score, context);
        let in_segments = inputs.is_in_segments().then(|| BatchSize::InSegments { rows: batch_rows(&context.memory) });
        let batch_size = in_segments.unwrap_or(BatchSize::Indexed);
        Ok(Self { inputs: Arc::clone(inputs), model: Arc::new(model.clone()), searcher, batch_size })
    }

    pub fn for_training(self) -> Self {
        Self { searcher: self.searcher.for_training(), ..self }
    }

    pub fn for_query(&self, context: &Arc<QueryContext>) -> Self {
        Self {
            inputs: Arc::clone(&self.inputs),
            model: Arc::clone(&self.model),
            searcher: self.searcher.for_query(context),
            batch_size: self.batch_size,
        }
    }

    fn segments(&self) -> Result<Segments<'_>> {
        let Self { inputs, model, searcher, batch_size } = self;
        let row_bytes = inputs.segment_row_bytes.as_ref();
        let row_bytes =
            row_bytes.ok_or_else(|| Error::Other("the left rows were prepared for another search".into()))?;
        Ok(Segments { inputs, model, pattern: searcher, batch_rows: batch_size.rows(), row_bytes })
    }

    /// `values` are those of the rows, if they have been read before.
    pub fn prepare(&self, rows: Rows, values: Option<&Arc<LeftValues>>, memory: &Memory) -> Result<LeftSide> {
        let scorer = &self.searcher.scorer;
        let encoded = match values {
            _ if self.inputs.is_in_segments() => None,
            Some(values) => Some(scorer.encode_values(&rows, values, memory)?),
            None => Some(scorer.encode(&rows, memory)?),
        };
        Ok(LeftSide { rows, encoded })
    }

    /// Does what [`Searcher::search`] does.
    pub fn hits(
        &self,
        left: &LeftSide,
        self_join: Option<&SelfJoin>,
        rows: &[u32],
        rules: &[AttributeSet],
        request: &Request<'_>,
    ) -> Result<Vec<Vec<Hit>>> {
        match &left.encoded {
            Some(encoded) => self.searcher.search(encoded, self_join, rows, rules, request),
            None => self.segments()?.search(&left.rows, self_join, rows, rules, request),
        }
    }

    /// Returns one result for each pair of a left and a right row. `of_pairs` may get them in several portions.
    pub fn map_pairs<T>(
        &self,
        left: &LeftSide,
        rows: &[[u32; 2]],
        of_pairs: impl Fn(EncodedPairs<'_>) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        match &left.encoded {
            Some(left) => of_pairs(EncodedPairs { scorer: &self.searcher.scorer, left, rows }),
            None => self.segments()?.map_pairs(&left.rows, rows, of_pairs),
        }
    }

    /// The levels of each pair. Within one table, these are of the direction that weighs less.
    pub fn levels(
        &self,
        left: &LeftSide,
        self_join: Option<&SelfJoin>,
        pairs: &[[u32; 2]],
    ) -> Result<Vec<Vec<LevelWeight>>> {
        let details = |pairs: &[[u32; 2]]| self.map_pairs(left, pairs, |pairs| Ok(pairs.details()));
        let mut levels = details(pairs)?;
        let reversed: Vec<[u32; 2]> = pairs.iter().filter_map(|&pair| self_join?.reversed(pair)).collect();
        for (levels, reversed) in levels.iter_mut().zip(details(&reversed)?) {
            if LevelWeight::total(&reversed) < LevelWeight::total(levels) {
                *levels = reversed;
            }
        }
        Ok(levels)
    }

    pub fn values<'a>(&self, left: &'a LeftSide, attribute: usize) -> Cow<'a, Values> {
        match &left.encoded {
            Some(encoded) => Cow::Borrowed(&encoded.values.attributes[attribute].values),
            None => Cow::Owned(self.inputs.attributes[attribute].left_values(&left.rows)),
        }
    }

    /// Each left row's code in an attribute. A value that no right row holds counts as missing.
    pub fn codes(&self, left: &LeftSide, attribute: usize) -> Vec<u32> {
        match &left.encoded {
            Some(encoded) => encoded.values.attributes[attribute].codes_of_rows(),
            None => self.inputs.right.codes.dictionaries[attribute].codes_of(&self.values(left, attribute)),
        }
    }
}

impl LeftSide {
    /// Appends numbers that stand for all that decides the row's scores.
    pub fn values_of(&self, row: u32, values: &mut Vec<u32>) {
        match &self.encoded {
            Some(encoded) => encoded.values_of(row, values),
            None => values.push(row),
        }
    }
}
