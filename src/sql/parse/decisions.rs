//! The arguments `decisions` and `pairs`, which name pairs of rows by their keys.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, lit};
use datafusion::sql::sqlparser::ast;
use linkage_engine::constraints::{DECIDED_AT, DecisionKeys};
use linkage_engine::side::Side;
use linkage_io::error::{Result, invalid};

use super::arguments::quoted_text;
use super::call::TableFunctionCall;
use super::input_pair::{ExprPair, InputPair};
use super::input_table::InputTable;

pub const VERDICT: &str = "is_match";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PairArgument {
    Decisions,
    /// Each pair is read as a yes.
    Pairs,
}

/// Plans a table of decisions. Of a path it reads only the two `keys`, the verdict and its time, so that a folder can
/// collect the reviews of different calls, in any format.
pub fn relation(call: &mut TableFunctionCall<'_>, argument: &ast::Expr, keys: &[String; 2]) -> Result<LogicalPlan> {
    let Some(path) = quoted_text(argument) else { return call.relation(argument) };
    let columns = keys.iter().cloned().chain([VERDICT, DECIDED_AT].map(str::to_owned)).collect();
    call.resolver.file(path, Some(columns), call.context.context_provider().options())
}

/// If the call has the argument, this appends it to the operator's `tables`, as the left key, the right key, `is_match`
/// and `decided_at`. `add_keys` gives the inputs' keys their position among the operator's columns.
pub fn read(
    call: &mut TableFunctionCall<'_>,
    argument: PairArgument,
    inputs: &InputPair,
    tables: &mut Vec<LogicalPlan>,
    add_keys: impl FnOnce(ExprPair) -> Result<usize>,
) -> Result<Option<DecisionKeys>> {
    let has_verdicts = argument == PairArgument::Decisions;
    let role = if has_verdicts { "decisions" } else { "pairs" };
    let Some(given) = call.arguments.get(role) else { return Ok(None) };
    let [Some(left), Some(right)] = inputs.keys.clone() else {
        invalid!("{role} name rows by their keys, so each input needs one. Name it with id => ...")
    };
    let names = [format!("a_{}", left.name), format!("b_{}", right.name)];
    let plan = if has_verdicts { relation(call, &given, &names)? } else { call.relation(&given)? };
    let table = InputTable { plan, role };
    let column = |name: &str| -> Result<Expr> {
        let column: Expr = table.column(name)?.into();
        table.kind(&column).map(|_| column)
    };
    let (a, b) = (column(&names[Side::Left])?, column(&names[Side::Right])?);
    let has_times = has_verdicts && table.find(DECIDED_AT)?.is_some();
    let columns = [
        a.clone().alias("a"),
        b.clone().alias("b"),
        if has_verdicts { column(VERDICT)? } else { lit(true) }.alias(VERDICT),
        if has_times { column(DECIDED_AT)? } else { lit(ScalarValue::Utf8(None)) }.alias(DECIDED_AT),
    ];
    let keys: ExprPair = [left.into(), right.into()];
    let [left, right] = Side::BOTH.map(|side| inputs.tables[side].is_number(&keys[side]));
    let options = DecisionKeys {
        table: tables.len(),
        are_numbers: [left?, right?],
        is_self_join: call.arguments.positional.len() == 1,
        column: add_keys(keys)?,
    };
    let mut rows = LogicalPlanBuilder::from(table.plan.clone());
    if !has_verdicts {
        // A result has a row for each left row without a match, which is no pair.
        rows = rows.filter(a.is_not_null().and(b.is_not_null()))?;
    }
    tables.push(rows.project(columns)?.build()?);
    Ok(Some(options))
}
