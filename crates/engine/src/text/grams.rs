//! Splitting a text into n-grams of characters.

use caseless::Caseless;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

use super::ascii::transliterate_into;

/// Up to [`MAX_N`] characters of 21 bits each.
pub type Gram = u128;
pub const MAX_N: usize = 5;
const CHARACTER_BITS: usize = 21;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Padding {
    Words,
    Ends,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Normalization {
    None,
    /// Accents, letter case and punctuation do not count.
    Plain,
    /// Nor does the alphabet.
    Ascii,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tokenizer {
    pub n: usize,
    pub padding: Padding,
    pub normalize: Normalization,
}

impl Default for Tokenizer {
    fn default() -> Self {
        Self { n: 3, padding: Padding::Words, normalize: Normalization::Plain }
    }
}

impl Tokenizer {
    /// Replaces `out` by the text that grams are taken from. It is empty if there are none.
    pub fn prepare(&self, text: &str, out: &mut String) {
        out.clear();
        if self.normalize == Normalization::None {
            if self.padding != Padding::Words || !text.trim().is_empty() {
                out.push_str(text);
            }
        } else if text.is_ascii() {
            push_words(text.chars().map(|c| c.to_ascii_lowercase()), |c| c.is_ascii_alphanumeric(), out);
        } else if self.normalize == Normalization::Ascii {
            let mut ascii = String::new();
            // A symbol would be spelled out as a word.
            let letters = text.replace(|c: char| c.general_category_group() == GeneralCategoryGroup::Symbol, " ");
            transliterate_into(&letters, &mut ascii);
            push_words(ascii.chars(), char::is_alphanumeric, out);
        } else {
            let without_accents = text.nfkd().filter(|c| !('\u{300}'..='\u{36f}').contains(c)).nfc();
            let is_kept = |c: char| {
                use GeneralCategoryGroup::{Letter, Mark, Number};
                matches!(c.general_category_group(), Letter | Mark | Number)
            };
            push_words(without_accents.default_case_fold(), is_kept, out);
        }
    }

    /// Calls `take` for every gram of a prepared text, also for repeated ones.
    #[inline(always)]
    pub fn for_each_gram(&self, text: &str, mut take: impl FnMut(Gram)) {
        match self.padding {
            _ if text.is_empty() => {}
            Padding::Words => text.split_whitespace().for_each(|word| self.slide(word, self.n - 1, 1, &mut take)),
            Padding::Ends => self.slide(text, self.n - 1, self.n - 1, &mut take),
            Padding::None => self.slide(text, 0, 0, &mut take),
        }
    }

    #[inline(always)]
    fn slide(&self, text: &str, before: usize, behind: usize, take: &mut impl FnMut(Gram)) {
        let spaces = |count| std::iter::repeat_n(' ', count);
        let mask = (1 << (CHARACTER_BITS * self.n)) - 1;
        let (mut gram, mut len): (Gram, usize) = (0, 0);
        let mut add = |character: char| {
            // Counting from 1 keeps a short text apart from one that starts with U+0000.
            gram = (gram << CHARACTER_BITS | (Gram::from(character) + 1)) & mask;
            len += 1;
            if len >= self.n {
                take(gram);
            }
        };
        spaces(before).for_each(&mut add);
        text.chars().for_each(&mut add);
        spaces(behind).for_each(&mut add);
        if len < self.n {
            take(gram);
        }
    }
}

/// Appends the runs of kept characters, with one space between them.
fn push_words(characters: impl Iterator<Item = char>, is_kept: impl Fn(char) -> bool, out: &mut String) {
    let mut after_gap = false;
    for character in characters {
        if !is_kept(character) {
            after_gap = !out.is_empty();
            continue;
        }
        if std::mem::take(&mut after_gap) {
            out.push(' ');
        }
        out.push(character);
    }
}
