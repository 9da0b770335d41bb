//! What a report shows of a model.

use std::fmt;

use datafusion::sql::sqlparser::ast::Expr;
use linkage_engine::link::model::{Comparison, Model, Thresholds, file};
use linkage_engine::side::Side;
use linkage_io::error::Result;
use linkage_syntax::each_part;

use super::columns::{numbers, text};

pub struct ModelOutline {
    pub lower: Threshold,
    pub upper: Threshold,
    /// Each comparison's field, with the names of the columns that it reads on the left and on the right.
    pub comparisons: Vec<(String, [Vec<String>; 2])>,
    pub levels: Vec<ModelLevel>,
    pub is_learned: bool,
    /// The blocking rules, as SQL.
    pub rules: Vec<String>,
}

/// One row of `PRL_MODEL`.
pub struct ModelLevel {
    pub field: String,
    pub name: String,
    pub m: Option<f64>,
    pub u: Option<f64>,
    pub weight: Option<f64>,
}

/// What a pair needs for a status.
#[derive(Clone, Copy)]
pub struct Threshold {
    /// The model's threshold, or its default.
    pub bits: f64,
    /// If this is present it decides, and `bits` is where the weight alone would give it.
    pub probability: Option<f64>,
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.probability {
            Some(probability) => write!(f, "a probability of {:.0}%", 100.0 * probability),
            None => write!(f, "{:.1} bits", self.bits),
        }
    }
}

impl ModelOutline {
    /// The topmost model that a plan has linked by, once it has run.
    #[cfg(feature = "cli")]
    pub fn first_in(plan: &std::sync::Arc<dyn datafusion::physical_plan::ExecutionPlan>) -> Option<Result<Self>> {
        match plan.downcast_ref::<crate::sql::exec::MatchExec>().and_then(|exec| exec.model()) {
            Some((model, thresholds)) => Some(Self::of(model, *thresholds)),
            None => plan.children().into_iter().find_map(Self::first_in),
        }
    }

    pub fn of(model: &Model, thresholds: Thresholds) -> Result<Self> {
        let [lower, upper] = [0, 1]
            .map(|index| Threshold { bits: thresholds.bits[index], probability: thresholds.probabilities()[index] });
        let comparisons = model
            .comparisons
            .iter()
            .map(|own| (own.field.clone(), Side::BOTH.map(|side| columns_of(own, side))))
            .collect();
        let table = file::as_levels(model)?;
        let [m, u, weight] = ["m", "u", "weight"].map(|name| numbers(&table, name));
        let level = |row: usize| ModelLevel {
            field: text(table.column(0), row).unwrap_or_default(),
            name: text(table.column(1), row).unwrap_or_default(),
            m: m[row],
            u: u[row],
            weight: weight[row],
        };
        let levels = (0..table.num_rows()).map(level).collect();
        Ok(Self { lower, upper, comparisons, levels, is_learned: model.is_learned(), rules: model.rules.clone() })
    }
}

/// The columns that a comparison reads on one side, by name or within an expression.
fn columns_of(comparison: &Comparison, side: Side) -> Vec<String> {
    let mut names = Vec::new();
    for text in comparison.columns.iter().map(|pair| &pair[side]) {
        match linkage_syntax::parse_model_expression(text) {
            Ok(mut expr) if comparison.expressions.contains(text) => each_part(&mut expr, &mut |part| {
                if let Expr::Identifier(name) = part {
                    names.push(name.value.clone());
                }
            }),
            _ => names.push(text.clone()),
        }
    }
    names
}
