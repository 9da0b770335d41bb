//! The edit distance in characters, with or without swaps of neighbours.

use super::contract::{IndexMethod, Measure, Operand};
use crate::text::{Edits, edit_distance, for_each_deletion};

/// The ways to delete characters grow with the power of the distance, so only small distances go by signatures.
const MAX_DELETIONS: usize = 2;

pub struct EditDistance<const COUNTS_SWAP_ONCE: bool>;
pub type Levenshtein = EditDistance<false>;
pub type Damerau = EditDistance<true>;

/// Enough about a text to rule most pairs out without reading it.
pub struct Sketch {
    pub characters: usize,
    /// One bit for each character that occurs. Different characters may share a bit.
    alphabet: u64,
}

impl Sketch {
    pub fn of(text: &str) -> Self {
        let alphabet = text.chars().fold(0, |alphabet, character| alphabet | 1 << (character as u32 % 64));
        Self { characters: text.chars().count(), alphabet }
    }

    /// A lower bound on the edit distance. One edit adds at most one character and removes at most one.
    #[inline]
    pub fn min_edits(&self, other: &Self) -> usize {
        let only_in = |a: &Self, b: &Self| (a.alphabet & !b.alphabet).count_ones() as usize;
        self.characters.abs_diff(other.characters).max(only_in(self, other)).max(only_in(other, self))
    }
}

impl<const COUNTS_SWAP_ONCE: bool> Measure for EditDistance<COUNTS_SWAP_ONCE> {
    type Prepared = Sketch;
    type Threshold = usize;
    /// `None` if the distance is beyond every threshold.
    type Score = Option<usize>;

    fn prepare(text: &str) -> Sketch {
        Sketch::of(text)
    }

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, thresholds: &[usize]) -> Option<usize> {
        let loosest = *thresholds.iter().max()?;
        if left.prepared.min_edits(right.prepared) > loosest {
            return None;
        }
        let edits = if COUNTS_SWAP_ONCE { Edits::Damerau } else { Edits::Levenshtein };
        edit_distance(left.text(), right.text(), loosest, edits)
    }

    fn passes(distance: Option<usize>, max_edits: usize) -> bool {
        distance.is_some_and(|distance| distance <= max_edits)
    }

    fn index(max_edits: usize) -> Option<IndexMethod<Self>> {
        Some(if max_edits <= MAX_DELETIONS {
            IndexMethod::signatures(move |value, _, take| for_each_deletion(value.text(), max_edits, take))
        } else {
            IndexMethod::Characters(Box::new(move |[left, right], _| left.max(right).saturating_sub(max_edits)))
        })
    }

    fn covers(looser: usize, stricter: usize) -> bool {
        looser >= stricter
    }
}
