//! The positions of a short text's characters as bits, with which a measure handles all positions in one step.

/// A text of up to this many ASCII characters has its positions in one word.
const MAX_BYTES: usize = u64::BITS as usize;

pub struct Positions([u64; 128]);

impl Positions {
    #[inline]
    pub fn fits(text: &str) -> bool {
        text.len() <= MAX_BYTES && text.is_ascii()
    }

    /// The text must [fit](Self::fits).
    #[inline]
    pub fn of(text: &str) -> Self {
        let mut positions = [0; 128];
        text.bytes().enumerate().for_each(|(position, byte)| positions[usize::from(byte & 127)] |= 1 << position);
        Self(positions)
    }

    /// Bit `i` is set if the text has this character at position `i`.
    #[inline]
    pub fn get(&self, byte: u8) -> u64 {
        self.0[usize::from(byte & 127)]
    }
}
