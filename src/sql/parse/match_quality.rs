//! `MATCH_QUALITY`, which compares a table of matches with the true pairs.

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, LogicalPlan, cast, lit};
use linkage_engine::entities::MatchQuality;
use linkage_engine::side::Side;
use linkage_io::error::{Result, invalid, list};

use super::call::{TableFunction, TableFunctionCall};
use super::decisions;
use super::input_pair::{InputPair, ResultShape};
use super::input_table::InputTable;
use super::matches::Matches;
use crate::sql::logical::OperatorSpec;

pub const MATCH_QUALITY: TableFunction =
    TableFunction { name: "MATCH_QUALITY", inputs: 2..=2, arguments: &[&["id", "complete"]], plan };

fn plan(call: &mut TableFunctionCall<'_>) -> Result<LogicalPlan> {
    let Matches { table: matches, keys } = Matches::read(call)?;
    // A folder of reviews is no one table if their other columns differ.
    let (argument, names) = (call.arguments.positional[1].clone(), keys.each_ref().map(|key| key.name.clone()));
    let plan = call.input(1).or_else(|error| decisions::relation(call, &argument, &names).map_err(|_| error))?;
    let truth = InputTable { plan, role: "the truth" };
    let verdicts = truth.find("is_match")?;
    let others: Vec<_> =
        truth.plan.schema().columns().into_iter().filter(|own| Some(own) != verdicts.as_ref()).collect();
    if others.len() < 2 {
        invalid!("the truth needs the left and the right key as its first two columns");
    }
    // Decisions name their keys, wherever those stand.
    let named = [truth.find(&keys[Side::Left].name)?, truth.find(&keys[Side::Right].name)?];
    let true_keys = match named {
        [Some(left), Some(right)] if verdicts.is_some() => [left, right],
        _ => [others[0].clone(), others[1].clone()],
    };
    let key_pair = |side: Side| [keys[side].clone().into(), true_keys[side].clone().into()];
    let has_verdicts = verdicts.is_some();
    let verdicts = verdicts.map_or(lit(ScalarValue::Null), Expr::from);
    truth.kind(&verdicts)?;
    let Some(score) = matches.find("weight")?.or(matches.find("similarity")?) else {
        invalid!("the table of matches has neither weight nor similarity. Its columns are: {}", list(matches.names()));
    };
    let attributes = [key_pair(Side::Left), key_pair(Side::Right), [cast(score.into(), DataType::Float64), verdicts]];
    let kinds =
        |key: usize| -> Result<_> { Ok([matches.kind(&attributes[key][0])?, truth.kind(&attributes[key][1])?]) };
    let is_complete = call.flag("complete")?.unwrap_or(true);
    let operator =
        OperatorSpec::MatchQuality(MatchQuality { kinds: [kinds(0)?, kinds(1)?], has_verdicts, is_complete });
    InputPair { tables: [matches, truth], keys: [None, None] }.plan(
        call,
        operator,
        ResultShape::Summary,
        &attributes,
        Vec::new(),
    )
}
