//! A value in a form that can be held against any other, before it is known what its column holds.

use rayon::prelude::*;

use crate::column::Column;
use crate::link::model::Normalize;
use crate::link::values::Domain;
use crate::text::any_date::{self, ColumnVotes, Form};
use crate::text::date::{DayOrder, day_number};
use crate::text::{Edits, canonical_amount, cjk, edit_distance, is_email, names, stable_hash, western_digits, words};

/// The start of a longer text says enough about it, and so does that of a longer list.
const MAX_CHARACTERS: usize = 200;
const MAX_ELEMENTS: usize = 12;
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
    /// Two e-mail addresses share many words without being the same.
    is_email: bool,
    /// The elements of a list after its first.
    further: Vec<Cell>,
}

impl Cell {
    /// Returns one cell for each of the column's distinct values, in their order there. `bridge` is how words are
    /// spelled if the two sides differ in their script.
    pub fn of_values(column: &Column, bridge: Option<Normalize>) -> Vec<Self> {
        let order = ColumnVotes::of(column.counted()).any.order().unwrap_or(DayOrder::DayFirst);
        let values = column.values();
        (0..values.len()).into_par_iter().map(|index| Self::of(values.get(index).trim(), order, bridge)).collect()
    }

    pub fn of_rows(column: &Column, bridge: Option<Normalize>) -> Vec<Self> {
        let cells = Self::of_values(column, bridge);
        let of_row = |values: &[u32]| {
            let all = values.iter().map(|&value| &cells[value as usize]).filter(|cell| !cell.key.is_empty());
            let mut elements = all.take(MAX_ELEMENTS).cloned();
            elements.next().map_or_else(Self::default, |first| Self { further: elements.collect(), ..first })
        };
        column.lists().iter().map(of_row).collect()
    }

    fn of(text: &str, order: DayOrder, bridge: Option<Normalize>) -> Self {
        let text = &*western_digits(text.char_indices().nth(MAX_CHARACTERS).map_or(text, |(end, _)| &text[..end]));
        let date = any_date::form(text).and_then(|form| Some((any_date::canonical(text, order)?, form)));
        let (mut spelled, mut hashes) = (String::new(), Vec::new());
        match (&date, canonical_amount(text), bridge) {
            (Some((date, Form::Date)), ..) => spelled.clone_from(date),
            (_, Some(number), _) => spelled = number,
            (_, _, Some(by)) => Domain::Normalized { by, digits: 0 }.spell(text, &mut spelled),
            _ if text.contains(cjk::is_cjk) => {
                // These scripts have no spaces, so every two neighbouring characters count as a word.
                spelled = cjk::spelled(text);
                let starts: Vec<usize> =
                    spelled.char_indices().map(|(start, _)| start).chain([spelled.len()]).collect();
                hashes.extend(starts.windows(3).map(|three| stable_hash(&spelled[three[0]..three[2]])));
            }
            _ => names::spell_into(text, &mut spelled),
        }
        hashes.extend(words(&spelled).map(|word| stable_hash(word.trim_start_matches('0'))));
        hashes.sort_unstable();
        hashes.dedup();
        let mut key: String = words(&spelled).collect();
        if key.bytes().all(|byte| byte.is_ascii_digit()) {
            key.drain(..key.len().saturating_sub(LAST_DIGITS));
        }
        Self { key, words: hashes, date, is_email: is_email(text), further: Vec::new() }
    }

    /// A gap has none.
    pub fn elements(&self) -> impl Iterator<Item = &Self> + Clone {
        [self].into_iter().filter(|own| !own.key.is_empty()).chain(&self.further)
    }

    /// Its year, if it is a date or a year.
    pub fn year(&self) -> Option<i32> {
        let (date, _) = self.date.as_ref().filter(|(date, form)| *form == Form::Date || *date == self.key)?;
        date.get(..4)?.parse().ok()
    }

    /// The number of its day, if it is a whole date.
    pub fn day(&self) -> Option<i32> {
        day_number(&self.date.as_ref().filter(|(_, form)| *form == Form::Date)?.0)
    }

    pub fn is_initial(&self) -> bool {
        matches!(self.key.as_bytes(), [letter] if letter.is_ascii_alphabetic())
    }

    /// The most words that an element of one has in common with an element of the other.
    pub fn shared_words(&self, other: &Self) -> usize {
        self.pairs(other).map(|[x, y]| x.shared_words_alone(y)).max().unwrap_or(0)
    }

    /// Whether two cells are the same but for their spelling. Returns `None` if either is a gap.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        self.pairs(other).map(|[x, y]| x.key == y.key).max()
    }

    /// Whether two cells say much the same. Returns `None` if either is a gap.
    pub fn agrees(&self, other: &Self) -> Option<bool> {
        self.pairs(other).map(|[x, y]| x.agrees_alone(y)).max()
    }

    fn pairs<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = [&'a Self; 2]> {
        self.elements().flat_map(|x| other.elements().map(move |y| [x, y]))
    }

    fn shared_words_alone(&self, other: &Self) -> usize {
        self.words.iter().filter(|word| other.words.contains(word)).count()
    }

    fn agrees_alone(&self, other: &Self) -> bool {
        if let (Some((x, x_form)), Some((y, y_form))) = (&self.date, &other.date)
            && [x_form, y_form].contains(&&Form::Date)
        {
            // A year of two digits may have been given the wrong century.
            let [x, y] = [x, y].map(|date| date.get(2..).unwrap_or(date));
            return x.starts_with(y) || y.starts_with(x);
        }
        let are_words = [self, other].iter().all(|cell| cell.key.contains(char::is_alphabetic));
        let shares_words =
            || !self.is_email && 4 * self.shared_words_alone(other) >= self.words.len() + other.words.len();
        let is_typo = || {
            self.key.len().min(other.key.len()) >= MIN_BYTES_FOR_TYPO
                && edit_distance(&self.key, &other.key, 1, Edits::Damerau).is_some()
        };
        let abbreviates = |short: &Self, long: &Self| short.is_initial() && long.key.starts_with(&short.key);
        self.key == other.key
            || (are_words && (shares_words() || is_typo() || abbreviates(self, other) || abbreviates(other, self)))
    }
}
