//! The IDF of grams, for a right side that is seen in pieces.

use std::sync::Arc;

use super::matching::NgramMatch;
use super::texts::Texts;
use super::vocabulary::{GramCounts, split_into_grams};
use crate::column::{Rows, StringSet};
use crate::error::Result;
use crate::findings::Findings;
use crate::operator::{Census, Inputs, Matcher};
use crate::run::Run;

pub struct GramCensus {
    options: NgramMatch,
    /// Present during the pass, because each distinct text counts once.
    seen: Option<StringSet>,
    counts: GramCounts,
}

impl GramCensus {
    pub fn new(options: NgramMatch) -> Self {
        Self { options, seen: None, counts: GramCounts::default() }
    }
}

impl Census for GramCensus {
    fn next_pass(&mut self, left: &Rows) -> Result<bool> {
        if !self.options.idf || self.seen.take().is_some() {
            return Ok(false);
        }
        self.seen = Some(StringSet::default());
        self.count(left, &Findings::default()).map(|()| true)
    }

    fn count(&mut self, piece: &Rows, _findings: &Findings) -> Result<()> {
        let (tokenizer, seen) = (&self.options.tokenizer, self.seen.get_or_insert_default());
        let texts = Texts::read(&piece.columns[0], tokenizer)?;
        let new = texts.distinct().filter(|text| seen.len() == seen.insert(text) as usize);
        self.counts.add(&split_into_grams(new, tokenizer));
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.seen.as_ref().map_or(0, StringSet::bytes) + self.counts.bytes()
    }

    fn build(&self, inputs: Inputs<'_>, run: &Arc<Run>) -> Result<Arc<dyn Matcher>> {
        self.options.build_with(inputs, self.options.idf.then_some(&self.counts), run)
    }
}
