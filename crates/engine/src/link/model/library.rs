//! The comparisons that `compare` can name.

use std::ops::RangeInclusive;

use super::cleaning::Normalize;
use super::types::Reading;
use crate::error::{Result, invalid, list};
use crate::link::attribute_set::MAX_ATTRIBUTES;
use crate::link::measure::TestKind::{self, *};

pub struct ComparisonFunction {
    pub name: &'static str,
    pub columns: RangeInclusive<usize>,
    pub(super) reading: Reading,
    /// What holds unless the call says otherwise.
    pub(super) normalize: Option<Normalize>,
    pub(super) levels: InnerLevels,
}

/// The levels between `exact` and `else`.
pub(super) enum InnerLevels {
    Named(&'static [(&'static str, TestKind, f64)]),
    /// One level for each threshold that the user gives, or else for each of these.
    Thresholds(TestKind, &'static [f64]),
}

const fn function(name: &'static str, reading: Reading, levels: InnerLevels) -> ComparisonFunction {
    ComparisonFunction { name, columns: 1..=1, reading, normalize: None, levels }
}

pub static FUNCTIONS: [ComparisonFunction; 19] = [
    function("exact", Reading::Plain, InnerLevels::Named(&[])),
    function("levenshtein", Reading::Plain, InnerLevels::Thresholds(Levenshtein, &[1.0, 2.0])),
    function("damerau", Reading::Plain, InnerLevels::Thresholds(Damerau, &[1.0, 2.0])),
    function("jaro_winkler", Reading::Plain, InnerLevels::Thresholds(JaroWinkler, &[0.92, 0.88, 0.7])),
    function("ngram", Reading::Plain, InnerLevels::Thresholds(Ngram, &[0.9, 0.7, 0.5])),
    ComparisonFunction {
        columns: 1..=MAX_ATTRIBUTES,
        ..function("text", Reading::Parts, InnerLevels::Thresholds(GramCosine, &[1.0, 0.8, 0.6, 0.4, 0.2]))
    },
    ComparisonFunction {
        columns: 1..=MAX_ATTRIBUTES,
        ..function("numbers", Reading::Numbers, InnerLevels::Thresholds(WordCosine, &[1.0, 0.7, 0.35]))
    },
    function(
        "name",
        Reading::Plain,
        InnerLevels::Named(&[("typo", Damerau, 1.0), ("similar", SimilarName, 0.0), ("initial", Prefix, 1.0)]),
    ),
    ComparisonFunction {
        normalize: Some(Normalize::Name),
        ..function(
            "proper_name",
            Reading::Plain,
            InnerLevels::Named(&[
                ("variant", NameVariant, 0.0),
                ("similar", SimilarWord, 0.0),
                ("initial", Prefix, 1.0),
            ]),
        )
    },
    ComparisonFunction {
        columns: 1..=16,
        ..function(
            "parts",
            Reading::Parts,
            InnerLevels::Named(&[
                ("same_words", SameWords, 0.0),
                ("contained", ContainedWords, 0.0),
                ("shared_word", SharedWord, 0.0),
            ]),
        )
    },
    function(
        "date",
        Reading::Date,
        InnerLevels::Named(&[
            ("typo", DateTypo, 0.0),
            ("month", Days, 31.0),
            ("year", Days, 366.0),
            ("decade", Days, 3653.0),
        ]),
    ),
    function(
        "any_date",
        Reading::AnyDate,
        InnerLevels::Named(&[
            ("partial_month", PartialDate, 2.0),
            ("partial_year", PartialDate, 1.0),
            ("typo", DateTypo, 0.0),
            ("month", Days, 31.0),
            ("year", Days, 366.0),
            ("decade", Days, 3653.0),
        ]),
    ),
    function("days", Reading::Date, InnerLevels::Thresholds(Days, &[1.0, 7.0, 31.0])),
    function("number", Reading::Plain, InnerLevels::Thresholds(Difference, &[1.0, 5.0])),
    function("email", Reading::Plain, InnerLevels::Named(&[("same_user", SameUser, 0.0), ("typo", Damerau, 2.0)])),
    function(
        "postcode",
        Reading::Plain,
        InnerLevels::Named(&[("typo", Damerau, 1.0), ("all_but_two", AllButLast, 2.0), ("first_two", Prefix, 2.0)]),
    ),
    ComparisonFunction {
        columns: 2..=2,
        ..function("distance_km", Reading::Point, InnerLevels::Thresholds(Kilometres, &[1.0, 10.0]))
    },
    function("overlap", Reading::List, InnerLevels::Thresholds(Overlap, &[2.0, 1.0])),
    ComparisonFunction {
        normalize: Some(Normalize::Filter),
        ..function("bloom", Reading::Plain, InnerLevels::Thresholds(Bloom, &[0.95, 0.9, 0.85, 0.8, 0.75, 0.7]))
    },
];

pub fn find(name: &str) -> Result<&'static ComparisonFunction> {
    match FUNCTIONS.iter().find(|function| function.name == name) {
        Some(function) => Ok(function),
        None => invalid!(
            "there is no comparison {name}. The comparisons are: {}",
            list(FUNCTIONS.iter().map(|function| function.name))
        ),
    }
}
