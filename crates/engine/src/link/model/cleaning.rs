//! What a comparison does to its values before it compares them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Result, invalid, list};

/// No identifier that is padded with zeros is longer.
const MAX_DIGITS: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cleaning {
    /// Without it, the columns' types decide when two values are equal.
    pub normalize: Option<Normalize>,
    /// The length of an identifier that has all its leading zeros.
    pub digits: Option<usize>,
    /// These values are placeholders, and count as missing.
    pub gaps: Vec<String>,
}

/// Saved models name these, so the meaning of each is fixed for good. docs/comparisons.md states it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Normalize {
    Ascii,
    Name,
    Identifier,
    Phone,
    Amount,
    None,
}

impl Normalize {
    /// Each by the word that SQL has for it.
    pub const WORDS: [(&str, Self); 6] = [
        ("ascii", Self::Ascii),
        ("name", Self::Name),
        ("identifier", Self::Identifier),
        ("phone", Self::Phone),
        ("amount", Self::Amount),
        ("none", Self::None),
    ];
}

impl Cleaning {
    pub fn by(normalize: Normalize) -> Self {
        Self { normalize: Some(normalize), ..Self::default() }
    }

    pub(super) fn check(&self) -> Result<()> {
        match self.digits {
            Some(_) if self.normalize != Some(Normalize::Identifier) => {
                invalid!("digits goes with normalize => 'identifier'")
            }
            Some(digits) if !(1..=MAX_DIGITS).contains(&digits) => invalid!("digits must be from 1 to {MAX_DIGITS}"),
            _ => Ok(()),
        }
    }
}

/// Writes the named arguments, each after a comma.
impl fmt::Display for Cleaning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (word, _) in Normalize::WORDS.iter().filter(|(_, own)| Some(*own) == self.normalize) {
            write!(f, ", normalize => '{word}'")?;
        }
        self.digits.iter().try_for_each(|digits| write!(f, ", digits => {digits}"))?;
        if !self.gaps.is_empty() {
            write!(f, ", gaps => [{}]", list(self.gaps.iter().map(|gap| super::sql::literal(gap))))?;
        }
        Ok(())
    }
}
