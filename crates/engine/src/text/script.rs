//! The scripts that are compared in a way of their own.

use super::cjk::is_cjk;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Script {
    /// Also Greek, Cyrillic and any other that can be transliterated letter by letter.
    Alphabet,
    Cjk,
    /// Arabic or Hebrew, which write few vowels.
    Abjad,
}

impl Script {
    pub const ALL: [Self; 3] = [Self::Alphabet, Self::Cjk, Self::Abjad];

    /// Returns `None` for a text without letters.
    pub fn of(text: &str) -> Option<Self> {
        let is_abjad =
            |own: char| matches!(own, '\u{5d0}'..='\u{77f}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}');
        let mut letters = text.chars().filter(|own| own.is_alphabetic()).peekable();
        letters.peek()?;
        let special = letters.find_map(|own| is_cjk(own).then_some(Self::Cjk).or(is_abjad(own).then_some(Self::Abjad)));
        Some(special.unwrap_or(Self::Alphabet))
    }
}
