//! The comparisons that `compare` can name.

use std::fmt;
use std::ops::RangeInclusive;

use super::types::{Comparison, Frequency, Level, MAX_LEVELS, Reading, check_probability};
use crate::error::{Result, invalid, list};
use crate::link::attribute_set::MAX_ATTRIBUTES;
use crate::link::measure::Test;
use crate::link::measure::TestKind::{self, *};

pub struct ComparisonFunction {
    pub name: &'static str,
    pub columns: RangeInclusive<usize>,
    reading: Reading,
    levels: InnerLevels,
}

/// The levels between `exact` and `else`.
enum InnerLevels {
    Named(&'static [(&'static str, TestKind, f64)]),
    /// One level for each threshold that the user gives, or else for each of these.
    Thresholds(TestKind, &'static [f64]),
}

const fn function(name: &'static str, reading: Reading, levels: InnerLevels) -> ComparisonFunction {
    ComparisonFunction { name, columns: 1..=1, reading, levels }
}

pub static FUNCTIONS: [ComparisonFunction; 15] = [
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
];

/// One item of `compare`. It is displayed as SQL, without its chances.
#[derive(Clone, Default)]
pub struct ComparisonCall {
    pub function: String,
    pub columns: Vec<[String; 2]>,
    pub thresholds: Option<Vec<f64>>,
    pub moved_from: Vec<String>,
    pub m: Option<Vec<f64>>,
    pub u: Option<Vec<f64>>,
    pub ignores_frequency: bool,
}

pub fn find(name: &str) -> Result<&'static ComparisonFunction> {
    match FUNCTIONS.iter().find(|function| function.name == name) {
        Some(function) => Ok(function),
        None => invalid!(
            "there is no comparison {name}. The comparisons are: {}",
            list(FUNCTIONS.iter().map(|function| function.name))
        ),
    }
}

impl ComparisonCall {
    pub fn new(function: &str, column: &str) -> Self {
        Self { function: function.to_owned(), columns: vec![[column; 2].map(str::to_owned)], ..Self::default() }
    }

    pub fn comparison(&self) -> Result<Comparison> {
        let function = find(&self.function)?;
        let level = |name: &str, kind, limit| Level {
            name: name.to_owned(),
            test: Test { kind, limit },
            m: None,
            u: None,
            weight: None,
        };
        let mut levels = vec![level("exact", Exact, 0.0)];
        match (&function.levels, &self.thresholds) {
            (InnerLevels::Named(named), None) => {
                levels.extend(named.iter().map(|&(name, kind, limit)| level(name, kind, limit)))
            }
            (InnerLevels::Named(_), Some(_)) => invalid!("{} takes no thresholds", function.name),
            (&InnerLevels::Thresholds(kind, defaults), given) => {
                let (limits, at_least) = (given.as_deref().unwrap_or(defaults), kind.limit_is_minimum());
                if limits.len() > MAX_LEVELS - 3 || !limits.is_sorted_by(|a, b| if at_least { a > b } else { a < b }) {
                    invalid!(
                        "give up to {} thresholds, from the strictest to the loosest, such as {defaults:?}",
                        MAX_LEVELS - 3
                    );
                }
                for &limit in limits {
                    levels.push(level(
                        &format!("{}{limit}", if at_least { ">=" } else { "<=" }),
                        kind,
                        kind.with_limit(limit)?.limit,
                    ));
                }
            }
        }
        if !self.moved_from.is_empty() {
            if function.reading != Reading::Plain {
                invalid!("{} takes no moved_from", function.name);
            }
            levels.insert(levels.len().min(2), level("moved", Moved, 0.0));
        }
        levels.push(level("else", Else, 0.0));

        let mut field = self.columns.iter().map(|[left, _]| left.as_str()).collect::<Vec<_>>().join("+");
        // The same columns are mostly compared as text too, and each comparison needs a name of its own.
        if function.reading == Reading::Numbers {
            field.insert_str(0, "numbers in ");
        }
        let names = list(levels.iter().map(|level| &level.name));
        let chances = |name: &str, given: &Option<Vec<f64>>| -> Result<Vec<Option<f64>>> {
            let Some(given) = given else { return Ok(vec![None; levels.len()]) };
            given.iter().try_for_each(|&chance| {
                check_probability(&format!("{name} of {}({field})", function.name), Some(chance))
            })?;
            match given[..] {
                [chance] if levels.len() == 2 => Ok(vec![Some(chance), Some(1.0 - chance)]),
                _ if given.len() == levels.len() => Ok(given.iter().copied().map(Some).collect()),
                _ => invalid!("{name} needs one number for each level: {names}"),
            }
        };
        let (m, u) = (chances("m", &self.m)?, chances("u", &self.u)?);
        levels.iter_mut().zip(m.into_iter().zip(u)).for_each(|(level, chances)| (level.m, level.u) = chances);
        let frequency = if self.ignores_frequency {
            Frequency::Off
        } else if levels.len() == 2 && self.u.is_none() {
            Frequency::Both
        } else {
            Frequency::Agreement
        };
        let (columns, moved_from) = (self.columns.clone(), self.moved_from.clone());
        Ok(Comparison {
            field,
            columns,
            moved_from,
            // One column needs no joining, which saves a copy of each row's text.
            reading: if function.name == "text" && self.columns.len() == 1 { Reading::Plain } else { function.reading },
            levels,
            frequency,
            rarity: None,
            implied_by: Vec::new(),
            imported: None,
        })
    }
}

impl fmt::Display for ComparisonCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({}", self.function, list(self.columns.iter().map(|[left, _]| identifier(left))))?;
        self.thresholds.iter().try_for_each(|limits| write!(f, ", [{}]", list(limits)))?;
        if !self.moved_from.is_empty() {
            write!(f, ", moved_from => [{}]", list(self.moved_from.iter().map(|name| identifier(name))))?;
        }
        f.write_str(")")
    }
}

/// Quotes a column's name if SQL needs that.
pub fn identifier(name: &str) -> String {
    const RESERVED: [&str; 16] = [
        "all", "array", "case", "distinct", "end", "false", "from", "group", "interval", "not", "null", "order",
        "select", "true", "user", "with",
    ];
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
        && !RESERVED.contains(&name.to_lowercase().as_str());
    if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}
