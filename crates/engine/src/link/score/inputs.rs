//! What scoring needs besides a model. It stays the same while training tries one model after another.

use std::sync::Arc;

use super::given_frequencies::GivenFrequencies;
use super::imported::Importer;
use crate::link::index::{Dictionary, RightIndex};
use crate::link::values::{Attribute, InputColumn};

pub struct ScoringInputs {
    pub columns: Vec<InputColumn>,
    /// One for each comparison, and then those that only blocking rules read.
    pub attributes: Vec<Attribute>,
    /// One for each comparison.
    pub given_frequencies: Vec<Arc<GivenFrequencies>>,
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
}
