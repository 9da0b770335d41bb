//! What planning has decided for one execution plan.

use std::sync::Arc;

use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use linkage_engine::operator::Operator;
use linkage_engine::side::Side;

use super::right_source::RightSource;
use crate::sql::logical::MatchSpec;
use crate::sql::settings::Settings;

#[derive(Clone)]
pub struct ExecParams {
    pub spec: Arc<MatchSpec>,
    /// The operator that `spec` describes.
    pub operator: Arc<dyn Operator>,
    /// The left input, the right input, and then the tables that were given as named arguments.
    pub inputs: Vec<Arc<dyn ExecutionPlan>>,
    /// The condition that a pair must meet. It refers to the output columns of both inputs.
    pub only_if: Option<Arc<dyn PhysicalExpr>>,
    /// This is present if a later query could be seen to have the same right rows.
    pub right_source: Option<Arc<RightSource>>,
    pub settings: Settings,
    /// The number of output partitions.
    pub partitions: usize,
    pub metrics: ExecutionPlanMetricsSet,
}

impl ExecParams {
    pub fn input(&self, side: Side) -> &Arc<dyn ExecutionPlan> {
        &self.inputs[side as usize]
    }

    /// The steps that `EXPLAIN` lists. `EXPLAIN ANALYZE` has a time for each.
    pub fn steps(&self) -> Vec<&'static str> {
        let steps = [
            ("build", true),
            ("train", self.operator.trains()),
            ("search", true),
            ("resolve", self.left_rows_compete()),
        ];
        steps.into_iter().filter_map(|(name, is_taken)| is_taken.then_some(name)).collect()
    }

    /// Returns whether the whole left input is read into memory first, because the result for one left row
    /// depends on the others.
    pub fn materializes_left(&self) -> bool {
        self.left_rows_compete() || self.operator.needs_whole_left()
    }

    /// Returns whether left rows may compete for a right row, so that their candidates must be resolved together.
    pub fn left_rows_compete(&self) -> bool {
        self.spec.one_to_one || self.operator.left_rows_may_compete()
    }
}
