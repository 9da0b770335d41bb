//! The similarity of given pairs, for the scalar function and for linkage.

use super::similarity::{Coefficient, overlap};
use super::texts::Texts;
use crate::column::Column;
use crate::error::Result;
use crate::runtime::Cancel;
use crate::side::Side;
use crate::text::{Gram, Tokenizer};

/// Computes the similarity of the two columns row by row, with the operator's defaults. A column of one row
/// stands for a constant.
pub fn default_similarities(columns: [&Column; 2], rows: usize) -> Result<Vec<f64>> {
    let (tokenizer, cancel) = (Tokenizer::default(), Cancel::current());
    let read = |column: &Column| Texts::read(column, |text, out| tokenizer.prepare(text, out));
    let sides = [read(columns[0])?, read(columns[1])?];
    let sets: [Vec<Vec<Gram>>; 2] =
        sides.each_ref().map(|side| cancel.until_set(side.distinct()).map(|text| gram_set(&tokenizer, text)).collect());
    cancel.check()?;
    let similarity = |row: usize| {
        let [left, right] = Side::BOTH.map(|side| {
            let (texts, sets) = (&sides[side], &sets[side]);
            texts.sets_of(row.min(texts.len() - 1)).map(move |set| &sets[set as usize])
        });
        let pairs = left.flat_map(|left| right.clone().map(move |right| (left, right)));
        let best = cancel.until_set(pairs).map(|(x, y)| dice(x, y)).fold(0.0, f64::max);
        cancel.check().map(|()| best)
    };
    (0..rows).map(similarity).collect()
}

fn gram_set(tokenizer: &Tokenizer, prepared: &str) -> Vec<Gram> {
    let mut grams = Vec::new();
    tokenizer.for_each_gram(prepared, |gram| grams.push(gram));
    grams.sort_unstable();
    grams.dedup();
    grams
}

/// A text's grams with the operator's defaults, ascending.
pub fn default_grams(text: &str) -> Vec<Gram> {
    let (tokenizer, mut prepared) = (Tokenizer::default(), String::new());
    tokenizer.prepare(text, &mut prepared);
    gram_set(&tokenizer, &prepared)
}

/// The Dice coefficient of two ascending sets.
pub fn dice<T: Ord + Copy>(x: &[T], y: &[T]) -> f64 {
    if x.is_empty() { 0.0 } else { Coefficient::Dice.similarity(overlap(x, y, |_| 1), x.len() as u64, y.len() as u64) }
}
