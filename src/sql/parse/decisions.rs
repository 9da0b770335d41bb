//! The argument `decisions`.

use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use linkage_engine::constraints::DecisionKeys;
use linkage_engine::side::Side;

use super::call::TableFunctionCall;
use super::input_pair::{ExprPair, InputPair};
use super::input_table::InputTable;
use crate::error::{Result, invalid};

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
    let table = InputTable { plan: call.relation(&argument)?, role: "decisions" };
    let column = |name: &str, alias: &str| -> Result<Expr> {
        let column: Expr = table.column(name)?.into();
        table.kind(&column).map(|_| column.alias(alias))
    };
    let columns = [
        column(&format!("a_{}", left.name), "a")?,
        column(&format!("b_{}", right.name), "b")?,
        column("is_match", "is_match")?,
    ];
    let keys: ExprPair = [left.into(), right.into()];
    let [left, right] = Side::BOTH.map(|side| inputs.tables[side].is_number(&keys[side]));
    let options = DecisionKeys {
        are_numbers: [left?, right?],
        is_self_join: call.arguments.positional.len() == 1,
        column: add_keys(keys)?,
    };
    Ok(Some((options, LogicalPlanBuilder::from(table.plan.clone()).project(columns)?.build()?)))
}
