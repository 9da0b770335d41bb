//! What kind of value a column holds, as far as that decides how `PRL_ENCODE` turns it into bits.

use super::best_call::{holds_short_words, name_has_word};
use super::profile::Profile;
use super::union::SourceColumn;
use crate::column::{Column, Kind};
use crate::error::{Result, invalid};
use crate::link::values::InputColumn;
use crate::text::any_date::ColumnVotes;
use crate::text::date::DayOrder;

/// A town looks like a surname, and only the column's name tells them apart.
const PLACE_WORDS: &[&str] = &[
    "town",
    "city",
    "suburb",
    "village",
    "place",
    "birthplace",
    "locality",
    "county",
    "district",
    "region",
    "state",
    "province",
    "country",
    "municipality",
    "ort",
    "wohnort",
    "geburtsort",
    "stadt",
    "ville",
    "commune",
    "ciudad",
    "plaats",
];
/// Shorter values are abbreviations, such as those of a sex.
const MIN_WORD_LENGTH: f64 = 2.0;
const MIN_DIGITS_OF_CODES: f64 = 0.4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    Name,
    Place,
    Text,
    Date,
    Code,
    Category,
}

impl FieldKind {
    pub fn of(column: &SourceColumn, values: &Column) -> Self {
        // A profile judges a pair of columns, so this one stands on both sides.
        let profile = Profile::of(&[values, values]);
        let named = InputColumn {
            names: [(); 2].map(|()| column.name.clone()),
            types: [(); 2].map(|()| column.data_type.clone()),
        };
        if Kind::of(&column.data_type) == Some(Kind::Date) || profile.holds_dates() {
            Self::Date
        } else if profile.holds_words() && name_has_word(&named, PLACE_WORDS) {
            Self::Place
        } else if profile.holds_categories() || (profile.mean_length < MIN_WORD_LENGTH && profile.foreign_share < 0.5) {
            Self::Category
        } else if profile.digit_share >= MIN_DIGITS_OF_CODES {
            Self::Code
        } else if profile.holds_words() && holds_short_words(&profile) {
            Self::Name
        } else {
            Self::Text
        }
    }
}

/// Whether a column's dates have the month before the day.
pub fn has_month_first(column: &SourceColumn, values: &Column) -> Result<bool> {
    match ColumnVotes::of(values.counted()).any.order() {
        Some(order) => Ok(order == DayOrder::MonthFirst),
        None => invalid!(
            "the dates in {0} do not show whether the day or the month comes first. Convert them in a subquery, with to_date({0}, '%d/%m/%Y') or '%m/%d/%Y'",
            column.name
        ),
    }
}
