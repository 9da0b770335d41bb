//! What scoring needs besides a model. It stays the same while training tries one model after another.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::given_frequencies::GivenFrequencies;
use super::imported::Importer;
use crate::error::Result;
use crate::link::index::{Dictionary, Frequencies, RightIndex};
use crate::link::measure::Value;
use crate::link::values::{Attribute, InputColumn};
use crate::runtime::Memory;

pub struct ScoringInputs {
    pub columns: Vec<InputColumn>,
    /// One for each comparison, and then those that only blocking rules read.
    pub attributes: Vec<Attribute>,
    /// One for each comparison.
    pub given_frequencies: Arc<[GivenFrequencies]>,
    pub right: Arc<RightIndex>,
    /// These are of the whole right side, of which `right` may be only a part.
    pub counts: Arc<Frequencies>,
    /// This is present if `right` is too large to be indexed at once. It estimates the memory that a row takes in a
    /// segment, and each segment corrects it.
    pub segment_row_bytes: Option<AtomicUsize>,
    pub importer: Importer,
}

impl ScoringInputs {
    pub fn is_in_segments(&self) -> bool {
        self.segment_row_bytes.is_some()
    }

    /// The inputs for only these right rows, which are numbered anew. Their pairs score as they do in the whole.
    pub fn part(&self, right_rows: &[u32], memory: &Memory) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            columns: self.columns.clone(),
            attributes: self.attributes.clone(),
            given_frequencies: Arc::clone(&self.given_frequencies),
            right: Arc::new(RightIndex::new(self.right.codes.take(right_rows, memory)?, &self.attributes, memory)),
            counts: Arc::clone(&self.counts),
            segment_row_bytes: None,
            importer: self.importer,
        }))
    }

    /// The dictionary that a comparison's frequencies come from.
    pub fn frequencies(&self, comparison: usize) -> &Dictionary {
        self.counts.of(comparison)
    }

    /// The share of the whole right side's values that equal this one. `code` is its code in `right`, if it has one.
    #[inline]
    pub fn share(&self, comparison: usize, value: Value<'_>, code: Option<u32>) -> f64 {
        let frequencies = self.frequencies(comparison);
        // A part numbers its values differently than the whole does, and lists differently than their elements.
        let is_whole = std::ptr::eq(frequencies, &self.right.codes.dictionaries[comparison]);
        frequencies.frequency(if is_whole { code } else { frequencies.find(value.text()) })
    }
}
