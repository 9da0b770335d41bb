//! From the syntax tree of a table function to its logical plan.
//!
//! DataFusion's own table functions receive neither tables nor named arguments, so this is a
//! relation planner.

mod arguments;
mod binding;
mod call;
mod catalog;
mod checking;
mod cluster;
mod comparisons;
mod linkage;
mod matching;
mod ngram_match;
mod script;
mod side;

use std::sync::Weak;

use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::sql::sqlparser::ast::{ObjectName, TableFactor};
use parking_lot::RwLock;

use self::arguments::Arguments;
use self::call::Call;
use self::catalog::Catalog;
pub use self::script::parse_statements;
pub use self::side::plain_name;
use crate::error::Error;

struct TableFunction {
    name: &'static str,
    /// How many inputs come before the named arguments.
    inputs: std::ops::RangeInclusive<usize>,
    arguments: &'static [&'static [&'static str]],
    plan: fn(&mut Call<'_>) -> Result<LogicalPlan, Error>,
}

const TABLE_FUNCTIONS: &[TableFunction] = &[
    linkage::PRL_LINK,
    linkage::PRL_DEDUPE,
    linkage::PRL_TRAIN,
    linkage::PRL_BLOCKS,
    cluster::PRL_CLUSTER,
    checking::PRL_MODEL,
    checking::MATCH_QUALITY,
    ngram_match::NGRAM_MATCH,
];

#[derive(Debug)]
pub struct FunctionPlanner(Catalog);

impl FunctionPlanner {
    pub fn new(state: Weak<RwLock<SessionState>>, snapshot: SessionState) -> Self {
        Self(Catalog::new(state, snapshot))
    }
}

impl RelationPlanner for FunctionPlanner {
    fn plan_relation(
        &self,
        relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        let TableFactor::Table { name, alias, args, .. } = &relation else {
            return Ok(RelationPlanning::Original(Box::new(relation)));
        };
        let called = |function: &&TableFunction| name.to_string().eq_ignore_ascii_case(function.name);
        let plan = match (args, TABLE_FUNCTIONS.iter().find(called), quoted_path(name)) {
            (Some(arguments), Some(function), _) => {
                Arguments::sort(&arguments.args, function.inputs.clone(), &function.arguments.concat())
                    .and_then(|arguments| {
                        (function.plan)(&mut Call { arguments, context, catalog: &self.0, unchosen: Vec::new() })
                    })
                    .map_err(|error| planning_error(&format!("{}: ", function.name), error))?
            }
            (None, _, Some(path)) if !is_known(name, context) => {
                self.0.file(path, context.context_provider().options()).map_err(|error| planning_error("", error))?
            }
            _ => return Ok(RelationPlanning::Original(Box::new(relation))),
        };
        Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, alias.clone()))))
    }
}

fn planning_error(prefix: &str, error: Error) -> DataFusionError {
    match error {
        Error::Invalid(reason) => DataFusionError::Plan(format!("{prefix}{reason}")),
        other => other.into(),
    }
}

fn quoted_path(name: &ObjectName) -> Option<&str> {
    let [part] = &name.0[..] else { return None };
    part.as_ident().filter(|ident| ident.quote_style == Some('\'')).map(|ident| ident.value.as_str())
}

fn is_known(name: &ObjectName, context: &dyn RelationPlannerContext) -> bool {
    context
        .object_name_to_table_reference(name.clone())
        .and_then(|table| context.context_provider().get_table_source(table))
        .is_ok()
}
