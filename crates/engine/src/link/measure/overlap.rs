//! The number of distinct elements that two lists share.

use super::contract::{IndexMethod, Measure, Operand};
use super::token_set::TokenSet;

/// Stands between the elements of a value that is made of several, such as a list or a point.
pub const SEPARATOR: char = '\u{1f}';

pub struct Overlap;

impl Measure for Overlap {
    type Prepared = TokenSet;
    type Threshold = usize;
    type Score = usize;

    fn prepare(text: &str) -> TokenSet {
        TokenSet::new(text, text.split(SEPARATOR))
    }

    fn heap_bytes(elements: &TokenSet) -> usize {
        elements.heap_bytes()
    }

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, _: &[usize]) -> usize {
        left.prepared.count_shared(right.prepared, [left.value, right.value])
    }

    fn passes(shared: usize, min_shared: usize) -> bool {
        shared >= min_shared
    }

    fn index(_: usize) -> Option<IndexMethod<Self>> {
        Some(IndexMethod::<Self>::signatures(|list, _, take| list.prepared.hashes().for_each(take)))
    }

    fn covers(looser: usize, stricter: usize) -> bool {
        looser <= stricter
    }
}
