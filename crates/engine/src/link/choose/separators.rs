//! Finds the columns whose cells hold several values, such as `a; b`.

use crate::column::Column;
use crate::text::{digits, is_email, words};

use super::profile::CLEAR_MAJORITY;

/// Names and addresses have the last two within them, so those separate only contact details.
const SEPARATORS: [&str; 5] = [";", "|", "\n", ",", "/"];
const OF_ANY_VALUES: usize = 3;
/// Fewer cells with a separator may be typing errors.
const MIN_SHARE: f64 = 0.01;
/// Longer pieces are the clauses of a description. More pieces are a set, such as a paper's authors, of which two rows
/// must share more than one.
const MAX_MEAN_WORDS: f64 = 4.5;
pub const MAX_MEAN_ELEMENTS: f64 = 2.5;
/// A piece is as long as a cell that has no separator, within this factor. Otherwise it is only a part of one value.
const MAX_LENGTH_RATIO: f64 = 1.35;
const MIN_CONTACT_DIGITS: usize = 7;

/// Whether a text is an e-mail address or a long number. One entity may have several, in any order.
pub fn is_contact(text: &str) -> bool {
    let is_number =
        || !text.contains(char::is_alphabetic) && digits(text).is_some_and(|own| own.len() >= MIN_CONTACT_DIGITS);
    is_email(text) || is_number()
}

/// The column must be of a sample.
pub fn separator_of(column: &Column) -> Option<&'static str> {
    // The semicolon of an entity such as &eacute; separates nothing.
    let has_entity =
        |text: &str| text.split('&').skip(1).any(|rest| rest.starts_with(|next: char| !next.is_whitespace()));
    let cells: Vec<&str> = column.texts().filter(|text| !text.trim().is_empty() && !has_entity(text)).collect();
    let mean = |texts: &[&str], of: fn(&str) -> usize| {
        texts.iter().map(|text| of(text)).sum::<usize>() as f64 / texts.len() as f64
    };
    let separates = |&(place, separator): &(usize, &str)| {
        let (several, single): (Vec<&str>, Vec<&str>) = cells.iter().partition(|text| text.contains(separator));
        let pieces = several.iter().flat_map(|text| text.split(separator)).map(str::trim);
        let pieces: Vec<&str> = pieces.filter(|piece| !piece.is_empty()).collect();
        let are_whole_values = || {
            let ratio = mean(&pieces, str::len) / mean(&single, str::len);
            (single.is_empty() || ratio.max(1.0 / ratio) <= MAX_LENGTH_RATIO)
                && mean(&pieces, |text| words(text).count()) <= MAX_MEAN_WORDS
                && (pieces.len() + single.len()) as f64 <= MAX_MEAN_ELEMENTS * cells.len() as f64
        };
        (pieces.len().saturating_sub(several.len()) as f64) > MIN_SHARE * cells.len() as f64
            && (mean(&pieces, |text| is_contact(text).into()) >= CLEAR_MAJORITY
                || (place < OF_ANY_VALUES && are_whole_values()))
    };
    SEPARATORS.into_iter().enumerate().find(separates).map(|(_, separator)| separator)
}
