//! `PRL_QUESTIONS`, which picks the pairs whose answers would teach a model most, and lays them out for a person.

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, ident};
use linkage_engine::link::{LinkOptions, QUESTION_NUMBER};
use linkage_engine::side::Side;
use linkage_io::error::{Result, invalid};

use super::call::{TableFunction, TableFunctionCall};
use super::input_pair::{InputPair, ResultShape};
use super::input_table::InputTable;
use super::linkage::{self, TRAIN_ARGUMENTS};
use super::matches::{Matches, PREFIXES};
use crate::sql::logical::OperatorSpec;

pub const PRL_QUESTIONS: TableFunction = TableFunction {
    name: "PRL_QUESTIONS",
    inputs: 1..=2,
    arguments: &[TRAIN_ARGUMENTS[0], TRAIN_ARGUMENTS[1], &["rows", "details"]],
    plan,
};

/// These take a few minutes, and the next ones are then picked with their answers.
const DEFAULT_QUESTIONS: usize = 25;
pub const MAX_QUESTIONS: usize = 1000;

fn plan(call: &mut TableFunctionCall<'_>) -> Result<LogicalPlan> {
    let rows = call.count("rows")?.unwrap_or(DEFAULT_QUESTIONS);
    if rows > MAX_QUESTIONS {
        invalid!("rows is {rows}; the most is {MAX_QUESTIONS}. Several small rounds teach more than one large one");
    }
    let inputs = InputPair::read(call)?;
    let [Some(left_key), Some(right_key)] = &inputs.keys else {
        invalid!("answers name rows by their keys, so each input needs one. Name it with id => ...")
    };
    let mut learns = true;
    let operator = |options: LinkOptions| {
        learns = options.learns_from_matches();
        OperatorSpec::Questions(LinkOptions { questions: rows, ..options })
    };
    let table = InputTable {
        plan: linkage::plan_over(call, &inputs, operator, ResultShape::Questions, None)?,
        role: "the pairs",
    };
    if !learns {
        invalid!("every comparison has its m, so answers would teach nothing. For doubtful pairs, use PRL_REVIEW");
    }
    let key = |side: Side, key: &Column| table.column(&format!("{}{}", PREFIXES[side], key.name));
    let matches = Matches { keys: [key(Side::Left, left_key)?, key(Side::Right, right_key)?], table };
    let [left, right] = matches.keys.clone().map(Expr::from);
    let mut output = matches.layout(|column| Some(column.clone().into()))?;
    output.extend(matches.table.find("details")?.map(Expr::from));
    Ok(LogicalPlanBuilder::from(matches.table.plan)
        // No answer can name a row without a key.
        .filter(left.is_not_null().and(right.is_not_null()))?
        .sort([ident(QUESTION_NUMBER).sort(true, false)])?
        // DataFusion drops the order of a subquery that has no limit.
        .limit(0, Some(rows))?
        .project(output)?
        .build()?)
}
