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

/// The distinct texts of both sides, and how many of them hold each gram.
#[derive(Default)]
pub struct GramCounts {
    texts: usize,
    holders: HashMap<Gram, u32>,
}

impl GramCounts {
    pub fn add(&mut self, pieces: &[Piece]) {
        for piece in pieces {
            self.texts += piece.texts.len();
            piece
                .grams
                .iter()
                .zip(&piece.holders)
                .for_each(|(&gram, count)| *self.holders.entry(gram).or_default() += count);
        }
    }

    fn weight(&self, holders: u32) -> u32 {
        let idf = 1.0 + ((1 + self.texts) as f64 / f64::from(1 + holders)).ln();
        (idf * idf * IDF_SCALE).round() as u32
    }

    pub fn bytes(&self) -> usize {
        self.holders.allocation_size()
    }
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
    /// With `idf`, grams weigh by their IDF there.
    pub fn learn(right: &[Piece], idf: Option<&GramCounts>) -> Self {
        let mut own = GramCounts::default();
        own.add(right);
        let mut grams: Vec<(u32, Gram)> = own.holders.into_iter().map(|(gram, holders)| (holders, gram)).collect();
        grams.sort_unstable();

        let all_grams = idf
            .into_iter()
            .flat_map(|idf| idf.holders.iter().map(|(&gram, &holders)| (gram, (UNMATCHABLE, idf.weight(holders)))));
        let mut vocabulary = Self { entries: all_grams.collect(), weights: Vec::new(), is_weighted: idf.is_some() };
        for (number, (_, gram)) in (0..).zip(grams) {
            let entry = vocabulary.entries.entry(gram).or_insert((number, 1));
            entry.0 = number;
            vocabulary.weights.push(entry.1);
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
