//! `PRL_AUDIT`, which draws a random sample of a result's pairs for a person to judge.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, LogicalPlan, ident, lit};
use linkage_engine::entities::{Audit, SAMPLING_WEIGHT};
use linkage_engine::side::Side;
use linkage_io::error::{Result, invalid};

use super::arguments::require_column_pair;
use super::call::{TableFunction, TableFunctionCall};
use super::matches::Matches;
use crate::sql::logical::OperatorSpec;

pub const PRL_AUDIT: TableFunction =
    TableFunction { name: "PRL_AUDIT", inputs: 1..=1, arguments: &[&["rows", "seed", "by", "id"]], plan };

/// The column of `by` is repeated with this before its name, so that an answered audit tells what it was drawn by.
pub const GROUP_PREFIX: &str = "stratum_";
/// These give a precision near 95% to within about three points.
const DEFAULT_ROWS: usize = 400;

fn plan(call: &mut TableFunctionCall<'_>) -> Result<LogicalPlan> {
    let (rows, seed) = (call.count("rows")?.unwrap_or(DEFAULT_ROWS), call.number("seed")?.unwrap_or(0.0));
    if seed.fract() != 0.0 {
        invalid!("seed must be a whole number, but is {seed}");
    }
    let matches = Matches::read(call)?;
    let group = |by| matches.group_column(&require_column_pair("by", &by)?[Side::Left].value);
    let (group, (score, has_weights)) = (call.arguments.get("by").map(group).transpose()?, matches.score()?);
    let [left, right] = matches.keys.clone().map(Expr::from);
    let is_pair = score.clone().is_not_null().and(left.is_not_null()).and(right.is_not_null());
    let attributes = vec![score, matches.status()?, group.clone().map_or(lit(ScalarValue::Null), Expr::from)];
    let operator = OperatorSpec::Audit(Audit { rows, seed: seed as i64, has_weights });

    let mut output = matches.layout(|column| matches.picked(column))?;
    output.push(ident(SAMPLING_WEIGHT));
    output.extend(
        group.and_then(|own| Some(matches.picked(&own)?.unalias().alias(format!("{GROUP_PREFIX}{}", own.name)))),
    );
    Ok(matches.pick(operator, rows, is_pair, attributes)?.project(output)?.build()?)
}
