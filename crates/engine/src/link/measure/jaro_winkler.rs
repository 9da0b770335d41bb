//! The Jaro-Winkler similarity.

use super::contract::{IndexMethod, Measure, Operand, ROUNDING};

pub struct JaroWinkler;

impl Measure for JaroWinkler {
    type Prepared = ();
    type Threshold = f64;
    type Score = f64;

    fn prepare(_text: &str) {}

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, _: &[f64]) -> f64 {
        strsim::jaro_winkler(left.text(), right.text())
    }

    fn passes(similarity: f64, min_similarity: f64) -> bool {
        similarity * ROUNDING >= min_similarity
    }

    fn index(_: f64) -> Option<IndexMethod<Self>> {
        None
    }
}
