//! What a comparison does to its values before it compares them.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::sql::literal;
use crate::column::Column;
use crate::error::{Result, invalid, list};
use crate::text::words;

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
    /// A text is cut into a list here.
    pub split: Option<String>,
    /// The first word of each pair is replaced by the second.
    pub short_forms: Vec<[String; 2]>,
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
    Cjk,
    Pinyin,
    Consonants,
    /// SQL has no word for this, as it goes with `bloom` alone.
    Filter,
}

impl Normalize {
    /// Each by the word that SQL has for it.
    pub const WORDS: [(&str, Self); 9] = [
        ("ascii", Self::Ascii),
        ("name", Self::Name),
        ("identifier", Self::Identifier),
        ("phone", Self::Phone),
        ("amount", Self::Amount),
        ("none", Self::None),
        ("cjk", Self::Cjk),
        ("pinyin", Self::Pinyin),
        ("consonants", Self::Consonants),
    ];
}

impl Cleaning {
    pub fn by(normalize: Normalize) -> Self {
        Self { normalize: Some(normalize), ..Self::default() }
    }

    pub fn split<'a>(&self, column: &'a Column) -> Cow<'a, Column> {
        self.split.as_ref().map_or(Cow::Borrowed(column), |separator| Cow::Owned(column.split(separator)))
    }

    pub(super) fn is_in_format_2(&self) -> bool {
        use Normalize::{Cjk, Consonants, Filter, Pinyin};
        !matches!(self.normalize, Some(Cjk | Pinyin | Consonants | Filter))
            && self.split.is_none()
            && self.short_forms.is_empty()
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.split.as_deref() == Some("") {
            invalid!("split needs the text that stands between the elements, such as ';'");
        }
        if let Some([long, _]) = self.short_forms.iter().find(|[long, _]| words(long).next() != Some(long)) {
            invalid!("short_forms replaces single words, and {} is none", literal(long));
        }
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
            write!(f, ", gaps => [{}]", list(self.gaps.iter().map(|gap| literal(gap))))?;
        }
        self.split.iter().try_for_each(|separator| write!(f, ", split => {}", literal(separator)))?;
        if !self.short_forms.is_empty() {
            let pairs = self.short_forms.iter().map(|[long, short]| format!("{} = {}", literal(long), literal(short)));
            write!(f, ", short_forms => [{}]", list(pairs))?;
        }
        Ok(())
    }
}
