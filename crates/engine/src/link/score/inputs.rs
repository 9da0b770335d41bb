//! What scoring needs besides a model. It stays the same while training tries one model after another.

use std::sync::Arc;

use super::given_frequencies::GivenFrequencies;
use super::imported::Importer;
use crate::link::index::{Dictionary, RightIndex};
use crate::link::measure::Value;
use crate::link::values::{Attribute, InputColumn};

pub struct ScoringInputs {
    pub columns: Vec<InputColumn>,
    /// One for each comparison, and then those that only blocking rules read.
    pub attributes: Vec<Attribute>,
    /// One for each comparison.
    pub given_frequencies: Vec<GivenFrequencies>,
    pub right: Arc<RightIndex>,
    /// The counts of the whole right side, if `right` is only a segment of it. There is one for each comparison.
    pub global_counts: Option<Arc<Vec<Dictionary>>>,
    pub importer: Importer,
}

impl ScoringInputs {
    /// The dictionary that a comparison's frequencies come from.
    pub fn frequencies(&self, comparison: usize) -> &Dictionary {
        self.global_counts.as_ref().map_or(&self.right.codes.dictionaries[comparison], |counts| &counts[comparison])
    }

    /// The share of the whole right side's values that equal this one. `code` is its code in `right`, if it has one.
    #[inline]
    pub fn share(&self, comparison: usize, value: Value<'_>, code: Option<u32>) -> f64 {
        let frequencies = self.frequencies(comparison);
        // The counts of a whole right side number their values differently than the segment does.
        frequencies.frequency(if self.global_counts.is_some() { frequencies.find(value.text()) } else { code })
    }
}
