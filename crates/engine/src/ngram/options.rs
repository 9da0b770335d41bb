//! The arguments of `NGRAM_MATCH`.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::similarity::{Aggregate, Coefficient};
use crate::text::Tokenizer;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NgramMatch {
    pub tokenizer: Tokenizer,
    pub threshold: f64,
    pub coefficient: Coefficient,
    pub idf: bool,
    pub aggregate: Aggregate,
    /// Whether to add `matched_a` and `matched_b`, which a join does not need.
    pub returns_texts: bool,
}

impl Default for NgramMatch {
    fn default() -> Self {
        Self {
            tokenizer: Tokenizer::default(),
            threshold: 0.8,
            coefficient: Coefficient::Dice,
            idf: false,
            aggregate: Aggregate::Max,
            returns_texts: true,
        }
    }
}

impl fmt::Display for NgramMatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "measure={:?}, n={}, threshold={}", self.coefficient, self.tokenizer.n, self.threshold)
    }
}
