//! One query's use of a gram index: searching it, and the columns that the result gains.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, StringArray};
use rayon::prelude::*;

use super::gram_index::GramIndex;
use super::left_texts::LeftTexts;
use super::options::NgramMatch;
use super::search::search;
use super::similarity::similarity_of;
use super::vocabulary::GramCounts;
use crate::column::Rows;
use crate::context::QueryContext;
use crate::device::JobKind;
use crate::error::Result;
use crate::operator::{BuildInputs, Matcher, Probe, Request};
use crate::runtime::Memory;
use crate::side::Side;
use crate::topk::{Hit, Outcome, rank_columns};

/// Each job reads the whole index from memory, so many rows must share that cost.
const TEXTS: JobKind = JobKind { name: "texts", max_native_items: 8192, max_device_items: 1 << 16 };

pub struct TextMatcher {
    right: Arc<GramIndex>,
    context: Arc<QueryContext>,
}

impl TextMatcher {
    /// `global_counts` gives the IDF of grams if the right rows are only a segment of the right side.
    pub fn build(
        options: &NgramMatch,
        inputs: &BuildInputs<'_>,
        global_counts: Option<&GramCounts>,
        context: &Arc<QueryContext>,
    ) -> Result<Self> {
        let right = GramIndex::build(options, inputs, global_counts, context.strategy, &context.memory)?;
        Ok(Self { right: Arc::new(right), context: Arc::clone(context) })
    }
}

impl Matcher for TextMatcher {
    fn prepare(self: Arc<Self>, left: &Rows, memory: &Memory) -> Result<Box<dyn Probe>> {
        let left = LeftTexts::encode(Arc::clone(&self.right), left, memory, &self.context.diagnostics)?;
        Ok(Box::new(TextProbe { left, context: Arc::clone(&self.context) }))
    }

    fn for_query(&self, context: &Arc<QueryContext>) -> Option<Arc<dyn Matcher>> {
        Some(Arc::new(Self { right: Arc::clone(&self.right), context: Arc::clone(context) }))
    }
}

struct TextProbe {
    left: LeftTexts,
    context: Arc<QueryContext>,
}

impl Probe for TextProbe {
    fn search(&self, rows: &[u32], request: &Request<'_>) -> Result<Vec<Vec<Hit>>> {
        self.context.dispatch(TEXTS, rows, |worker, rows| search(&self.left, &self.context, worker, rows, request))
    }

    fn values_of(&self, row: u32, values: &mut Vec<u32>) {
        values.extend(self.left.texts.written_of(row as usize));
    }

    fn added_columns(&self, outcomes: &[Outcome]) -> Result<Vec<ArrayRef>> {
        let similarities = outcomes.iter().map(|outcome| Some(similarity_of(outcome.found?.hit.score)));
        let mut columns: Vec<ArrayRef> = vec![Arc::new(similarities.collect::<Float64Array>())];
        columns.extend(rank_columns(outcomes));
        if self.left.right.options.returns_texts {
            let texts: Vec<Option<[&str; 2]>> =
                outcomes.par_iter().map(|outcome| self.left.best_texts(outcome.left, outcome.found?.hit)).collect();
            columns.extend(Side::BOTH.map(|side| {
                Arc::new(texts.iter().map(|pair| Some((*pair)?[side])).collect::<StringArray>()) as ArrayRef
            }));
        }
        Ok(columns)
    }
}
