//! The distinct parts of a text, such as its words, in a form that is quick to intersect.

use std::cmp::Ordering;

use super::contract::Value;
use crate::text::stable_hash;

pub struct TokenSet {
    /// Sorted by hash, and then by text.
    tokens: Box<[Token]>,
    /// One bit for each token, picked by its hash. Sets without a common bit have no common token.
    filter: u64,
}

/// A token stays in its text. Hashes only spare reading it: equal hashes are checked against the texts.
struct Token {
    hash: u32,
    start: u32,
    end: u32,
}

impl Token {
    fn within<'a>(&self, text: &'a str) -> &'a str {
        &text[self.start as usize..self.end as usize]
    }
}

impl TokenSet {
    /// The tokens must be slices of `text`.
    pub fn new<'a>(text: &'a str, tokens: impl Iterator<Item = &'a str>) -> Self {
        let locate = |token: &str| {
            let start = token.as_ptr().addr() - text.as_ptr().addr();
            Token { hash: stable_hash(token) as u32, start: start as u32, end: (start + token.len()) as u32 }
        };
        let mut tokens: Vec<Token> = tokens.map(locate).collect();
        tokens.sort_unstable_by_key(|token| (token.hash, token.within(text)));
        tokens.dedup_by_key(|token| token.within(text));
        Self { filter: tokens.iter().fold(0, |filter, token| filter | 1 << (token.hash % 64)), tokens: tokens.into() }
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.tokens)
    }

    /// The tokens' hashes in ascending order.
    pub fn hashes(&self) -> impl Iterator<Item = u64> {
        self.tokens.iter().map(|token| u64::from(token.hash))
    }

    /// Counts the tokens that both sets hold. `values` are the texts that the two sets were made from.
    #[inline]
    pub fn count_shared(&self, other: &Self, values: [Value<'_>; 2]) -> usize {
        if self.filter & other.filter == 0 {
            return 0;
        }
        let (mut own_position, mut other_position, mut shared) = (0, 0, 0);
        while let (Some(x), Some(y)) = (self.tokens.get(own_position), other.tokens.get(other_position)) {
            let order = x.hash.cmp(&y.hash).then_with(|| x.within(values[0].text()).cmp(y.within(values[1].text())));
            shared += usize::from(order == Ordering::Equal);
            own_position += usize::from(order != Ordering::Greater);
            other_position += usize::from(order != Ordering::Less);
        }
        shared
    }
}
