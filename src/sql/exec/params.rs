//! What planning has decided for one execution plan.

use std::sync::Arc;

use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;

use crate::sql::logical::MatchSpec;
use crate::sql::settings::Settings;

#[derive(Clone)]
pub struct ExecParams {
    pub spec: Arc<MatchSpec>,
    /// The left input, the right input, and then the tables that were given as named arguments.
    pub inputs: Vec<Arc<dyn ExecutionPlan>>,
    /// The condition that a pair must meet. It refers to the output columns of both inputs.
    pub only_if: Option<Arc<dyn PhysicalExpr>>,
    pub settings: Settings,
    /// The number of output partitions.
    pub partitions: usize,
    pub metrics: ExecutionPlanMetricsSet,
}

impl ExecParams {
    /// Returns whether the whole left input is read into memory first, because the result for one left row
    /// depends on the others.
    pub fn materializes_left(&self) -> bool {
        self.spec.one_to_one || self.spec.operator.needs_whole_left()
    }
}
