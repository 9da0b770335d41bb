//! The Dice coefficient of the bits of two Bloom filters.

use std::sync::Arc;

use super::contract::{IndexMethod, Measure, Operand};
use super::lists::elements;
use super::prepared::ValueList;
use crate::error::Result;
use crate::ngram::Coefficient;
use crate::text::{FilterProfile, filter_words, shared_bits};

pub struct Bloom;

impl Measure for Bloom {
    /// The filter's words, and the number of its bits that are set.
    type Prepared = (Box<[u32]>, u64);
    type Threshold = f64;
    type Score = f64;

    fn prepare(text: &str) -> Self::Prepared {
        let words = filter_words(text);
        let ones = shared_bits(&words, &words);
        (words.into(), ones)
    }

    fn heap_bytes((words, _): &Self::Prepared) -> usize {
        size_of_val(&**words)
    }

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, _: &[f64]) -> f64 {
        let ((x, x_ones), (y, y_ones)) = (left.prepared, right.prepared);
        Coefficient::Dice.similarity(shared_bits(x, y), *x_ones, *y_ones)
    }

    fn passes(similarity: f64, min_similarity: f64) -> bool {
        similarity >= min_similarity
    }

    fn index(min_similarity: f64) -> Option<IndexMethod<Self>> {
        Some(IndexMethod::Sets { min_similarity, are_filters: true })
    }

    fn covers(looser: f64, stricter: f64) -> bool {
        looser <= stricter
    }
}

impl ValueList<'_> {
    /// Fails unless the values are filters of one length, or lists of such.
    pub fn filter_profile(self, column: &str) -> Result<Arc<FilterProfile>> {
        self.cache.get_or_build(|_| true, || FilterProfile::of(self.texts.iter().flat_map(elements), column))
    }
}
