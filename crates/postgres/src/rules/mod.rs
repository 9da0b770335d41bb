//! Rules that mend a logical plan after its types have been coerced, and before it is optimized.

mod arithmetic;
mod catalog_types;
mod decorrelation;
mod lateral;
mod row_by_row;
mod subqueries;
mod walk;
mod zones;

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::AnalyzerRule;

use self::catalog_types::with_catalog_types;
use self::walk::rewrite_expressions;
use self::zones::in_local_time;
use crate::scope::Scope;

pub fn add_to(state: &mut SessionState, scope: &Arc<Scope>) {
    state.add_analyzer_rule(Arc::new(Rules(Arc::clone(scope))));
}

#[derive(Debug)]
struct Rules(Arc<Scope>);

impl AnalyzerRule for Rules {
    fn name(&self) -> &str {
        "postgresql"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let mended = plan.transform_up_with_subqueries(|node| {
            let node = arithmetic::guard_divisions(node)?;
            let inputs: Vec<LogicalPlan> = node.inputs().into_iter().cloned().collect();
            let is_condition = matches!(node, LogicalPlan::Filter(_) | LogicalPlan::Join(_));
            rewrite_expressions(node, |expr, schema| {
                match in_local_time(&expr, schema, &self.0)?.or_else(|| with_catalog_types(&expr, &inputs, &self.0)) {
                    Some(mended) => Ok(Transformed::yes(mended)),
                    None => arithmetic::checked(expr, schema, is_condition),
                }
            })
        })?;
        decorrelation::make_executable(mended.data, &self.0)
    }
}
