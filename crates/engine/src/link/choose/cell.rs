//! A value in a form that can be held against any other, before it is known what its column holds.

use rayon::prelude::*;

use crate::column::Column;
use crate::text::any_date::{self, ColumnVotes, Form};
use crate::text::date::DayOrder;
use crate::text::{Edits, canonical_amount, edit_distance, names, stable_hash, words};

/// The start of a longer text says enough about it.
const MAX_CHARACTERS: usize = 200;
/// Long numbers go by their last digits, because a telephone number may have a country's code before them.
const LAST_DIGITS: usize = 8;
/// One edit turns many shorter words into others.
const MIN_BYTES_FOR_TYPO: usize = 5;

#[derive(Clone, Default)]
pub struct Cell {
    /// The value without case, accents and punctuation. It is empty for a gap.
    pub key: String,
    /// The hashes of its distinct words, or of the parts of its date, in ascending order.
    pub words: Vec<u64>,
    /// The canonical date that it could be.
    date: Option<(String, Form)>,
}

impl Cell {
    /// Returns one cell for each of the column's distinct values, in their order there.
    pub fn of_values(column: &Column) -> Vec<Self> {
        let order = ColumnVotes::of(column.counted()).any.order().unwrap_or(DayOrder::DayFirst);
        let values = column.values();
        (0..values.len()).into_par_iter().map(|index| Self::of(values.get(index).trim(), order)).collect()
    }

    /// Returns one cell for each row. A list counts as a gap.
    pub fn of_rows(column: &Column, rows: usize) -> Vec<Self> {
        if column.is_list() {
            return vec![Self::default(); rows];
        }
        let cells = Self::of_values(column);
        column.entries().map(|entry| cells[entry as usize].clone()).collect()
    }

    fn of(text: &str, order: DayOrder) -> Self {
        let text = text.char_indices().nth(MAX_CHARACTERS).map_or(text, |(end, _)| &text[..end]);
        let date = any_date::form(text).and_then(|form| Some((any_date::canonical(text, order)?, form)));
        let mut spelled = String::new();
        match (&date, canonical_amount(text)) {
            (Some((date, Form::Date)), _) => spelled.clone_from(date),
            (_, Some(number)) => spelled = number,
            _ => names::spell_into(text, &mut spelled),
        }
        let mut hashes: Vec<u64> = words(&spelled).map(|word| stable_hash(word.trim_start_matches('0'))).collect();
        hashes.sort_unstable();
        hashes.dedup();
        let mut key: String = words(&spelled).collect();
        if key.bytes().all(|byte| byte.is_ascii_digit()) {
            key.drain(..key.len().saturating_sub(LAST_DIGITS));
        }
        Self { key, words: hashes, date }
    }

    /// Its year, if it is a date or a year.
    pub fn year(&self) -> Option<i32> {
        let (date, _) = self.date.as_ref().filter(|(date, form)| *form == Form::Date || *date == self.key)?;
        date.get(..4)?.parse().ok()
    }

    /// Whether two cells say much the same. Returns `None` if either is a gap.
    pub fn agrees(&self, other: &Self) -> Option<bool> {
        if self.key.is_empty() || other.key.is_empty() {
            return None;
        }
        if let (Some((x, x_form)), Some((y, y_form))) = (&self.date, &other.date)
            && [x_form, y_form].contains(&&Form::Date)
        {
            // A year of two digits may have been given the wrong century.
            let [x, y] = [x, y].map(|date| date.get(2..).unwrap_or(date));
            return Some(x.starts_with(y) || y.starts_with(x));
        }
        let are_words = [self, other].iter().all(|cell| cell.key.contains(char::is_alphabetic));
        let shared = || self.words.iter().filter(|word| other.words.contains(word)).count();
        let is_typo = || {
            self.key.len().min(other.key.len()) >= MIN_BYTES_FOR_TYPO
                && edit_distance(&self.key, &other.key, 1, Edits::Damerau).is_some()
        };
        Some(
            self.key == other.key || (are_words && (4 * shared() >= self.words.len() + other.words.len() || is_typo())),
        )
    }
}
