//! The similarity of given pairs, for the scalar function.

use super::measure::{Measure, overlap};
use super::texts::Texts;
use crate::column::Column;
use crate::error::Result;
use crate::text::{Gram, Tokenizer};

/// Row by row, with the operator's defaults. A column of one row is used for all.
pub fn default_similarities(columns: [&Column; 2], rows: usize) -> Result<Vec<f64>> {
    let tokenizer = Tokenizer::default();
    let sides = [Texts::read(columns[0], &tokenizer)?, Texts::read(columns[1], &tokenizer)?];
    let gram_set = |text: &str| {
        let mut grams: Vec<Gram> = Vec::new();
        tokenizer.for_each_gram(text, |gram| grams.push(gram));
        grams.sort_unstable();
        grams.dedup();
        grams
    };
    let sets: [Vec<Vec<Gram>>; 2] = sides.each_ref().map(|side| side.distinct().map(gram_set).collect());
    let similarity = |row: usize| {
        let [left, right] = [0, 1].map(|half| {
            let (side, sets) = (&sides[half], &sets[half]);
            side.sets_of(row.min(side.len() - 1)).map(move |set| &sets[set as usize])
        });
        let pairs = left.flat_map(|left| right.clone().map(move |right| (left, right)));
        pairs
            .map(|(x, y)| Measure::Dice.similarity(overlap(x, y, |_| 1), x.len() as u64, y.len() as u64))
            .fold(0.0, f64::max)
    };
    Ok((0..rows).map(similarity).collect())
}
