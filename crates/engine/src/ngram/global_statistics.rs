//! The IDF of grams, for a right side that is seen in segments.

use std::sync::Arc;

use arrow::array::RecordBatch;

use super::matcher::TextMatcher;
use super::options::NgramMatch;
use super::vocabulary::{GramCounts, split_into_grams};
use crate::column::{Rows, StringSet};
use crate::context::QueryContext;
use crate::error::Result;
use crate::operator::{BuildInputs, GlobalStatistics, Matcher};
use crate::runtime::Diagnostics;
use crate::side::Side;

pub struct GramStatistics {
    options: NgramMatch,
    /// The texts counted so far, because each distinct text counts once. They are dropped after the pass.
    seen: Option<StringSet>,
    counts: GramCounts,
}

impl GramStatistics {
    pub fn new(options: NgramMatch) -> Self {
        Self { options, seen: None, counts: GramCounts::default() }
    }
}

impl GlobalStatistics for GramStatistics {
    fn next_pass(&mut self, left: &Rows, _tables: &[RecordBatch]) -> Result<bool> {
        if !self.options.idf || self.seen.take().is_some() {
            return Ok(false);
        }
        self.seen = Some(StringSet::default());
        self.count(left, &Diagnostics::default()).map(|()| true)
    }

    fn count(&mut self, segment: &Rows, _diagnostics: &Diagnostics) -> Result<()> {
        let (tokenizer, seen) = (&self.options.tokenizer, self.seen.get_or_insert_default());
        let texts = self.options.texts(segment, Side::Right)?;
        let new = texts.distinct().filter(|text| seen.len() == seen.insert(text) as usize);
        self.counts.add(&split_into_grams(new, tokenizer)?);
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.seen.as_ref().map_or(0, StringSet::bytes) + self.counts.bytes()
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        let counts = self.options.idf.then_some(&self.counts);
        Ok(Arc::new(TextMatcher::build(&self.options, &inputs, counts, context)?))
    }
}
