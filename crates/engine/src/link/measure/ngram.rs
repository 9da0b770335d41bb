//! The Dice coefficient of trigrams, as in `ngram_similarity`.

use super::contract::{IndexMethod, Measure, Operand};
use crate::ngram::{Coefficient, default_grams, dice};

pub struct Ngram;

impl Measure for Ngram {
    /// The text's trigrams in ascending order. Three characters take 63 bits.
    type Prepared = Box<[u64]>;
    type Threshold = f64;
    type Score = f64;

    fn prepare(text: &str) -> Box<[u64]> {
        default_grams(text).into_iter().map(|gram| gram as u64).collect()
    }

    fn heap_bytes(grams: &Box<[u64]>) -> usize {
        size_of_val(&**grams)
    }

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, thresholds: &[f64]) -> f64 {
        let [x, y] = [left.prepared.len() as u64, right.prepared.len() as u64];
        let at_best = Coefficient::Dice.similarity(x.min(y), x, y);
        if thresholds.iter().any(|&threshold| at_best >= threshold) { dice(left.prepared, right.prepared) } else { 0.0 }
    }

    fn passes(similarity: f64, min_similarity: f64) -> bool {
        similarity >= min_similarity
    }

    fn index(min_similarity: f64) -> Option<IndexMethod<Self>> {
        Some(IndexMethod::Sets { min_similarity, are_filters: false })
    }

    fn covers(looser: f64, stricter: f64) -> bool {
        looser <= stricter
    }
}
