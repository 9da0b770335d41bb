//! The functions that look at a model or a result: `PRL_MODEL` and `MATCH_QUALITY`.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast, lit};

use super::TableFunction;
use super::arguments::require_column_pair;
use super::call::Call;
use super::linkage::load_model;
use super::matching::{Output, Sides};
use super::side::Side;
use crate::error::{Result, invalid, list};
use crate::prl::MatchQuality;
use crate::prl::model::file;

pub const PRL_MODEL: TableFunction =
    TableFunction { name: "PRL_MODEL", inputs: 1..=1, arguments: &[], plan: model_levels };

pub const MATCH_QUALITY: TableFunction =
    TableFunction { name: "MATCH_QUALITY", inputs: 2..=2, arguments: &[&["id"]], plan: match_quality };

fn model_levels(call: &mut Call<'_>) -> Result<LogicalPlan> {
    let source = call.arguments.positional[0].clone();
    let levels = file::as_levels(&load_model(call, &source)?)?;
    let table = MemTable::try_new(levels.schema(), vec![vec![levels]])?;
    Ok(LogicalPlanBuilder::scan("prl_model", provider_as_source(Arc::new(table)), None)?.build()?)
}

fn match_quality(call: &mut Call<'_>) -> Result<LogicalPlan> {
    let (matches, truth) =
        (Side { plan: call.input(0)?, role: "the table of matches" }, Side { plan: call.input(1)?, role: "the truth" });
    if truth.names().count() < 2 {
        invalid!("the truth needs the left and the right key as its first two columns");
    }
    let id = call.arguments.get("id");
    let id = id.as_ref().map(|id| require_column_pair("id", id)).transpose()?;
    let key_pair = |half: usize| -> Result<[Expr; 2]> {
        let prefix = ["a_", "b_"][half];
        let by_id = format!("{prefix}{}", id.map_or("id", |names| &names[half].value));
        let first = matches
            .names()
            .find(|name| name.to_lowercase().starts_with(prefix))
            .filter(|name| name.to_lowercase().ends_with("_id"));
        let name = if id.is_some() || matches.find(&by_id)?.is_some() { &by_id } else { first.unwrap_or(&by_id) };
        Ok([matches.column(name)?.into(), truth.column_at(half).into()])
    };
    let Some(score) = matches.find("weight")?.or(matches.find("similarity")?) else {
        invalid!("the table of matches has neither weight nor similarity. Its columns are: {}", list(matches.names()));
    };
    let attributes = [key_pair(0)?, key_pair(1)?, [cast(score.into(), DataType::Float64), lit(ScalarValue::Null)]];
    let kinds =
        |key: usize| -> Result<_> { Ok([matches.kind(&attributes[key][0])?, truth.kind(&attributes[key][1])?]) };
    let operator = Arc::new(MatchQuality { kinds: [kinds(0)?, kinds(1)?] });
    Sides { sides: [matches, truth], keys: [None, None] }.plan(call, operator, Output::Summary, &attributes, Vec::new())
}
