//! The words that two texts share, in any order.

use super::contract::{IndexMethod, Measure, Operand};
use super::token_set::TokenSet;
use crate::text::words;

pub struct SharedWords;

/// How two sets of words relate, from the closest to the farthest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum WordMatch {
    Same,
    /// One text has all words of the other.
    Contained,
    /// The texts have a word in common.
    Shared,
    Disjoint,
}

impl Measure for SharedWords {
    type Prepared = TokenSet;
    type Threshold = WordMatch;
    type Score = WordMatch;

    fn prepare(text: &str) -> TokenSet {
        TokenSet::new(text, words(text))
    }

    fn heap_bytes(words: &TokenSet) -> usize {
        words.heap_bytes()
    }

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, _: &[WordMatch]) -> WordMatch {
        let (x, y) = (left.prepared, right.prepared);
        match x.count_shared(y, [left.value, right.value]) {
            0 => WordMatch::Disjoint,
            shared if shared == x.len().max(y.len()) => WordMatch::Same,
            shared if shared == x.len().min(y.len()) => WordMatch::Contained,
            _ => WordMatch::Shared,
        }
    }

    fn passes(found: WordMatch, wanted: WordMatch) -> bool {
        found <= wanted
    }

    fn index(wanted: WordMatch) -> Option<IndexMethod<Self>> {
        // Equal sets share their smallest hash, so one signature is enough for them.
        let signatures = if wanted == WordMatch::Same { 1 } else { usize::MAX };
        Some(IndexMethod::<Self>::signatures(move |text, _, take| {
            text.prepared.hashes().take(signatures).for_each(take)
        }))
    }

    fn covers(looser: WordMatch, stricter: WordMatch) -> bool {
        looser >= stricter
    }
}
