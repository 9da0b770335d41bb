//! The arguments of `NGRAM_MATCH`.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::similarity::{Aggregate, Coefficient};
use super::texts::Texts;
use crate::column::Rows;
use crate::error::Result;
use crate::side::Side;
use crate::text::{FilterForm, Tokenizer};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NgramMatch {
    pub tokenizer: Tokenizer,
    /// If the values are Bloom filters, this says how each side writes them, and the tokenizer has no use.
    pub filters: Option<[FilterForm; 2]>,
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
            filters: None,
            threshold: 0.8,
            coefficient: Coefficient::Dice,
            idf: false,
            aggregate: Aggregate::Max,
            returns_texts: true,
        }
    }
}

impl NgramMatch {
    pub(super) fn texts(&self, rows: &Rows, side: Side) -> Result<Texts> {
        Texts::read(&rows.columns[0], |text, out| match self.filters {
            Some(forms) => forms[side].spell(text, out),
            None => self.tokenizer.prepare(text, out),
        })
    }
}

impl fmt::Display for NgramMatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let elements = if self.filters.is_some() { "encoded".to_owned() } else { format!("n={}", self.tokenizer.n) };
        write!(f, "measure={:?}, {elements}, threshold={}", self.coefficient, self.threshold)
    }
}
