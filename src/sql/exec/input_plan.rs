//! What execution needs to know about the plan of an input, and how to read it in a fixed order.

use std::sync::Arc;

use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::streaming::StreamingTableExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::unnest::UnnestExec;
use datafusion::physical_plan::{ExecutionPlan, StatisticsArgs, StatisticsContext};
use linkage_engine::column::Rows;

use super::guard::GuardExec;
use crate::sql::logical::InputLayout;

/// Returns the number of rows that the plan's statistics predict. It may be an estimate.
pub fn expected_rows(plan: &dyn ExecutionPlan) -> Option<usize> {
    StatisticsContext::new().compute(plan, &StatisticsArgs::new()).ok()?.num_rows.get_value().copied()
}

/// Returns whether the plan only scans tables and works on single rows. Its partitions then hold rows in
/// a fixed order, and can be read one after another.
pub fn only_scans(plan: &Arc<dyn ExecutionPlan>) -> bool {
    plan.is::<DataSourceExec>()
        || plan.is::<StreamingTableExec>()
        || (is_row_wise(plan) && plan.children().into_iter().all(only_scans))
}

/// Returns whether every machine that reads these rows from the plan ranks them in the same order.
pub fn has_fixed_ranks(plan: &Arc<dyn ExecutionPlan>, rows: &Rows) -> bool {
    only_scans(plan) || (InputLayout::of(&plan.schema()).key.is_some() && !rows.repeats_key)
}

/// Returns whether the plan's topmost node keeps the order of its rows and accepts any partitioning.
pub fn is_row_wise(plan: &Arc<dyn ExecutionPlan>) -> bool {
    plan.is::<ProjectionExec>()
        || plan.is::<FilterExec>()
        || plan.is::<CooperativeExec>()
        || plan.is::<GuardExec>()
        || plan.is::<UnionExec>()
        || plan.is::<UnnestExec>()
}

/// Returns a context in which idle partitions of a file scan do not take files from busy ones, which
/// would make the order of the rows depend on timing.
pub fn without_work_stealing(context: &TaskContext) -> Arc<TaskContext> {
    let mut config = context.session_config().clone();
    config.options_mut().execution.enable_file_stream_work_stealing = false;
    Arc::new(TaskContext::new(
        context.task_id(),
        context.session_id(),
        config,
        context.scalar_functions().clone(),
        context.higher_order_functions().clone(),
        context.aggregate_functions().clone(),
        context.window_functions().clone(),
        context.runtime_env(),
    ))
}
