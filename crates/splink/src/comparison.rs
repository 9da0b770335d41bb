//! One of Splink's comparisons, as the engine's comparison and the conditions that decide its levels.

use linkage_engine::error::{Error, Result, invalid};
use linkage_engine::link::model::{Comparison, Frequency, Level, MAX_LEVELS, Reading, Test, TestKind};
use linkage_syntax::{parse_model_expression, without_parentheses};
use serde::{Deserialize, Serialize};
use sqlparser::ast::BinaryOperator::{Gt, GtEq, Lt, LtEq};
use sqlparser::ast::Expr;

use crate::cell::Cell;
use crate::expression::Expression;
use crate::requirement::{Requirement, requirements};
use crate::translate::Scope;

/// The `m` that Splink takes for a first level that was never trained.
const DEFAULT_TOP_M: f64 = 0.95;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ComparisonEntry {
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

/// One level of a comparison, or one of its null levels. The first whose expression holds decides a pair.
#[derive(Debug)]
pub struct Condition {
    pub expression: Expression,
    /// If these are known, a pair for which the expression holds passes one of them.
    pub requirements: Option<Vec<Requirement>>,
    /// Whether it holds the measure of the condition before it against another limit.
    pub repeats_measure: bool,
    /// The position among the engine's levels. A null level is not one of them.
    pub level: Option<usize>,
    pub bits: f64,
    pub u: f64,
    pub adjustment: Option<Adjustment>,
}

/// Splink's term frequency adjustment, which adds `weight * log2(exact_u / frequency)` bits.
#[derive(Debug)]
pub struct Adjustment {
    pub column: usize,
    pub weight: f64,
    pub exact_u: f64,
    pub min_frequency: f64,
}

/// The `m` and `u` that Splink takes for level `index` of `count` if it was never trained.
fn default_chances(index: usize, count: usize) -> (f64, f64) {
    let m = if index == 0 { DEFAULT_TOP_M } else { (1.0 - DEFAULT_TOP_M) / (count - 1) as f64 };
    let bits = if index == 0 { 10.0 } else { -5.0 + 8.0 * (count - 1 - index) as f64 / (count.max(3) - 2) as f64 };
    (m, m / f64::exp2(bits))
}

/// Returns a condition without its weights. `last_measure` is what the level before held against a limit.
fn parse(sql: &str, scope: &mut Scope, last_measure: &mut Option<Expr>) -> Result<Condition> {
    let (mut expression, mut needed, mut measure) = (Expression::Constant(Cell::Flag(true)), None, None);
    if !sql.trim().eq_ignore_ascii_case("else") {
        let condition = parse_model_expression(sql).map_err(Error::Invalid)?;
        (expression, needed) = (scope.translate(&condition, 0)?, requirements(&condition, scope));
        if let Expr::BinaryOp { left, op: Gt | GtEq | Lt | LtEq, .. } = without_parentheses(&condition) {
            measure = Some((**left).clone());
        }
    }
    let repeats_measure = measure.is_some() && measure == *last_measure;
    *last_measure = measure;
    Ok(Condition {
        expression,
        requirements: needed,
        repeats_measure,
        level: None,
        bits: 0.0,
        u: 0.0,
        adjustment: None,
    })
}

pub struct Compiled {
    pub comparison: Comparison,
    pub conditions: Vec<Condition>,
    /// For each column, the format from which the conditions parse its dates, if they do.
    pub date_formats: Vec<Option<String>>,
}

pub fn compile(entry: &ComparisonEntry) -> Result<Compiled> {
    let count = entry.comparison_levels.iter().filter(|level| !level.is_null_level).count();
    let ends_in_else =
        entry.comparison_levels.last().is_some_and(|level| level.sql_condition.trim().eq_ignore_ascii_case("else"));
    if !(2..=MAX_LEVELS).contains(&count) || !ends_in_else {
        invalid!(
            "the comparison {} needs 2 to {MAX_LEVELS} levels, of which the last is ELSE",
            entry.output_column_name.as_deref().unwrap_or_default()
        );
    }
    let (mut scope, mut levels, mut conditions) = (Scope::default(), Vec::new(), Vec::new());
    let mut last_measure = None;
    for entry in &entry.comparison_levels {
        let sql = &entry.sql_condition;
        let mut condition = parse(sql, &mut scope, &mut last_measure)
            .map_err(|error| Error::Invalid(format!("cannot run the level `{sql}`: {error}")))?;
        if !entry.is_null_level {
            let (m, u) = default_chances(levels.len(), count);
            let (m, u) = (entry.m_probability.unwrap_or(m), entry.u_probability.unwrap_or(u));
            if !((0.0..=1.0).contains(&m) && u > 0.0 && u.is_finite()) {
                invalid!("the level `{sql}` has m = {m} and u = {u}, which are no probabilities");
            }
            (condition.level, condition.bits, condition.u) = (Some(levels.len()), (m / u).log2(), u);
            let name = entry.label_for_charts.clone().unwrap_or_else(|| sql.clone());
            levels.push(Level {
                name,
                test: Test { kind: TestKind::Else, limit: 0.0 },
                m: Some(m),
                u: Some(u),
                weight: None,
            });
        }
        conditions.push(condition);
    }

    // Splink adjusts neither a null level nor ELSE.
    for (index, entry) in
        entry.comparison_levels.iter().enumerate().take(conditions.len() - 1).filter(|(_, entry)| !entry.is_null_level)
    {
        let Some(name) = &entry.tf_adjustment_column else { continue };
        let column = scope.column(name.trim_matches(['"', '`']));
        let is_exact = |condition: &&Condition| condition.expression.is_equality_of(column);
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
        let (weight, min_frequency) =
            (entry.tf_adjustment_weight.unwrap_or(1.0), entry.tf_minimum_u_value.unwrap_or(0.0));
        if weight < 0.0 {
            invalid!("the level `{}` has a negative tf_adjustment_weight", entry.sql_condition);
        }
        conditions[index].adjustment = Some(Adjustment { column, weight, exact_u, min_frequency });
    }
    if scope.columns.is_empty() {
        invalid!("the comparison {} reads no column", entry.output_column_name.as_deref().unwrap_or_default());
    }
    let format_of = |column| scope.date_formats.iter().find(|(own, _)| *own == column).map(|(_, text)| text.clone());
    let date_formats = (0..scope.columns.len()).map(format_of).collect();
    let comparison = Comparison {
        field: entry.output_column_name.clone().unwrap_or_else(|| scope.columns.join("_")),
        columns: scope.columns.into_iter().map(|name| [name.clone(), name]).collect(),
        reading: Reading::Cells,
        levels,
        frequency: Frequency::Off,
        imported: Some(serde_json::to_string(entry).map_err(|error| Error::Other(Box::new(error)))?),
        ..Comparison::default()
    };
    Ok(Compiled { comparison, conditions, date_formats })
}
