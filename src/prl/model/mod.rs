//! What decides a pair's weight and status.

pub mod file;
pub mod library;
mod preset;
mod thresholds;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::preset::ekr;
pub use self::thresholds::Thresholds;
use super::splink::Conditions;
use super::weight::LEAST_PROBABILITY;
use crate::error::{Result, invalid};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Model {
    /// Comparison `i` reads attribute `i`.
    pub comparisons: Vec<Comparison>,
    pub upper: Option<f64>,
    pub lower: Option<f64>,
    pub prior: Option<f64>,
    /// Each as SQL, in the form of the argument `block`.
    pub rules: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub field: String,
    /// Left and right names.
    pub columns: Vec<[String; 2]>,
    /// Left columns whose value may stand in this one on the right.
    pub moved_from: Vec<String>,
    pub reading: Reading,
    /// From exact agreement to anything else. The first that holds counts.
    pub levels: Vec<Level>,
    pub frequency: Frequency,
    pub implied_by: Vec<Implication>,
    /// For a comparison of Splink's. They decide among the levels in place of their tests.
    pub conditions: Option<Arc<Conditions>>,
}

/// Another comparison that says much of what this one says. A positive weight there lowers a positive
/// weight here by as much, but not below `keeps`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Implication {
    pub field: String,
    pub keeps: f64,
}

/// How columns become one value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    /// One column, by the types of both sides.
    #[default]
    Plain,
    Date,
    /// The texts of several columns.
    Parts,
    /// A latitude and a longitude.
    Point,
    List,
    /// One column as it is written, as in Splink's rules.
    Raw,
    /// Several columns as they are written, for Splink's conditions.
    Cells,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Level {
    pub name: String,
    pub test: Test,
    /// Learned if it is not given.
    pub m: Option<f64>,
    /// Counted if it is not given.
    pub u: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Test {
    pub kind: TestKind,
    /// Zero for the kinds that have none.
    pub limit: f64,
}

/// Saved models name these, so the meaning of each is fixed for good. docs/models.md states it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestKind {
    Exact,
    Levenshtein,
    Damerau,
    JaroWinkler,
    Ngram,
    Moved,
    SimilarName,
    Prefix,
    AllButLast,
    SameWords,
    ContainedWords,
    SharedWord,
    DateTypo,
    Days,
    Difference,
    SameUser,
    Kilometres,
    Overlap,
    Else,
}

/// Which levels take their `u` from the left value's own frequency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Frequency {
    Off,
    #[default]
    Agreement,
    /// Agreement and disagreement, in a comparison that has no other levels.
    Both,
}

impl Model {
    /// What can be checked before the right side has been counted.
    pub fn check(&self) -> Result<()> {
        check_probability("prior", self.prior)?;
        self.lower.zip(self.upper).map_or(Ok(()), |(lower, upper)| thresholds::check_order(lower, upper))
    }

    /// Each as the implying comparison, the implied one, and the bits that it keeps.
    pub fn implications(&self) -> Vec<(usize, usize, f64)> {
        let position = |field: &str| {
            self.comparisons.iter().position(|comparison| comparison.field.to_lowercase() == field.to_lowercase())
        };
        let all = self
            .comparisons
            .iter()
            .enumerate()
            .flat_map(|(implied, comparison)| comparison.implied_by.iter().map(move |by| (implied, by)));
        all.filter_map(|(implied, by)| {
            Some((position(&by.field).filter(|&source| source != implied)?, implied, by.keeps))
        })
        .collect()
    }

    pub fn is_from_splink(&self) -> bool {
        self.comparisons.iter().any(|comparison| comparison.conditions.is_some())
    }
}

impl Comparison {
    pub fn is_fuzzy(&self) -> bool {
        self.levels.len() > 2 || self.conditions.is_some()
    }

    pub fn lacks_m(&self) -> bool {
        self.levels.iter().any(|level| level.m.is_none())
    }

    /// Whether pairs must be sampled. Without levels in between, the frequencies tell all.
    pub fn lacks_u(&self) -> bool {
        self.is_fuzzy() && self.levels.iter().any(|level| level.u.is_none())
    }
}

pub fn check_probability(name: &str, value: Option<f64>) -> Result<()> {
    match value {
        Some(value) if !(value > 0.0 && value < 1.0) => invalid!("{name} must be above 0 and below 1, but is {value}"),
        Some(value) if value < LEAST_PROBABILITY => {
            invalid!("{name} must be at least {LEAST_PROBABILITY:e}, but is {value:e}")
        }
        _ => Ok(()),
    }
}

impl TestKind {
    pub fn has_limit(self) -> bool {
        use TestKind::*;
        matches!(
            self,
            Levenshtein
                | Damerau
                | JaroWinkler
                | Ngram
                | Prefix
                | AllButLast
                | Days
                | Difference
                | Kilometres
                | Overlap
        )
    }

    pub fn with_limit(self, limit: f64) -> Result<Test> {
        let (is_valid, valid) = match self {
            Self::JaroWinkler | Self::Ngram => (limit > 0.0 && limit <= 1.0, "above 0 and at most 1"),
            Self::Days | Self::Difference | Self::Kilometres => (limit >= 0.0 && limit.is_finite(), "at least 0"),
            _ => (limit >= 1.0 && limit.fract() == 0.0, "a whole number from 1"),
        };
        if self.has_limit() && !is_valid {
            invalid!("a threshold here must be {valid}, but one is {limit}");
        }
        Ok(Test { kind: self, limit })
    }
}
