//! `PRL_MODEL`, which lists the levels of a model as a table.

use std::sync::Arc;

use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use linkage_engine::link::model::file;
use linkage_io::error::Result;
use linkage_splink::RuleUse;

use super::call::{TableFunction, TableFunctionCall};
use super::linkage::load_model;

pub const PRL_MODEL: TableFunction = TableFunction { name: "PRL_MODEL", inputs: 1..=1, arguments: &[], plan };

fn plan(call: &mut TableFunctionCall<'_>) -> Result<LogicalPlan> {
    let source = call.arguments.positional[0].clone();
    let levels = file::as_levels(&load_model(call, &source, RuleUse::Ignore)?)?;
    let table = MemTable::try_new(levels.schema(), vec![vec![levels]])?;
    Ok(LogicalPlanBuilder::scan("prl_model", provider_as_source(Arc::new(table)), None)?.build()?)
}
