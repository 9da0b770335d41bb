//! Recognises our table functions and quoted file paths in a FROM clause.
//!
//! DataFusion's own table functions receive neither tables nor named arguments, so this is a relation planner.

use std::sync::{Arc, Weak};

use datafusion::catalog::{TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::common::plan_err;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SessionState;
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::prelude::SessionContext;
use datafusion::sql::sqlparser::ast::{ObjectName, TableFactor};
use linkage_io::error::Error;
use parking_lot::RwLock;

use super::arguments::{CallArguments, quoted_path};
use super::call::{TableFunction, TableFunctionCall};
use super::resolver::TableResolver;
use super::{
    linkage, match_quality, ngram_match, prl_audit, prl_cluster, prl_encode, prl_model, prl_questions, prl_review,
    prl_union,
};

const TABLE_FUNCTIONS: &[TableFunction] = &[
    linkage::PRL_LINK,
    linkage::PRL_DEDUPE,
    linkage::PRL_TRAIN,
    linkage::PRL_BLOCKS,
    prl_cluster::PRL_CLUSTER,
    prl_union::PRL_UNION,
    prl_encode::PRL_ENCODE,
    prl_model::PRL_MODEL,
    prl_questions::PRL_QUESTIONS,
    prl_review::PRL_REVIEW,
    prl_audit::PRL_AUDIT,
    match_quality::MATCH_QUALITY,
    ngram_match::NGRAM_MATCH,
];

/// Returns the names of a table function's named arguments. Any other function has none.
pub fn named_arguments(function: &str) -> Vec<&'static str> {
    let known = TABLE_FUNCTIONS.iter().find(|known| known.name.eq_ignore_ascii_case(function));
    known.map_or(Vec::new(), |known| known.arguments.concat())
}

/// Tells DataFusion the names of the table functions, so that it lists them.
pub fn list_table_functions(context: &SessionContext) {
    for function in TABLE_FUNCTIONS {
        context.register_udtf(&function.name.to_lowercase(), Arc::new(ListedFunction(function.name)));
    }
}

/// The relation planner takes every call but those after LATERAL, so DataFusion makes only these.
#[derive(Debug)]
struct ListedFunction(&'static str);

impl TableFunctionImpl for ListedFunction {
    fn call_with_args(&self, _: TableFunctionArgs) -> Result<Arc<dyn TableProvider>> {
        plan_err!("{} cannot follow LATERAL, because it takes whole tables", self.0)
    }
}

#[derive(Debug)]
pub struct TableFunctionPlanner(TableResolver);

impl TableFunctionPlanner {
    pub fn new(state: Weak<RwLock<SessionState>>, snapshot: SessionState) -> Self {
        Self(TableResolver::new(state, snapshot))
    }
}

impl RelationPlanner for TableFunctionPlanner {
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
                CallArguments::parse(&arguments.args, function.inputs.clone(), &function.arguments.concat())
                    .and_then(|arguments| {
                        (function.plan)(&mut TableFunctionCall {
                            arguments,
                            context,
                            resolver: &self.0,
                            implicitly_ignored: Vec::new(),
                        })
                    })
                    .map_err(|error| planning_error(&format!("{}: ", function.name), error))?
            }
            (None, _, Some(path)) if !is_known_table(name, context) => self
                .0
                .file(path, None, context.context_provider().options())
                .map_err(|error| planning_error("", error))?,
            _ => return Ok(RelationPlanning::Original(Box::new(relation))),
        };
        Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, alias.clone()))))
    }
}

fn planning_error(prefix: &str, error: Error) -> DataFusionError {
    match error {
        Error::Invalid(reason) => DataFusionError::Plan(format!("{prefix}{reason}")),
        Error::Coded(code, reason) => Error::Coded(code, format!("{prefix}{reason}")).into(),
        other => other.into(),
    }
}

fn is_known_table(name: &ObjectName, context: &dyn RelationPlannerContext) -> bool {
    context
        .object_name_to_table_reference(name.clone())
        .and_then(|table| context.context_provider().get_table_source(table))
        .is_ok()
}
