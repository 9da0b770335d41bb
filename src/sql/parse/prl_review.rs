//! `PRL_REVIEW`, which picks the pairs of a result that a person should look at, and lays them out for that.

use arrow::datatypes::DataType;
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast, ident, lit};
use linkage_engine::entities::Review;
use linkage_engine::side::Side;
use linkage_io::error::{Result, invalid, list};

use super::call::{TableFunction, TableFunctionCall};
use super::decisions::VERDICT;
use super::input_table::InputTable;
use super::matches::{Matches, PREFIXES};
use crate::sql::logical::{MatchNode, MatchSpec, NodeInput, OperatorSpec};

pub const PRL_REVIEW: TableFunction =
    TableFunction { name: "PRL_REVIEW", inputs: 1..=1, arguments: &[&["rows", "id"]], plan };

/// A person gets through about this many in an hour or two.
const DEFAULT_ROWS: usize = 200;

fn plan(call: &mut TableFunctionCall<'_>) -> Result<LogicalPlan> {
    let rows = call.count("rows")?.unwrap_or(DEFAULT_ROWS);
    let matches = Matches::read(call)?;
    let Matches { table, keys } = &matches;
    let scores = scores(table)?;
    let Some(score) = scores[1..].iter().chain(&scores[..1]).flatten().next() else {
        invalid!(
            "the table of matches has no probability, weight or similarity. Its columns are: {}",
            list(table.names())
        );
    };
    let flag =
        |name: &str| -> Result<Expr> { Ok(table.find(name)?.map_or(lit(false), |flag| Expr::from(flag).is_true())) };
    let is_link = table.find("status")?.map_or(lit(true), |status| Expr::from(status).eq(lit("link")));
    let (paired, _) = value_columns(&matches)?;

    let mut attributes: Vec<Expr> = keys.iter().cloned().map(Expr::from).collect();
    attributes.extend([cast(score.clone().into(), DataType::Float64), is_link, flag("tied")?]);
    let is_flat = |pair: &&[Column; 2]| pair.iter().all(|column| table.kind(&column.clone().into()).is_ok());
    attributes.extend(paired.iter().filter(is_flat).flatten().cloned().map(Expr::from));
    let is_open = Expr::from(score.clone()).is_not_null().and(!flag("decided")?);
    let columns = table.plan.schema().columns();
    let right = NodeInput {
        plan: LogicalPlanBuilder::from(table.plan.clone()).filter(is_open)?.build()?,
        names: (0..columns.len()).map(|index| Some(index.to_string())).collect(),
        key: None,
        attributes,
    };
    let left = NodeInput {
        plan: LogicalPlanBuilder::empty(true).build()?,
        names: Vec::new(),
        key: None,
        attributes: vec![lit(true)],
    };
    let operator = OperatorSpec::Review(Review { has_weights: Some(score) == scores[0].as_ref() });
    let spec = MatchSpec { operator, top_k: rows, one_to_one: false, keeps_unmatched: false };

    let of_pair = |column: &Column| {
        Some(ident(format!("b_{}", columns.iter().position(|own| own == column)?)).alias(&column.name))
    };
    let picked = LogicalPlanBuilder::from(MatchNode::new(spec, [left, right], Vec::new())?.into_plan());
    Ok(picked.project(layout(&matches, of_pair)?)?.build()?)
}

/// The columns of a review: an empty verdict, the keys, the scores, and the values side by side. `value_of` gives the
/// expression for a column of the matches.
pub fn layout(matches: &Matches, value_of: impl Fn(&Column) -> Option<Expr>) -> Result<Vec<Expr>> {
    let (scores, (paired, others)) = (scores(&matches.table)?, value_columns(matches)?);
    let shown = matches.keys.iter().chain(scores.iter().flatten()).chain(paired.iter().flatten()).chain(&others);
    Ok([lit(ScalarValue::Utf8(None)).alias(VERDICT)].into_iter().chain(shown.filter_map(value_of)).collect())
}

fn scores(table: &InputTable) -> Result<[Option<Column>; 3]> {
    Ok([table.find("weight")?, table.find("probability")?, table.find("similarity")?])
}

/// Returns the columns that both rows of a pair have, and then those that only one has.
fn value_columns(Matches { table, keys }: &Matches) -> Result<(Vec<[Column; 2]>, Vec<Column>)> {
    let is_value =
        |column: &Column| !keys.contains(column) && PREFIXES.iter().any(|prefix| column.name.starts_with(prefix));
    let (mut paired, mut others) =
        (Vec::new(), Vec::from_iter(table.plan.schema().columns().into_iter().filter(is_value)));
    for left in others.clone() {
        if let Some(name) = left.name.strip_prefix(PREFIXES[Side::Left])
            && let Some(right) =
                table.find(&format!("{}{name}", PREFIXES[Side::Right]))?.filter(|own| others.contains(own))
        {
            others.retain(|own| ![&left, &right].contains(&own));
            paired.push([left, right]);
        }
    }
    Ok((paired, others))
}
