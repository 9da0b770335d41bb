//! Texts as sets of tokens, in which a rare token weighs more than a common one.

use hashbrown::HashMap;
use rayon::prelude::*;

use crate::column::{Groups, Strings};
use crate::error::Result;
use crate::runtime::{Memory, Reservation};
use crate::text::{Tokenizer, stable_hash, words};

/// Squared weights are integers in steps of one part in this many, so their sums are the same in any order.
const WEIGHT_STEPS: f64 = 16.0;
/// Texts are split this many at a time, so that a memory limit is noticed early.
const TEXTS_PER_STEP: usize = 1 << 14;

/// What a text is split into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tokens {
    Trigrams,
    Words,
}

impl Tokens {
    /// The text's distinct tokens, each as a number.
    fn of(self, text: &str) -> Vec<u64> {
        let mut tokens = Vec::new();
        match self {
            Self::Words => tokens.extend(words(text).map(stable_hash)),
            Self::Trigrams => {
                let (tokenizer, mut prepared) = (Tokenizer::default(), String::new());
                // One source writes PS-LX350 or N.V. where the other has PSLX350 or NV.
                tokenizer.prepare(&text.replace(['-', '.', '/', '\''], ""), &mut prepared);
                tokenizer.for_each_gram(&prepared, |gram| tokens.push(gram as u64));
            }
        }
        tokens.sort_unstable();
        tokens.dedup();
        tokens
    }
}

/// The tokens of the right side, numbered from the rarest on.
pub struct Vocabulary {
    pub tokens: Tokens,
    numbers: HashMap<u64, u32>,
    /// Each token's inverse document frequency, squared.
    pub squares: Vec<u32>,
    /// The same for a token that the right side lacks.
    unseen_square: u32,
    _reservation: Reservation,
}

impl Vocabulary {
    /// Each of the distinct `values` counts once, so that an entity with many rows does not make its own words common.
    pub fn count(tokens: Tokens, values: &[&str], memory: &Memory) -> Result<Self> {
        let mut counts: HashMap<u64, u32> = HashMap::new();
        for step in values.chunks(TEXTS_PER_STEP) {
            let lists: Vec<Vec<u64>> = step.par_iter().map(|text| tokens.of(text)).collect();
            lists.into_iter().flatten().for_each(|token| *counts.entry(token).or_default() += 1);
        }
        let _reservation = memory.reserve(counts.capacity() * size_of::<[u64; 3]>())?;
        let mut rarest_first: Vec<(u32, u64)> = counts.into_iter().map(|(token, count)| (count, token)).collect();
        rarest_first.sort_unstable();
        let square = |count: u32| {
            let weight = ((values.len() + 1) as f64 / f64::from(count + 1)).ln() + 1.0;
            (weight * weight * WEIGHT_STEPS).round() as u32
        };
        Ok(Self {
            tokens,
            numbers: rarest_first.iter().map(|&(_, token)| token).zip(0..).collect(),
            squares: rarest_first.iter().map(|&(count, _)| square(count)).collect(),
            unseen_square: square(0),
            _reservation,
        })
    }

    /// Returns the numbers of a text's known tokens in ascending order, and the sum of all its tokens' squares.
    fn vector(&self, text: &str) -> (Vec<u32>, u64) {
        let tokens = self.tokens.of(text);
        let mut known: Vec<u32> = tokens.iter().filter_map(|token| self.numbers.get(token).copied()).collect();
        known.sort_unstable();
        let unseen = (tokens.len() - known.len()) as u64 * u64::from(self.unseen_square);
        let square = unseen + self.sum_of_squares(&known);
        (known, square)
    }

    pub fn sum_of_squares(&self, tokens: &[u32]) -> u64 {
        tokens.iter().map(|&token| u64::from(self.squares[token as usize])).sum()
    }
}

/// One vector for each of a list of values.
pub struct TokenVectors {
    pub kind: Tokens,
    pub tokens: Groups,
    /// Each vector's length, squared.
    pub squares: Vec<u64>,
    _reservation: Reservation,
}

impl TokenVectors {
    pub fn of(texts: &Strings, vocabulary: &Vocabulary, memory: &Memory) -> Result<Self> {
        let mut reservation = memory.reserve(texts.len() * size_of::<[u64; 2]>())?;
        let (mut tokens, mut squares) = (Groups::default(), Vec::with_capacity(texts.len()));
        for start in (0..texts.len()).step_by(TEXTS_PER_STEP) {
            let step = (start..texts.len().min(start + TEXTS_PER_STEP)).into_par_iter();
            let vectors: Vec<_> = step.map(|index| vocabulary.vector(texts.get(index))).collect();
            reservation.grow(vectors.iter().map(|(known, _)| size_of_val(&known[..])).sum())?;
            for (known, square) in vectors {
                tokens.push(known);
                squares.push(square);
            }
        }
        Ok(Self { kind: vocabulary.tokens, tokens, squares, _reservation: reservation })
    }
}
