//! The argument `decisions`.

use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast;
use linkage_engine::constraints::DecisionKeys;
use linkage_engine::side::Side;
use linkage_io::error::{Result, invalid};

use super::arguments::quoted_text;
use super::call::TableFunctionCall;
use super::input_pair::{ExprPair, InputPair};
use super::input_table::InputTable;

pub const VERDICT: &str = "is_match";

/// Plans a table of decisions. Of a path it reads only the two `keys` and the verdict, so that a folder can collect the
/// reviews of different calls, in any format.
pub fn relation(call: &mut TableFunctionCall<'_>, argument: &ast::Expr, keys: &[String; 2]) -> Result<LogicalPlan> {
    let Some(path) = quoted_text(argument) else { return call.relation(argument) };
    let columns = keys.iter().cloned().chain([VERDICT.to_owned()]).collect();
    call.resolver.file(path, Some(columns), call.context.context_provider().options())
}

/// Plans the decisions as a table of the left key, the right key and `is_match`, if the call has any. `add_keys` gives
/// the inputs' keys their position among the operator's columns.
pub fn read(
    call: &mut TableFunctionCall<'_>,
    inputs: &InputPair,
    add_keys: impl FnOnce(ExprPair) -> Result<usize>,
) -> Result<Option<(DecisionKeys, LogicalPlan)>> {
    let Some(argument) = call.arguments.get("decisions") else { return Ok(None) };
    let [Some(left), Some(right)] = inputs.keys.clone() else {
        invalid!("decisions name rows by their keys, so each input needs one. Name it with id => ...")
    };
    let names = [format!("a_{}", left.name), format!("b_{}", right.name)];
    let table = InputTable { plan: relation(call, &argument, &names)?, role: "decisions" };
    let column = |name: &str, alias: &str| -> Result<Expr> {
        let column: Expr = table.column(name)?.into();
        table.kind(&column).map(|_| column.alias(alias))
    };
    let columns = [column(&names[Side::Left], "a")?, column(&names[Side::Right], "b")?, column(VERDICT, VERDICT)?];
    let keys: ExprPair = [left.into(), right.into()];
    let [left, right] = Side::BOTH.map(|side| inputs.tables[side].is_number(&keys[side]));
    let options = DecisionKeys {
        are_numbers: [left?, right?],
        is_self_join: call.arguments.positional.len() == 1,
        column: add_keys(keys)?,
    };
    Ok(Some((options, LogicalPlanBuilder::from(table.plan.clone()).project(columns)?.build()?)))
}
