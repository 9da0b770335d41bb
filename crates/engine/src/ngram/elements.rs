//! What the sets consist of: the grams of texts, or the bits of Bloom filters.
//!
//! A set of grams is stored as their ascending numbers. A filter has so many elements that it is stored as its words.

use rayon::prelude::*;

use super::similarity::overlap;
use super::texts::Texts;
use super::vocabulary::{GramSets, Vocabulary, split_into_grams};
use crate::error::Result;
use crate::text::{FilterProfile, Tokenizer, filter_words, for_each_bit, shared_bits};

/// The commonest grams have a bit row each. The rest share rows, which can only overcount. Together
/// they take 128 KiB, so a tile stays in the L2 cache.
const OWN_ROWS: usize = 1536;
const SHARED_ROWS: usize = 511;
/// What messages call the column.
pub const FILTERS_COLUMN: &str = "the column of on";

pub enum Elements {
    Grams(Vocabulary),
    Bits {
        profile: FilterProfile,
        /// The positions of the bits, from the rarest on the right side to the commonest.
        rarest_first: Vec<u32>,
    },
}

impl Elements {
    pub fn bits_of(right: &Texts) -> Result<Self> {
        let profile = FilterProfile::of(right.distinct(), FILTERS_COLUMN)?;
        let mut rarest_first = Vec::from_iter(0..profile.ones.len() as u32);
        rarest_first.sort_by_key(|&bit| profile.ones[bit as usize]);
        Ok(Self::Bits { profile, rarest_first })
    }

    pub fn encode(&self, texts: &Texts, tokenizer: &Tokenizer) -> Result<GramSets> {
        let len = match self {
            Self::Grams(vocabulary) => return vocabulary.encode(split_into_grams(texts.distinct(), tokenizer)?),
            Self::Bits { rarest_first, .. } => rarest_first.len().div_ceil(32),
        };
        let mut sets = GramSets::default();
        for mut words in Vec::from_iter(texts.distinct()).into_par_iter().map(filter_words).collect::<Vec<_>>() {
            sets.sizes.push(shared_bits(&words, &words));
            words.resize(len, 0);
            sets.grams.push(words);
        }
        Ok(sets)
    }

    pub fn overlap(&self, left: &[u32], right: &[u32]) -> u64 {
        match self {
            Self::Grams(vocabulary) => overlap(left, right, |position| vocabulary.weights[left[position] as usize]),
            Self::Bits { .. } => shared_bits(left, right),
        }
    }

    /// The number of a tile's bit rows. The first is all ones, and the others belong to elements.
    pub fn bit_rows(&self) -> usize {
        1 + match self {
            Self::Grams(vocabulary) => vocabulary.weights.len().min(OWN_ROWS + SHARED_ROWS),
            Self::Bits { rarest_first, .. } => rarest_first.len(),
        }
    }

    /// Calls `take` with the bit row of each element of a set.
    #[inline]
    pub fn for_each_row(&self, set: &[u32], mut take: impl FnMut(usize)) {
        match self {
            Self::Grams(vocabulary) => set.iter().for_each(|&gram| take(row_of_gram(gram, vocabulary) as usize)),
            Self::Bits { .. } => for_each_bit(set, |bit| take(1 + bit)),
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Grams(vocabulary) => vocabulary.bytes(),
            Self::Bits { rarest_first, .. } => 2 * size_of_val(&rarest_first[..]),
        }
    }
}

pub fn row_of_gram(gram: u32, vocabulary: &Vocabulary) -> u32 {
    let from_commonest = vocabulary.weights.len() - 1 - gram as usize;
    1 + from_commonest.checked_sub(OWN_ROWS).map_or(from_commonest, |rare| OWN_ROWS + rare % SHARED_ROWS) as u32
}

/// Appends the bit rows of a filter's bits, in this order of the bits.
pub fn push_rows_of_bits(words: &[u32], order: &[u32], rows: &mut Vec<u32>) {
    let mut next = rows.len();
    rows.resize(next + order.len(), 0);
    // Without a branch, which could not be predicted.
    for &bit in order {
        rows[next] = 1 + bit;
        next += (words[bit as usize / 32] >> (bit % 32) & 1) as usize;
    }
    rows.truncate(next);
}
