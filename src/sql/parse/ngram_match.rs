//! The arguments of `NGRAM_MATCH`.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use super::TableFunction;
use super::arguments::require_column_pair;
use super::call::Call;
use super::matching::{self, Output, Sides};
use crate::column::holds_text;
use crate::error::{Result, invalid, list};
use crate::ngram::{Aggregate, Measure, NgramMatch, check_threshold};
use crate::text::{MAX_N, Padding, Tokenizer};

pub const NGRAM_MATCH: TableFunction = TableFunction {
    name: "NGRAM_MATCH",
    inputs: 2..=2,
    arguments: &[
        &["on", "threshold", "n", "measure", "weighting", "aggregate", "padding", "normalize"],
        matching::ARGUMENTS,
    ],
    plan,
};

fn plan(call: &mut Call<'_>) -> Result<LogicalPlan> {
    let sides = Sides::read(call)?;
    let Some(on) = call.arguments.get("on") else {
        invalid!("name the column to match with on => column. The left input has: {}", list(sides.sides[0].names()));
    };
    let columns = sides.columns(require_column_pair("on", &on)?.map(|name| name.value.as_str()))?;
    for (side, column) in sides.sides.iter().zip(&columns) {
        let data_type = side.data_type(column)?;
        if !holds_text(&data_type) {
            invalid!(
                "on: {} of {} has the type {data_type}; it must be text or a list of texts",
                column.human_display(),
                side.role
            );
        }
    }

    let defaults = NgramMatch::default();
    let n = call.number("n")?.unwrap_or(defaults.tokenizer.n as f64);
    if n.fract() != 0.0 || !(1.0..=MAX_N as f64).contains(&n) {
        invalid!("n must be a whole number from 1 to {MAX_N}, but is {n}");
    }
    let paddings = [("words", Padding::Words), ("ends", Padding::Ends), ("none", Padding::None)];
    let measures = [("dice", Measure::Dice), ("jaccard", Measure::Jaccard), ("cosine", Measure::Cosine)];
    let operator = NgramMatch {
        tokenizer: Tokenizer {
            n: n as usize,
            padding: call.choice("padding", &paddings)?.unwrap_or(defaults.tokenizer.padding),
            normalize: call.flag("normalize")?.unwrap_or(defaults.tokenizer.normalize),
        },
        threshold: check_threshold(call.number("threshold")?.unwrap_or(defaults.threshold))?,
        measure: call.choice("measure", &measures)?.unwrap_or(defaults.measure),
        idf: call.choice("weighting", &[("none", false), ("idf", true)])?.unwrap_or(defaults.idf),
        aggregate: call
            .choice("aggregate", &[("max", Aggregate::Max), ("avg", Aggregate::Average)])?
            .unwrap_or(defaults.aggregate),
        ..defaults
    };
    sides.plan(call, Arc::new(operator), Output::LeftJoin, &[columns], Vec::new())
}
