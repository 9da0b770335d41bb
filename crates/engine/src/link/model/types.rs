//! A model and its parts, as plain data.

use serde::{Deserialize, Serialize};

use super::cleaning::{Cleaning, Normalize};
use crate::error::{Result, invalid};
use crate::link::measure::{Test, TestKind, Tokens};
use crate::link::rivals::Population;
use crate::link::weight::MIN_PROBABILITY;

/// The most levels that one comparison may have.
pub const MAX_LEVELS: usize = 64;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Model {
    /// Comparison `i` reads attribute `i`.
    pub comparisons: Vec<Comparison>,
    pub upper: Option<f64>,
    pub lower: Option<f64>,
    pub prior: Option<f64>,
    /// How the left and the right input hold their entities. Without it, the candidates of a row are no rivals.
    pub inputs: Option<[Population; 2]>,
    /// The blocking rules, each as SQL text in the form of the argument `block`.
    pub rules: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Comparison {
    pub field: String,
    /// The left and the right name of each column that the comparison reads.
    pub columns: Vec<[String; 2]>,
    /// Left columns whose value may stand in this one on the right.
    pub moved_from: Vec<String>,
    /// The entries of `columns` and `moved_from` that are SQL expressions, and not names.
    pub expressions: Vec<String>,
    pub reading: Reading,
    pub cleaning: Cleaning,
    /// The words that stand for each other, for a level with the test `alias`.
    pub aliases: Vec<[String; 2]>,
    /// The levels run from exact agreement to anything else. The first that holds counts.
    pub levels: Vec<Level>,
    pub frequency: Frequency,
    /// In a comparison that has weights, this takes the place of `frequency`.
    pub rarity: Option<Rarity>,
    pub implied_by: Vec<Implication>,
    /// The definition of a comparison from another tool's model. Only its [importer](crate::link::imported) can read
    /// it, and decides among the levels in place of their tests.
    pub imported: Option<String>,
}

/// Makes agreement on a rare value weigh more than its level does, and any likeness to a common one less.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rarity {
    /// The bits that are added each time that a value's share of the right side halves.
    pub factor: f64,
    /// A value with this share weighs just what its level does.
    pub typical_share: f64,
    /// The number of values that the model was learned from. Fewer are too few to show how rare one is.
    pub rows: Option<u64>,
}

impl Rarity {
    /// The share that a value is weighed by, if it has this one among `rows` values. As far as those fall short of the
    /// model's, the value is taken to be a typical one, and the two rows of a pair do not make it common.
    #[inline]
    pub fn share_among(&self, share: f64, rows: usize) -> f64 {
        let Some(learned_from) = self.rows.filter(|&own| own > rows as u64) else { return share };
        let (shortfall, holders) = (1.0 - rows as f64 / learned_from as f64, share * rows as f64);
        (holders + shortfall * (1.0 - holders.min(2.0))) / (rows as f64 + shortfall / self.typical_share)
    }
}

/// Keeps two correlated comparisons from counting the same evidence twice.
///
/// If the postcode implies the city, then the postcode's weight is subtracted from the city's. That never raises
/// the city's weight, and never takes it below `keeps` bits.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Implication {
    /// The comparison that implies this one.
    pub field: String,
    pub keeps: f64,
}

/// How columns become one value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    /// One column. The types of both sides decide whether it holds text, numbers or dates.
    #[default]
    Plain,
    Date,
    /// A date that may lack parts, or be a spreadsheet's day number.
    AnyDate,
    /// The texts of several columns.
    Parts,
    /// The distinct numbers in the texts of one or more columns.
    Numbers,
    /// A latitude and a longitude.
    Point,
    List,
    /// One column exactly as it is written, for the blocking rules of an imported model.
    Raw,
    /// Several columns exactly as they are written, for an imported comparison. The value is a JSON array with the
    /// text, list or null of each column.
    Cells,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Level {
    pub name: String,
    pub test: Test,
    /// The level's chance among matches. It is learned if it is not given.
    pub m: Option<f64>,
    /// The level's chance among non-matches. It is estimated if it is not given.
    pub u: Option<f64>,
    /// The weight in bits. Either all levels of a comparison have one, or it follows from `m` and `u`.
    pub weight: Option<f64>,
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
    /// Checks what can be checked before the right side has been counted.
    pub fn check(&self) -> Result<()> {
        check_probability("prior", self.prior)?;
        self.lower.zip(self.upper).map_or(Ok(()), |(lower, upper)| check_order(lower, upper))
    }

    /// Lists each implication as the positions of the implying and the implied comparison, and the bits that the
    /// implied one keeps.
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

    /// Whether some weights were learned, or are still to be.
    pub fn is_learned(&self) -> bool {
        self.comparisons.is_empty()
            || self.comparisons.iter().any(|comparison| comparison.has_weights() || comparison.lacks_m())
    }

    /// Whether the model comes from another tool.
    pub fn is_imported(&self) -> bool {
        self.comparisons.iter().any(|comparison| comparison.imported.is_some())
    }
}

impl Comparison {
    /// Whether two different values can weigh more than one thing.
    pub fn is_fuzzy(&self) -> bool {
        self.levels.len() > 2 || self.imported.is_some()
    }

    /// Whether the levels state their weights, so that `m` and `u` only inform.
    pub fn has_weights(&self) -> bool {
        self.levels[0].weight.is_some()
    }

    /// What the texts are split into, if the comparison goes by their cosine.
    pub fn cosine_tokens(&self) -> Option<Tokens> {
        self.levels.iter().find_map(|level| level.test.kind.cosine_tokens())
    }

    /// Each level's least cosine, from 1 for `exact` down to 0 for `else`. No cosine reaches that of an alias.
    pub fn cosine_limits(&self) -> Vec<f64> {
        let limit = |level: &Level| match level.test.kind {
            TestKind::Exact => 1.0,
            TestKind::Alias => 1.0f64.next_up(),
            _ => level.test.limit,
        };
        self.levels.iter().map(limit).collect()
    }

    pub fn shares_a_column_with(&self, other: &Self) -> bool {
        self.columns
            .iter()
            .any(|names| other.columns.iter().any(|others| names.iter().zip(others).any(|(x, y)| x == y)))
    }

    pub fn has_test(&self, kind: TestKind) -> bool {
        self.levels.iter().any(|level| level.test.kind == kind)
    }

    pub fn is_of_names(&self) -> bool {
        self.has_test(TestKind::SimilarName) || self.has_test(TestKind::SimilarWord)
    }

    pub fn is_of_dates(&self) -> bool {
        matches!(self.reading, Reading::Date | Reading::AnyDate)
    }

    /// Checks that the options suit the way that the values are read.
    pub(super) fn check_values(&self) -> Result<()> {
        if self.has_test(TestKind::Bloom) && self.cleaning.normalize != Some(Normalize::Filter) {
            invalid!(
                "Bloom filters are compared as they are, so their normalize must be \"filter\", or left out in SQL"
            );
        }
        if self.cleaning.normalize.is_some() && (self.is_of_dates() || self.reading == Reading::Point) {
            invalid!("normalize is for texts and numbers, and not for dates and places");
        }
        if self.has_test(TestKind::Alias) && !matches!(self.reading, Reading::Plain | Reading::Parts) {
            invalid!("aliases are for comparisons of text");
        }
        if self.cleaning.split.is_some() && self.reading == Reading::List {
            invalid!("overlap takes no split; string_to_array makes a list");
        }
        self.cleaning.check()
    }

    /// Whether the weights must be learned.
    pub fn lacks_m(&self) -> bool {
        !self.has_weights() && self.levels.iter().any(|level| level.m.is_none())
    }

    /// Whether `u` must be estimated from sampled pairs. A comparison with only `exact` and `else` takes it from
    /// the frequencies.
    pub fn lacks_u(&self) -> bool {
        self.is_fuzzy() && !self.has_weights() && self.levels.iter().any(|level| level.u.is_none())
    }
}

pub fn check_probability(name: &str, value: Option<f64>) -> Result<()> {
    match value {
        Some(value) if !(value > 0.0 && value < 1.0) => invalid!("{name} must be above 0 and below 1, but is {value}"),
        Some(value) if value < MIN_PROBABILITY => {
            invalid!("{name} must be at least {MIN_PROBABILITY:e}, but is {value:e}")
        }
        _ => Ok(()),
    }
}

pub(super) fn check_order(lower: f64, upper: f64) -> Result<()> {
    if lower > upper {
        invalid!("lower ({lower:.2}) is above upper ({upper:.2}); give both, with lower at most upper");
    }
    Ok(())
}
