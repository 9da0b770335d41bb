//! Grams as integers, numbered from the rarest on the right side to the commonest.

use hashbrown::HashMap;
use rayon::prelude::*;

use crate::column::Groups;
use crate::error::Result;
use crate::runtime::Cancel;
use crate::text::{Gram, Tokenizer};

/// Units of weight in an IDF of 1. Rounding moves a similarity by less than 0.0003.
const IDF_SCALE: f64 = 4096.0;
const TEXTS_PER_SHARD: usize = 8192;
const UNMATCHABLE: u32 = u32::MAX;

/// Some texts with a numbering of their grams that is their own, so that shards can be split in parallel.
pub struct Shard {
    grams: Vec<Gram>,
    /// How many texts hold each gram.
    text_counts: Vec<u32>,
    texts: Groups,
}

pub fn split_into_grams<'a>(texts: impl Iterator<Item = &'a str>, tokenizer: &Tokenizer) -> Result<Vec<Shard>> {
    let cancel = Cancel::current();
    let split = |texts: &[&str]| {
        let mut shard = Shard { grams: Vec::new(), text_counts: Vec::new(), texts: Groups::default() };
        // Each gram's number, and the last text that held it.
        let mut seen: HashMap<Gram, (u32, usize)> = HashMap::new();
        let mut numbers = Vec::new();
        for (index, text) in cancel.until_set(texts).enumerate() {
            tokenizer.for_each_gram(text, |gram| {
                let (number, last_text) = seen.entry(gram).or_insert_with(|| {
                    shard.grams.push(gram);
                    shard.text_counts.push(0);
                    (shard.grams.len() as u32 - 1, usize::MAX)
                });
                if std::mem::replace(last_text, index) != index {
                    shard.text_counts[*number as usize] += 1;
                    numbers.push(*number);
                }
            });
            shard.texts.push(numbers.drain(..));
        }
        cancel.check().map(|()| shard)
    };
    texts.collect::<Vec<_>>().par_chunks(TEXTS_PER_SHARD).map(split).collect()
}

/// The distinct texts of both sides, and how many of them hold each gram.
#[derive(Default)]
pub struct GramCounts {
    texts: usize,
    text_counts: HashMap<Gram, u32>,
}

impl GramCounts {
    pub fn add(&mut self, shards: &[Shard]) {
        for shard in shards {
            self.texts += shard.texts.len();
            shard
                .grams
                .iter()
                .zip(&shard.text_counts)
                .for_each(|(&gram, count)| *self.text_counts.entry(gram).or_default() += count);
        }
    }

    fn weight(&self, text_counts: u32) -> u32 {
        let idf = 1.0 + ((1 + self.texts) as f64 / f64::from(1 + text_counts)).ln();
        (idf * idf * IDF_SCALE).round() as u32
    }

    pub fn bytes(&self) -> usize {
        self.text_counts.allocation_size()
    }
}

pub struct Vocabulary {
    /// Each gram's number and weight. Grams of the left side alone have only a weight.
    entries: HashMap<Gram, (u32, u32)>,
    /// The weight of each gram, by its number.
    pub weights: Vec<u32>,
    pub is_weighted: bool,
}

#[derive(Default)]
pub struct GramSets {
    /// Each set's grams as ascending numbers, so the rarest comes first. Grams that the right side lacks are left out.
    pub grams: Groups,
    /// Each set's total weight, including the grams that the right side lacks.
    pub sizes: Vec<u64>,
}

impl Vocabulary {
    /// Numbers the right side's grams. With `idf`, each weighs by its IDF in those counts, and otherwise 1.
    pub fn learn(right: &[Shard], idf: Option<&GramCounts>) -> Self {
        let mut own = GramCounts::default();
        own.add(right);
        let mut grams: Vec<(u32, Gram)> =
            own.text_counts.into_iter().map(|(gram, text_counts)| (text_counts, gram)).collect();
        grams.sort_unstable();

        let all_grams = idf.into_iter().flat_map(|idf| {
            idf.text_counts.iter().map(|(&gram, &text_counts)| (gram, (UNMATCHABLE, idf.weight(text_counts))))
        });
        let mut vocabulary = Self { entries: all_grams.collect(), weights: Vec::new(), is_weighted: idf.is_some() };
        for (number, (_, gram)) in (0..).zip(grams) {
            let entry = vocabulary.entries.entry(gram).or_insert((number, 1));
            entry.0 = number;
            vocabulary.weights.push(entry.1);
        }
        vocabulary
    }

    pub fn encode(&self, shards: Vec<Shard>) -> Result<GramSets> {
        let cancel = Cancel::current();
        let encode_shard = |shard: Shard| {
            let entries: Vec<(u32, u32)> =
                shard.grams.iter().map(|gram| *self.entries.get(gram).unwrap_or(&(UNMATCHABLE, 1))).collect();
            let (mut sets, mut numbers) = (GramSets::default(), Vec::new());
            for text in cancel.until_set(shard.texts.iter()) {
                let entries = text.iter().map(|&gram| entries[gram as usize]);
                numbers.extend(entries.clone().map(|(number, _)| number).filter(|&number| number != UNMATCHABLE));
                numbers.sort_unstable();
                sets.grams.push(numbers.drain(..));
                sets.sizes.push(entries.map(|(_, weight)| u64::from(weight)).sum());
            }
            sets
        };
        let mut all = GramSets::default();
        for sets in shards.into_par_iter().map(encode_shard).collect::<Vec<_>>() {
            sets.grams.iter().for_each(|grams| all.grams.push(grams.iter().copied()));
            all.sizes.extend(sets.sizes);
        }
        cancel.check().map(|()| all)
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
