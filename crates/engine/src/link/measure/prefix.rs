//! The number of characters that two texts share at their start.

use super::contract::{IndexMethod, Measure, Operand};
use crate::text::stable_hash;

pub struct Prefix;

impl Measure for Prefix {
    /// The first character, which decides most pairs.
    type Prepared = Option<char>;
    type Threshold = usize;
    type Score = usize;

    fn prepare(text: &str) -> Option<char> {
        text.chars().next()
    }

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, _: &[usize]) -> usize {
        if left.prepared == right.prepared { shared_prefix(left.text(), right.text()) } else { 0 }
    }

    fn passes(shared: usize, min_shared: usize) -> bool {
        shared >= min_shared
    }

    fn index(characters: usize) -> Option<IndexMethod<Self>> {
        Some(IndexMethod::signatures(move |value, _, take| {
            prefix_signature(value.text(), characters).into_iter().for_each(take)
        }))
    }

    fn covers(looser: usize, stricter: usize) -> bool {
        looser <= stricter
    }
}

pub fn shared_prefix(x: &str, y: &str) -> usize {
    x.chars().zip(y.chars()).take_while(|(x, y)| x == y).count()
}

/// Hashes the first characters of a text, if it has that many.
pub fn prefix_signature(text: &str, characters: usize) -> Option<u64> {
    let mut ends = text.char_indices().map(|(index, _)| index).chain([text.len()]);
    ends.nth(characters).map(|end| stable_hash(&text[..end]))
}
