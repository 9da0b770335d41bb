//! `MATCH_QUALITY`, which compares a table of matches with the true pairs.

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, LogicalPlan, cast, lit};
use linkage_engine::entities::MatchQuality;
use linkage_engine::side::Side;

use super::arguments::require_column_pair;
use super::call::{TableFunction, TableFunctionCall};
use super::input_pair::{InputPair, ResultShape};
use super::input_table::InputTable;
use crate::error::{Result, invalid, list};
use crate::sql::logical::OperatorSpec;

pub const MATCH_QUALITY: TableFunction =
    TableFunction { name: "MATCH_QUALITY", inputs: 2..=2, arguments: &[&["id"]], plan };

fn plan(call: &mut TableFunctionCall<'_>) -> Result<LogicalPlan> {
    let (matches, truth) = (
        InputTable { plan: call.input(0)?, role: "the table of matches" },
        InputTable { plan: call.input(1)?, role: "the truth" },
    );
    if truth.names().count() < 2 {
        invalid!("the truth needs the left and the right key as its first two columns");
    }
    let id = call.arguments.get("id");
    let id = id.as_ref().map(|id| require_column_pair("id", id)).transpose()?;
    let key_pair = |side: Side| -> Result<[Expr; 2]> {
        let prefix = ["a_", "b_"][side];
        let by_id = format!("{prefix}{}", id.map_or("id", |names| &names[side].value));
        let first = matches
            .names()
            .find(|name| name.to_lowercase().starts_with(prefix))
            .filter(|name| name.to_lowercase().ends_with("_id"));
        let name = if id.is_some() || matches.find(&by_id)?.is_some() { &by_id } else { first.unwrap_or(&by_id) };
        Ok([matches.column(name)?.into(), truth.column_at(side as usize).into()])
    };
    let Some(score) = matches.find("weight")?.or(matches.find("similarity")?) else {
        invalid!("the table of matches has neither weight nor similarity. Its columns are: {}", list(matches.names()));
    };
    let attributes = [
        key_pair(Side::Left)?,
        key_pair(Side::Right)?,
        [cast(score.into(), DataType::Float64), lit(ScalarValue::Null)],
    ];
    let kinds =
        |key: usize| -> Result<_> { Ok([matches.kind(&attributes[key][0])?, truth.kind(&attributes[key][1])?]) };
    let operator = OperatorSpec::MatchQuality(MatchQuality { kinds: [kinds(0)?, kinds(1)?] });
    InputPair { tables: [matches, truth], keys: [None, None] }.plan(
        call,
        operator,
        ResultShape::Summary,
        &attributes,
        Vec::new(),
    )
}
