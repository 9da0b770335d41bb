//! Adds the checks to a plan that DataFusion's operators lack: for a cancel, and for files that change.
//!
//! A scan or a join can give batch after batch without ever yielding, and a join whose filter fails gives none at all.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::datatypes::{DataType, Field};
use datafusion::common::Statistics;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{ColumnarValue, Operator, Volatility, create_udf};
use datafusion::physical_expr::expressions::BinaryExpr;
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec, NestedLoopJoinExecBuilder};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    ChildStats, DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties, StatisticsArgs,
};
use futures::{StreamExt, TryStreamExt, stream};
use linkage_engine::runtime::Cancel;
use linkage_io::error::{Error, from_engine};
use linkage_io::files::check_unchanged;

type PlanRef = Arc<dyn ExecutionPlan>;

const MAX_CONCURRENT_FILE_CHECKS: usize = 32;

pub fn add_guards(plan: PlanRef, cancel: &Cancel) -> Result<PlanRef> {
    let guard = |plan: PlanRef| {
        if !plan.children().is_empty() && !plan.name().ends_with("JoinExec") {
            return Ok(Transformed::no(plan));
        }
        Ok(Transformed::yes(GuardExec::around(with_checked_filter(plan, cancel)?, cancel)))
    };
    plan.transform_up(guard).data()
}

fn with_checked_filter(plan: PlanRef, cancel: &Cancel) -> Result<PlanRef> {
    let checked = |filter: &JoinFilter| {
        let expression = BinaryExpr::new(not_cancelled(cancel.clone()), Operator::And, Arc::clone(filter.expression()));
        JoinFilter::new(Arc::new(expression), filter.column_indices().to_vec(), Arc::clone(filter.schema()))
    };
    if let Some(join) = plan.downcast_ref::<NestedLoopJoinExec>() {
        Ok(Arc::new(NestedLoopJoinExecBuilder::from(join).with_filter(join.filter().map(checked)).build()?))
    } else if let Some(join) = plan.downcast_ref::<HashJoinExec>() {
        join.builder().with_filter(join.filter().map(checked)).build_exec()
    } else {
        Ok(plan)
    }
}

/// An expression that is true, and fails once the flag is set.
fn not_cancelled(cancel: Cancel) -> Arc<dyn PhysicalExpr> {
    let check =
        move |_: &[ColumnarValue]| cancel.check().map(|()| ColumnarValue::Scalar(true.into())).map_err(from_engine);
    let function = create_udf("not_cancelled", Vec::new(), DataType::Boolean, Volatility::Volatile, Arc::new(check));
    let field = Arc::new(Field::new(function.name(), DataType::Boolean, false));
    Arc::new(ScalarFunctionExpr::new(field.name(), Arc::new(function), Vec::new(), Arc::clone(&field), Arc::default()))
}

/// Passes its input's batches on until the flag is set. If it reads Parquet or Arrow files, they must stay the same.
#[derive(Clone)]
pub struct GuardExec {
    input: PlanRef,
    cancel: Cancel,
    /// Any partition may read any file, so the last one to end checks them all.
    ended_partitions: Arc<AtomicUsize>,
}

impl GuardExec {
    fn around(input: PlanRef, cancel: &Cancel) -> PlanRef {
        Arc::new(Self { input, cancel: cancel.clone(), ended_partitions: Arc::default() })
    }

    fn end_partition(&self) -> bool {
        (self.ended_partitions.fetch_add(1, Relaxed) + 1)
            .is_multiple_of(self.input.output_partitioning().partition_count())
    }

    async fn check_files(&self, context: &TaskContext) -> Result<()> {
        let scan = self.input.downcast_ref::<DataSourceExec>().and_then(|scan| scan.data_source().downcast_ref());
        let is_columnar = |scan: &&FileScanConfig| !["csv", "json"].contains(&scan.file_source().file_type());
        let Some(scan) = scan.filter(is_columnar) else { return Ok(()) };
        let store = &*context.runtime_env().object_store(&scan.object_store_url)?;
        let mut checks = Vec::new();
        for file in scan.file_groups.iter().flat_map(|group| group.iter()) {
            let name = file.path().filename().unwrap_or_default();
            checks.push(async move {
                let checked = check_unchanged(store, &file.object_meta).await;
                checked.map_err(|error| Error::Invalid(format!("cannot read '{name}': {error}")).into())
            });
        }
        stream::iter(checks).buffer_unordered(MAX_CONCURRENT_FILE_CHECKS).try_collect().await
    }
}

impl fmt::Debug for GuardExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl DisplayAs for GuardExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for GuardExec {
    fn name(&self) -> &str {
        "GuardExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&PlanRef> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<PlanRef>) -> Result<PlanRef> {
        Ok(Self::around(children.remove(0), &self.cancel))
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        vec![ChildStats::At(partition)]
    }

    fn statistics_from_inputs(&self, inputs: &[Arc<Statistics>], _: &StatisticsArgs) -> Result<Arc<Statistics>> {
        Ok(Arc::clone(&inputs[0]))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let batches = self.input.execute(partition, Arc::clone(&context))?;
        let next = |(mut batches, guard, context): (SendableRecordBatchStream, Self, Arc<TaskContext>)| async move {
            guard.cancel.check().map_err(from_engine)?;
            let next = batches.try_next().await;
            // A change also explains any error that the content has caused.
            if next.as_ref().map_or(true, |batch| batch.is_none() && guard.end_partition()) {
                guard.check_files(&context).await?;
            }
            Ok(next?.map(|batch| (batch, (batches, guard, context))))
        };
        let batches = stream::try_unfold((batches, self.clone(), context), next);
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}
