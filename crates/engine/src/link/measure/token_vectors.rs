//! Texts as sets of tokens, in which a rare token weighs more than a common one.

use hashbrown::HashMap;
use rayon::prelude::*;

use crate::column::{Groups, Strings};
use crate::error::Result;
use crate::runtime::{Cancel, Memory, Reservation};
use crate::text::{Tokenizer, stable_hash, words};

/// Squared weights are integers in steps of one part in this many, so their sums are the same in any order.
const WEIGHT_STEPS: f64 = 16.0;
/// Texts are split this many at a time, so that a memory limit is noticed early.
const TEXTS_PER_STEP: usize = 1 << 16;
const TEXTS_PER_JOB: usize = 1 << 12;

/// What a text is split into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tokens {
    Trigrams,
    Words,
}

/// Splits one text after another, in the same memory.
struct Splitter {
    kind: Tokens,
    joined: String,
    prepared: String,
}

impl Splitter {
    fn new(kind: Tokens) -> Self {
        Self { kind, joined: String::new(), prepared: String::new() }
    }

    /// Gives each token as a number, also a repeated one.
    #[inline]
    fn split(&mut self, text: &str, mut take: impl FnMut(u64)) {
        match self.kind {
            Tokens::Words => words(text).map(stable_hash).for_each(take),
            Tokens::Trigrams => {
                // One source writes PS-LX350 or N.V. where the other has PSLX350 or NV.
                self.joined.clear();
                self.joined.extend(text.split(['-', '.', '/', '\'']));
                let tokenizer = Tokenizer::default();
                tokenizer.prepare(&self.joined, &mut self.prepared);
                tokenizer.for_each_gram(&self.prepared, |gram| take(gram as u64));
            }
        }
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
    /// The number of values that were counted.
    pub values: usize,
    _reservation: Reservation,
}

impl Vocabulary {
    /// Each of the distinct `values` counts once, so that an entity with many rows does not make its own words common.
    pub fn count(tokens: Tokens, values: &[&str], memory: &Memory) -> Result<Self> {
        let (mut counts, cancel) = (HashMap::<u64, u32>::new(), Cancel::current());
        let count = |texts: &[&str]| {
            // Beside each count stands the last text that had the token.
            let (mut own, mut splitter) = (HashMap::<u64, [u32; 2]>::new(), Splitter::new(tokens));
            for (number, text) in (1..).zip(cancel.until_set(texts)) {
                splitter.split(text, |token| {
                    let [count, last] = own.entry(token).or_default();
                    *count += u32::from(std::mem::replace(last, number) != number);
                });
            }
            own
        };
        for step in values.chunks(TEXTS_PER_STEP) {
            let parts: Vec<_> = step.par_chunks(TEXTS_PER_JOB).map(count).collect();
            cancel.check()?;
            parts.into_iter().flatten().for_each(|(token, [count, _])| *counts.entry(token).or_default() += count);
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
            values: values.len(),
            _reservation,
        })
    }

    /// Returns the numbers of each text's known tokens in ascending order, and its sketch.
    fn vectors<'a>(&self, texts: impl Iterator<Item = &'a str>) -> (Groups, Vec<Sketch>) {
        let (mut splitter, mut all) = (Splitter::new(self.tokens), Groups::default());
        let (mut known, mut unseen) = (Vec::new(), Vec::new());
        let add = |text| {
            splitter.split(text, |token| match self.numbers.get(&token) {
                Some(&number) => known.push(number),
                None => unseen.push(token),
            });
            known.sort_unstable();
            known.dedup();
            unseen.sort_unstable();
            unseen.dedup();
            let square = unseen.drain(..).len() as u64 * u64::from(self.unseen_square) + self.sum_of_squares(&known);
            let mut bits = [0; _];
            known.iter().map(|&token| Sketch::place(token)).for_each(|(word, bit)| bits[word] |= 1 << bit);
            all.push(known.drain(..));
            Sketch { square, bits }
        };
        let sketches = texts.map(add).collect();
        (all, sketches)
    }

    pub fn sum_of_squares(&self, tokens: &[u32]) -> u64 {
        tokens.iter().map(|&token| u64::from(self.squares[token as usize])).sum()
    }
}

/// One vector for each of a list of values.
pub struct TokenVectors {
    pub kind: Tokens,
    pub tokens: Groups,
    pub sketches: Vec<Sketch>,
    _reservation: Reservation,
}

/// What bounds a vector's cosines, in one place in memory.
#[derive(Clone, Copy)]
pub struct Sketch {
    /// The vector's length, squared.
    pub square: u64,
    /// One bit for each of its tokens. Different tokens may share a bit.
    bits: [u64; 2],
}

impl Sketch {
    #[inline]
    fn place(token: u32) -> (usize, u32) {
        ((token / u64::BITS % 2) as usize, token % u64::BITS)
    }

    #[inline]
    pub fn may_hold(&self, token: u32) -> bool {
        let (word, bit) = Self::place(token);
        self.bits[word] >> bit & 1 == 1
    }
}

impl TokenVectors {
    pub fn of(texts: &Strings, vocabulary: &Vocabulary, memory: &Memory) -> Result<Self> {
        let mut reservation = memory.reserve(texts.len() * size_of::<(usize, Sketch)>())?;
        let (mut tokens, mut sketches) = (Groups::default(), Vec::with_capacity(texts.len()));
        let cancel = Cancel::current();
        for start in (0..texts.len()).step_by(TEXTS_PER_STEP) {
            let firsts = (start..texts.len().min(start + TEXTS_PER_STEP)).into_par_iter().step_by(TEXTS_PER_JOB);
            let job = |first| {
                vocabulary
                    .vectors(cancel.until_set(first..texts.len()).take(TEXTS_PER_JOB).map(|index| texts.get(index)))
            };
            for (own_tokens, own_sketches) in firsts.map(job).collect::<Vec<_>>() {
                cancel.check()?;
                reservation.grow(own_tokens.iter().map(size_of_val).sum())?;
                own_tokens.iter().for_each(|known| tokens.push(known.iter().copied()));
                sketches.extend(own_sketches);
            }
        }
        Ok(Self { kind: vocabulary.tokens, tokens, sketches, _reservation: reservation })
    }
}
