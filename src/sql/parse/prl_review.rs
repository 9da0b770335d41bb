//! `PRL_REVIEW`, which picks the pairs of a result that a person should look at.

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, LogicalPlan, lit};
use linkage_engine::entities::Review;
use linkage_io::error::Result;

use super::call::{TableFunction, TableFunctionCall};
use super::matches::Matches;
use crate::sql::logical::OperatorSpec;

pub const PRL_REVIEW: TableFunction =
    TableFunction { name: "PRL_REVIEW", inputs: 1..=1, arguments: &[&["rows", "id"]], plan };

/// A person gets through about this many in an hour or two.
const DEFAULT_ROWS: usize = 200;

fn plan(call: &mut TableFunctionCall<'_>) -> Result<LogicalPlan> {
    let rows = call.count("rows")?.unwrap_or(DEFAULT_ROWS);
    let matches = Matches::read(call)?;
    let (table, (score, has_weights)) = (&matches.table, matches.score()?);
    let flag =
        |name: &str| -> Result<Expr> { Ok(table.find(name)?.map_or(lit(false), |flag| Expr::from(flag).is_true())) };
    let (paired, _) = matches.value_columns()?;

    let mut attributes = vec![score.clone(), matches.is_link()?, flag("tied")?];
    let is_flat = |pair: &&[Column; 2]| pair.iter().all(|column| table.kind(&column.clone().into()).is_ok());
    attributes.extend(paired.iter().filter(is_flat).flatten().cloned().map(Expr::from));
    let is_open = score.is_not_null().and(!flag("decided")?);
    let picked = matches.pick(OperatorSpec::Review(Review { has_weights }), rows, is_open, attributes)?;
    Ok(picked.project(matches.layout(|column| matches.picked(column))?)?.build()?)
}
