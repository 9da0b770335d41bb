//! The comparisons that `compare` can name.

use std::fmt;
use std::ops::RangeInclusive;

use super::TestKind::{self, *};
use super::{Comparison, Frequency, Level, Reading, Test, check_probability};
use crate::error::{Result, invalid, list};

pub struct Function {
    pub name: &'static str,
    pub columns: RangeInclusive<usize>,
    reading: Reading,
    levels: Levels,
}

/// Those between exact agreement and anything else.
enum Levels {
    Named(&'static [(&'static str, TestKind, f64)]),
    /// One for each threshold. These are the defaults.
    Thresholds(TestKind, &'static [f64]),
}

const fn function(name: &'static str, reading: Reading, levels: Levels) -> Function {
    Function { name, columns: 1..=1, reading, levels }
}

pub static FUNCTIONS: [Function; 13] = [
    function("exact", Reading::Plain, Levels::Named(&[])),
    function("levenshtein", Reading::Plain, Levels::Thresholds(Levenshtein, &[1.0, 2.0])),
    function("damerau", Reading::Plain, Levels::Thresholds(Damerau, &[1.0, 2.0])),
    function("jaro_winkler", Reading::Plain, Levels::Thresholds(JaroWinkler, &[0.92, 0.88, 0.7])),
    function("ngram", Reading::Plain, Levels::Thresholds(Ngram, &[0.9, 0.7, 0.5])),
    function(
        "name",
        Reading::Plain,
        Levels::Named(&[("typo", Damerau, 1.0), ("similar", SimilarName, 0.0), ("initial", Prefix, 1.0)]),
    ),
    Function {
        columns: 1..=16,
        ..function(
            "parts",
            Reading::Parts,
            Levels::Named(&[
                ("same_words", SameWords, 0.0),
                ("contained", ContainedWords, 0.0),
                ("shared_word", SharedWord, 0.0),
            ]),
        )
    },
    function(
        "date",
        Reading::Date,
        Levels::Named(&[
            ("typo", DateTypo, 0.0),
            ("month", Days, 31.0),
            ("year", Days, 366.0),
            ("decade", Days, 3653.0),
        ]),
    ),
    function("number", Reading::Plain, Levels::Thresholds(Difference, &[1.0, 5.0])),
    function("email", Reading::Plain, Levels::Named(&[("same_user", SameUser, 0.0), ("typo", Damerau, 2.0)])),
    function(
        "postcode",
        Reading::Plain,
        Levels::Named(&[("typo", Damerau, 1.0), ("all_but_two", AllButLast, 2.0), ("first_two", Prefix, 2.0)]),
    ),
    Function {
        columns: 2..=2,
        ..function("distance_km", Reading::Point, Levels::Thresholds(Kilometres, &[1.0, 10.0]))
    },
    function("overlap", Reading::List, Levels::Thresholds(Overlap, &[2.0, 1.0])),
];

/// One item of `compare`. It is displayed as SQL, without its chances.
#[derive(Clone, Default)]
pub struct Call {
    pub function: String,
    pub columns: Vec<[String; 2]>,
    pub thresholds: Option<Vec<f64>>,
    pub moved_from: Vec<String>,
    pub m: Option<Vec<f64>>,
    pub u: Option<Vec<f64>>,
    pub ignores_frequency: bool,
}

pub fn find(name: &str) -> Result<&'static Function> {
    match FUNCTIONS.iter().find(|function| function.name == name) {
        Some(function) => Ok(function),
        None => invalid!(
            "there is no comparison {name}. The comparisons are: {}",
            list(FUNCTIONS.iter().map(|function| function.name))
        ),
    }
}

impl Call {
    pub fn new(function: &str, column: &str) -> Self {
        Self { function: function.to_owned(), columns: vec![[column; 2].map(str::to_owned)], ..Self::default() }
    }

    pub fn comparison(&self) -> Result<Comparison> {
        let function = find(&self.function)?;
        let level =
            |name: &str, kind, limit| Level { name: name.to_owned(), test: Test { kind, limit }, m: None, u: None };
        let mut levels = vec![level("exact", Exact, 0.0)];
        match (&function.levels, &self.thresholds) {
            (Levels::Named(named), None) => {
                levels.extend(named.iter().map(|&(name, kind, limit)| level(name, kind, limit)))
            }
            (Levels::Named(_), Some(_)) => invalid!("{} takes no thresholds", function.name),
            (&Levels::Thresholds(kind, defaults), given) => {
                let (limits, at_least) =
                    (given.as_deref().unwrap_or(defaults), matches!(kind, JaroWinkler | Ngram | Overlap));
                if limits.len() > MOST_LEVELS - 3 || !limits.is_sorted_by(|a, b| if at_least { a > b } else { a < b }) {
                    invalid!(
                        "give up to {} thresholds, from the strictest to the loosest, such as {defaults:?}",
                        MOST_LEVELS - 3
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

        let field = self.columns.iter().map(|[left, _]| left.as_str()).collect::<Vec<_>>().join("+");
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
        let frequency = match self.ignores_frequency {
            true => Frequency::Off,
            false if levels.len() == 2 && self.u.is_none() => Frequency::Both,
            false => Frequency::Agreement,
        };
        let (columns, moved_from) = (self.columns.clone(), self.moved_from.clone());
        Ok(Comparison {
            field,
            columns,
            moved_from,
            reading: function.reading,
            levels,
            frequency,
            implied_by: Vec::new(),
            conditions: None,
        })
    }
}

pub const MOST_LEVELS: usize = 64;

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({}", self.function, list(self.columns.iter().map(|[left, _]| identifier(left))))?;
        self.thresholds.iter().try_for_each(|limits| write!(f, ", [{}]", list(limits)))?;
        if !self.moved_from.is_empty() {
            write!(f, ", moved_from => [{}]", list(self.moved_from.iter().map(|name| identifier(name))))?;
        }
        f.write_str(")")
    }
}

/// The name as SQL takes it.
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
