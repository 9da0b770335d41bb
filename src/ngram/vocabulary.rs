//! Grams as integers, numbered from the rarest on the right side to the commonest.

use hashbrown::HashMap;
use rayon::prelude::*;

use crate::column::Groups;
use crate::text::{Gram, Tokenizer};

/// Units of weight in an IDF of 1. Rounding moves a similarity by less than 0.0003.
const IDF_SCALE: f64 = 4096.0;
const TEXTS_PER_PIECE: usize = 8192;
const UNMATCHABLE: u32 = u32::MAX;

/// Some texts over a numbering of their own, so that pieces are split in parallel.
pub struct Piece {
    grams: Vec<Gram>,
    /// The texts that hold each gram.
    holders: Vec<u32>,
    texts: Groups,
}

pub fn split_into_grams<'a>(texts: impl Iterator<Item = &'a str>, tokenizer: &Tokenizer) -> Vec<Piece> {
    let split = |texts: &[&str]| {
        let mut piece = Piece { grams: Vec::new(), holders: Vec::new(), texts: Groups::default() };
        // Each gram's number, and the last text that held it.
        let mut seen: HashMap<Gram, (u32, usize)> = HashMap::new();
        let mut numbers = Vec::new();
        for (index, text) in texts.iter().enumerate() {
            tokenizer.for_each_gram(text, |gram| {
                let (number, last_text) = seen.entry(gram).or_insert_with(|| {
                    piece.grams.push(gram);
                    piece.holders.push(0);
                    (piece.grams.len() as u32 - 1, usize::MAX)
                });
                if std::mem::replace(last_text, index) != index {
                    piece.holders[*number as usize] += 1;
                    numbers.push(*number);
                }
            });
            piece.texts.push(numbers.drain(..));
        }
        piece
    };
    texts.collect::<Vec<_>>().par_chunks(TEXTS_PER_PIECE).map(split).collect()
}

pub struct Vocabulary {
    /// Each gram's number and weight. Grams of the left side alone have only a weight.
    entries: HashMap<Gram, (u32, u32)>,
    /// By number.
    pub weights: Vec<u32>,
    pub is_weighted: bool,
}

#[derive(Default)]
pub struct GramSets {
    /// Ascending numbers, and so the rarest first. Grams that the right side lacks are left out.
    pub grams: Groups,
    /// The weight of all grams.
    pub sizes: Vec<u64>,
}

impl Vocabulary {
    /// With `left_only`, the left texts that the right side lacks, grams weigh by their IDF.
    pub fn learn(right: &[Piece], left_only: Option<&[Piece]>) -> Self {
        let mut holders: HashMap<Gram, [u32; 2]> = HashMap::new();
        let mut texts = 0;
        for (side, pieces) in [right, left_only.unwrap_or_default()].into_iter().enumerate() {
            for piece in pieces {
                texts += piece.texts.len();
                piece
                    .grams
                    .iter()
                    .zip(&piece.holders)
                    .for_each(|(&gram, count)| holders.entry(gram).or_default()[side] += count);
            }
        }
        let mut holders: Vec<(Gram, [u32; 2])> = holders.into_iter().collect();
        holders.sort_unstable_by_key(|&(gram, [on_the_right, _])| (on_the_right, gram));

        let mut vocabulary = Self {
            entries: HashMap::with_capacity(holders.len()),
            weights: Vec::new(),
            is_weighted: left_only.is_some(),
        };
        for (gram, [on_the_right, on_the_left]) in holders {
            let idf = 1.0 + ((1 + texts) as f64 / f64::from(1 + on_the_right + on_the_left)).ln();
            let weight = if vocabulary.is_weighted { (idf * idf * IDF_SCALE).round() as u32 } else { 1 };
            let number = if on_the_right == 0 { UNMATCHABLE } else { vocabulary.weights.len() as u32 };
            vocabulary.weights.extend((on_the_right > 0).then_some(weight));
            vocabulary.entries.insert(gram, (number, weight));
        }
        vocabulary
    }

    pub fn encode(&self, pieces: Vec<Piece>) -> GramSets {
        let encode_piece = |piece: Piece| {
            let entries: Vec<(u32, u32)> =
                piece.grams.iter().map(|gram| *self.entries.get(gram).unwrap_or(&(UNMATCHABLE, 1))).collect();
            let (mut sets, mut numbers) = (GramSets::default(), Vec::new());
            for text in piece.texts.iter() {
                let entries = text.iter().map(|&gram| entries[gram as usize]);
                numbers.extend(entries.clone().map(|(number, _)| number).filter(|&number| number != UNMATCHABLE));
                numbers.sort_unstable();
                sets.grams.push(numbers.drain(..));
                sets.sizes.push(entries.map(|(_, weight)| u64::from(weight)).sum());
            }
            sets
        };
        let mut all = GramSets::default();
        for sets in pieces.into_par_iter().map(encode_piece).collect::<Vec<_>>() {
            sets.grams.iter().for_each(|grams| all.grams.push(grams.iter().copied()));
            all.sizes.extend(sets.sizes);
        }
        all
    }

    pub fn bytes(&self) -> usize {
        self.entries.allocation_size() + size_of_val(&self.weights[..])
    }
}

impl GramSets {
    pub fn bytes(&self) -> usize {
        self.grams.bytes() + size_of_val(&self.sizes[..])
    }
}
