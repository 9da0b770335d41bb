//! The Jaro-Winkler similarity.

use super::contract::{IndexMethod, Measure, Operand, ROUNDING};
use crate::text::{jaro_winkler, min_shared_for_jaro_winkler};

pub struct JaroWinkler;

impl Measure for JaroWinkler {
    type Prepared = ();
    type Threshold = f64;
    type Score = f64;

    fn prepare(_text: &str) {}

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, _: &[f64]) -> f64 {
        jaro_winkler(left.text(), right.text())
    }

    fn passes(similarity: f64, min_similarity: f64) -> bool {
        similarity * ROUNDING >= min_similarity
    }

    fn index(min_similarity: f64) -> Option<IndexMethod<Self>> {
        let min_shared = move |lengths, prefix| min_shared_for_jaro_winkler(min_similarity, lengths, prefix);
        Some(IndexMethod::Characters(Box::new(min_shared)))
    }

    fn covers(looser: f64, stricter: f64) -> bool {
        looser <= stricter
    }
}
