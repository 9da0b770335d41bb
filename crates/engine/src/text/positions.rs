//! The positions of a short text's characters as bits, with which a measure handles all positions in one step.

/// A text of up to this many bytes has its positions in one word.
const MAX_BYTES: usize = u64::BITS as usize;

pub struct Positions<'a> {
    text: &'a str,
    /// The last entry takes all characters beyond ASCII, which spares a branch.
    of_ascii: [u64; 129],
    /// The number of characters.
    pub len: usize,
}

impl<'a> Positions<'a> {
    #[inline]
    pub fn fits(text: &str) -> bool {
        text.len() <= MAX_BYTES
    }

    /// The text must [fit](Self::fits).
    #[inline(always)]
    pub fn of(text: &'a str) -> Self {
        let mut own = Self { text, of_ascii: [0; _], len: 0 };
        for character in text.chars() {
            own.of_ascii[(character as usize).min(128)] |= 1 << own.len;
            own.len += 1;
        }
        own
    }

    /// Bit `i` is set if the text has this character at position `i`.
    #[inline]
    pub fn get(&self, character: char) -> u64 {
        if character.is_ascii() {
            return self.of_ascii[character as usize];
        }
        self.text.chars().rev().fold(0, |bits, own| bits << 1 | u64::from(own == character))
    }
}
