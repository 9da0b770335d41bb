//! The conditions that a join can look up in an index.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::Edits;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Similarity {
    /// The least `ngram_similarity`.
    Ngram(f64),
    Distance(Distance),
}

/// These take the texts as they are written, and count characters.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Distance {
    Edits { edits: Edits, max: usize },
    JaroWinkler { min: f64 },
}

impl fmt::Display for Similarity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ngram(min) => write!(f, "ngram_similarity >= {min}"),
            Self::Distance(Distance::Edits { edits: Edits::Levenshtein, max }) => write!(f, "levenshtein <= {max}"),
            Self::Distance(Distance::Edits { edits: Edits::Damerau, max }) => write!(f, "damerau <= {max}"),
            Self::Distance(Distance::JaroWinkler { min }) => write!(f, "jaro_winkler >= {min}"),
        }
    }
}
