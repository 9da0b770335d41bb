//! Splink's saved models, with Splink's rules: values as they are written, and frequencies over all inputs.

mod cell;
mod evaluate;
mod expression;
mod judge;
mod rules;

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use self::cell::Cell;
pub use self::expression::parse_sql;
use self::expression::{Expression, Scope};
pub use self::judge::SplinkJudge;
pub use self::rules::split_sql;
use super::model::library::MOST_LEVELS;
use super::model::{Comparison, Frequency, Level, Model, Reading, Test, TestKind};
use crate::error::{Error, Result, invalid};

const DEFAULT_PRIOR: f64 = 0.0001;
const DEFAULT_TOP_M: f64 = 0.95;

#[derive(Deserialize)]
pub struct Settings {
    probability_two_random_records_match: Option<f64>,
    #[serde(default)]
    blocking_rules_to_generate_predictions: Vec<serde_json::Value>,
    comparisons: Vec<ComparisonEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct ComparisonEntry {
    output_column_name: Option<String>,
    comparison_levels: Vec<LevelEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct LevelEntry {
    sql_condition: String,
    label_for_charts: Option<String>,
    #[serde(default)]
    is_null_level: bool,
    m_probability: Option<f64>,
    u_probability: Option<f64>,
    tf_adjustment_column: Option<String>,
    tf_adjustment_weight: Option<f64>,
    tf_minimum_u_value: Option<f64>,
    #[serde(default)]
    disable_tf_exact_match_detection: bool,
}

/// One comparison's levels in their order, null levels included, and the entry that they were read from.
#[derive(Debug)]
pub struct Conditions(Vec<Condition>, ComparisonEntry);

impl Serialize for Conditions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.1.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Conditions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let comparison =
            read_comparison(ComparisonEntry::deserialize(deserializer)?).map_err(serde::de::Error::custom)?;
        comparison.conditions.and_then(Arc::into_inner).ok_or_else(|| serde::de::Error::custom("it has no conditions"))
    }
}

#[derive(Debug)]
struct Condition {
    holds: Expression,
    /// Among the comparison's levels. A null level is not one of them.
    level: Option<usize>,
    bits: f64,
    adjustment: Option<Adjustment>,
}

/// Adds `weight * log2(exact_u / frequency)`.
#[derive(Debug)]
struct Adjustment {
    column: usize,
    weight: f64,
    exact_u: f64,
    least_frequency: f64,
}

pub fn read(settings: Settings) -> Result<Model> {
    Ok(Model {
        comparisons: settings.comparisons.into_iter().map(read_comparison).collect::<Result<_>>()?,
        prior: Some(settings.probability_two_random_records_match.unwrap_or(DEFAULT_PRIOR)),
        rules: rules::translate(&settings.blocking_rules_to_generate_predictions)?,
        ..Model::default()
    })
}

/// What Splink takes for level `index` of `count` if it was never trained.
fn default_chances(index: usize, count: usize) -> (f64, f64) {
    let m = if index == 0 { DEFAULT_TOP_M } else { (1.0 - DEFAULT_TOP_M) / (count - 1) as f64 };
    let bits = if index == 0 { 10.0 } else { -5.0 + 8.0 * (count - 1 - index) as f64 / (count.max(3) - 2) as f64 };
    (m, m / f64::exp2(bits))
}

fn read_comparison(entry: ComparisonEntry) -> Result<Comparison> {
    let count = entry.comparison_levels.iter().filter(|level| !level.is_null_level).count();
    let ends_in_else =
        entry.comparison_levels.last().is_some_and(|level| level.sql_condition.trim().eq_ignore_ascii_case("else"));
    if !(2..=MOST_LEVELS).contains(&count) || !ends_in_else {
        invalid!(
            "the comparison {} needs 2 to {MOST_LEVELS} levels, of which the last is ELSE",
            entry.output_column_name.unwrap_or_default()
        );
    }
    let (mut scope, mut levels, mut conditions) = (Scope::default(), Vec::new(), Vec::new());
    for entry in &entry.comparison_levels {
        let sql = &entry.sql_condition;
        let holds =
            scope.parse(sql).map_err(|error| Error::Invalid(format!("cannot run the level `{sql}`: {error}")))?;
        let mut condition = Condition { holds, level: None, bits: 0.0, adjustment: None };
        if !entry.is_null_level {
            let (m, u) = default_chances(levels.len(), count);
            let (m, u) = (entry.m_probability.unwrap_or(m), entry.u_probability.unwrap_or(u));
            if !((0.0..=1.0).contains(&m) && u > 0.0 && u.is_finite()) {
                invalid!("the level `{sql}` has m = {m} and u = {u}, which are no probabilities");
            }
            (condition.level, condition.bits) = (Some(levels.len()), (m / u).log2());
            let name = entry.label_for_charts.clone().unwrap_or_else(|| sql.clone());
            levels.push(Level { name, test: Test { kind: TestKind::Else, limit: 0.0 }, m: Some(m), u: Some(u) });
        }
        conditions.push(condition);
    }

    // Splink adjusts neither a null level nor ELSE.
    for (index, entry) in
        entry.comparison_levels.iter().enumerate().take(conditions.len() - 1).filter(|(_, entry)| !entry.is_null_level)
    {
        let Some(name) = &entry.tf_adjustment_column else { continue };
        let column = scope.column(name.trim_matches(['"', '`']));
        let is_exact = |condition: &&Condition| condition.holds.is_equality_of(column);
        let exact = if entry.disable_tf_exact_match_detection {
            Some(&conditions[index])
        } else {
            conditions.iter().find(is_exact)
        };
        let Some(exact_u) = exact.and_then(|condition| levels[condition.level?].u) else {
            invalid!(
                "the level `{}` adjusts for the frequency of {name}, but no level is an exact match on that",
                entry.sql_condition
            );
        };
        let (weight, least_frequency) =
            (entry.tf_adjustment_weight.unwrap_or(1.0), entry.tf_minimum_u_value.unwrap_or(0.0));
        if weight < 0.0 {
            invalid!("the level `{}` has a negative tf_adjustment_weight", entry.sql_condition);
        }
        conditions[index].adjustment = Some(Adjustment { column, weight, exact_u, least_frequency });
    }
    if scope.columns.is_empty() {
        invalid!("the comparison {} reads no column", entry.output_column_name.unwrap_or_default());
    }
    Ok(Comparison {
        field: entry.output_column_name.clone().unwrap_or_else(|| scope.columns.join("_")),
        columns: scope.columns.into_iter().map(|name| [name.clone(), name]).collect(),
        moved_from: Vec::new(),
        reading: Reading::Cells,
        levels,
        frequency: Frequency::Off,
        implied_by: Vec::new(),
        conditions: Some(Arc::new(Conditions(conditions, entry))),
    })
}
