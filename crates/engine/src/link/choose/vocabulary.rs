//! What whole columns show where the sure pairs cannot be trusted.

use hashbrown::HashMap;

use super::cell::Cell;
use super::evidence::{Evidence, MIN_PAIRS};
use super::profile::CLEAR_MAJORITY;
use crate::link::values::{Expression, Pairing};
use crate::side::Side;
use crate::text::stable_hash;

/// Rows that agree in every paired column must be this many times as common across the inputs as within one.
const MIN_SURPLUS: f64 = 3.0;
/// This many rows of a sample show a column's common words.
const READ_ROWS: usize = 10_000;
/// Two columns draw on the same words from this cosine on.
const MIN_LIKENESS: f64 = 0.6;
/// Unrelated columns of small numbers or codes have more in common, so they need this.
const MIN_LIKENESS_OF_CODES: f64 = 0.9;
/// Birth dates spread over at least this many years. Those of events mostly lie within a study's few.
const MIN_BIRTH_YEARS: f64 = 20.0;
/// A column is nearly unique if its distinct values are this share of all.
const MIN_UNIQUE_SHARE: f64 = 0.7;

/// How many rows have each of some hashes.
#[derive(Default)]
struct Counts(HashMap<u64, u64>);

impl Counts {
    fn of(hashes: impl Iterator<Item = u64>) -> Self {
        let mut counts = Self::default();
        hashes.for_each(|hash| *counts.0.entry(hash).or_default() += 1);
        counts
    }

    fn total(&self) -> f64 {
        self.0.values().sum::<u64>() as f64
    }

    fn equal_pairs(&self, other: &Self) -> f64 {
        self.0.iter().map(|(hash, count)| count * other.0.get(hash).unwrap_or(&0)).sum::<u64>() as f64
    }

    /// The chance that one draw from each is equal.
    fn chance_across(&self, other: &Self) -> f64 {
        self.equal_pairs(other) / (self.total() * other.total()).max(1.0)
    }

    /// The chance that two different draws are equal.
    fn chance_within(&self) -> f64 {
        (self.equal_pairs(self) - self.total()) / (self.total() * (self.total() - 1.0)).max(1.0)
    }
}

/// Whether rows agree in all these pairings far more often than they would if the inputs shared no entity.
pub fn are_convincing<'a>(pairings: impl Iterator<Item = &'a Pairing> + Clone, evidence: &Evidence) -> bool {
    let samples = &evidence.samples;
    let [left, right] = Side::BOTH.map(|side| {
        let mut hashes = vec![0u64; samples[side].len];
        for pairing in pairings.clone() {
            let cells = Cell::of_rows(&pairing.expressions[side].evaluate(&samples[side]), evidence.bridge);
            hashes.iter_mut().zip(cells).for_each(|(hash, cell)| *hash = hash.rotate_left(7) ^ stable_hash(&cell.key));
        }
        Counts::of(hashes.into_iter())
    });
    left.equal_pairs(&right) >= MIN_PAIRS as f64
        && left.chance_across(&right) >= MIN_SURPLUS * left.chance_within().min(right.chance_within())
}

/// The words of a column, with their frequencies. A date counts as its year.
pub struct Vocabulary {
    words: Counts,
    /// The share of the rows that have a value. The other shares are among those.
    filled_share: f64,
    pub distinct_share: f64,
    date_share: f64,
    word_share: f64,
    several_words_share: f64,
    initial_share: f64,
}

impl Vocabulary {
    pub fn of(expression: &Expression, side: Side, evidence: &Evidence) -> Self {
        let sample = &evidence.samples[side];
        let column = expression.evaluate(sample).take(&Vec::from_iter(0..sample.len.min(READ_ROWS) as u32));
        let of_rows = Cell::of_rows(&column, evidence.bridge);
        let cells: Vec<&Cell> = of_rows.iter().flat_map(Cell::elements).collect();
        let share = |count: usize| count as f64 / cells.len().max(1) as f64;
        let words =
            |cell: &&Cell| cell.year().map_or_else(|| cell.words.clone(), |year| vec![stable_hash(&year.to_string())]);
        Self {
            words: Counts::of(cells.iter().flat_map(words)),
            filled_share: of_rows.iter().filter(|cell| !cell.key.is_empty()).count() as f64 / of_rows.len() as f64,
            several_words_share: share(cells.iter().filter(|cell| cell.words.len() > 1).count()),
            initial_share: share(cells.iter().filter(|cell| cell.is_initial()).count()),
            distinct_share: share(Counts::of(cells.iter().map(|cell| stable_hash(&cell.key))).0.len()),
            date_share: share(cells.iter().filter_map(|cell| cell.year()).count()),
            word_share: share(cells.iter().filter(|cell| cell.key.chars().all(char::is_alphabetic)).count()),
        }
    }

    /// The number of equally common words that would agree as often.
    pub fn spread(&self) -> f64 {
        1.0 / self.words.chance_within()
    }

    pub fn is_of_dates(&self) -> bool {
        self.date_share >= CLEAR_MAJORITY
    }

    pub fn is_of_full_names(&self) -> bool {
        self.word_share >= CLEAR_MAJORITY && self.several_words_share > 0.5
    }

    pub fn is_of_initials(&self) -> bool {
        self.initial_share >= CLEAR_MAJORITY
    }

    pub fn is_of_name_parts(&self) -> bool {
        self.word_share >= CLEAR_MAJORITY && self.several_words_share <= 0.5
    }

    pub fn may_be_birth_dates(&self) -> bool {
        self.is_of_dates() && self.spread() >= MIN_BIRTH_YEARS
    }

    /// Dates never count as unique, because two events may well fall on one day.
    pub fn is_nearly_unique(&self) -> bool {
        self.distinct_share >= MIN_UNIQUE_SHARE && !self.is_of_dates()
    }

    /// The cosine is lowered where one column is much fuller, so that a first forename does not go with a third.
    pub fn likeness(&self, other: &Self) -> Option<f64> {
        Some(
            self.cosine(other)? * self.filled_share.min(other.filled_share) / self.filled_share.max(other.filled_share),
        )
    }

    /// The cosine of the frequencies, if it is high. It is about 1 for two samples of one vocabulary, however small.
    pub fn cosine(&self, other: &Self) -> Option<f64> {
        let both = [self, other];
        let needed = if both.iter().any(|own| own.is_of_dates()) {
            both.iter().all(|own| own.may_be_birth_dates()).then_some(MIN_LIKENESS)?
        } else if both.iter().all(|own| own.word_share >= CLEAR_MAJORITY || own.is_nearly_unique()) {
            MIN_LIKENESS
        } else {
            MIN_LIKENESS_OF_CODES
        };
        let norm = (self.words.chance_within() * other.words.chance_within()).sqrt();
        let cosine = if norm > 0.0 { self.words.chance_across(&other.words) / norm } else { 0.0 };
        (cosine >= needed).then_some(cosine.min(1.0))
    }
}
