//! The execution plan of both operators.

mod chunk;
mod execution;
mod held;
mod input_plan;
mod keys;
mod partition;
mod payload;
mod pieces;
mod right;
mod share;
mod spool;

use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{exec_err, internal_datafusion_err};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType, SchedulingType};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning, PlanProperties,
};

use self::execution::Execution;
pub use self::input_plan::is_row_wise;
#[cfg(feature = "cluster")]
pub use self::input_plan::{only_scans, without_work_stealing};
use self::partition::{Portion, Running};
#[cfg(feature = "cluster")]
pub use self::share::Share;
use super::logical::MatchSpec;
use super::settings::Settings;

/// Shown as `PrlLinkExec` or `NgramMatchExec`, after its operator.
pub struct MatchExec {
    recipe: Recipe,
    properties: Arc<PlanProperties>,
    /// What the partitions share, from the first one's start.
    running: OnceLock<Arc<Running>>,
}

#[derive(Clone)]
struct Recipe {
    spec: Arc<MatchSpec>,
    /// Left, right, and then the tables among the named arguments.
    inputs: Vec<Arc<dyn ExecutionPlan>>,
    /// Over the output columns of both inputs.
    only_if: Option<Arc<dyn PhysicalExpr>>,
    settings: Settings,
    partitions: usize,
    metrics: ExecutionPlanMetricsSet,
}

impl Recipe {
    fn holds_left(&self) -> bool {
        self.spec.one_to_one || self.spec.operator.needs_whole_left()
    }
}

impl MatchExec {
    pub fn new(
        spec: Arc<MatchSpec>,
        inputs: Vec<Arc<dyn ExecutionPlan>>,
        only_if: Option<Arc<dyn PhysicalExpr>>,
        settings: Settings,
    ) -> Self {
        Self::following(Recipe {
            spec,
            inputs,
            only_if,
            settings,
            partitions: 1,
            metrics: ExecutionPlanMetricsSet::new(),
        })
    }

    /// Answers for a part of the left rows. The right side is prepared once for all shares.
    #[cfg(feature = "cluster")]
    pub fn execute_share(&self, share: Arc<Share>, context: &TaskContext) -> Result<SendableRecordBatchStream> {
        Ok(self.running(context)?.stream(Portion::Share(share)))
    }

    /// What the shares have counted since the last call.
    #[cfg(feature = "cluster")]
    pub fn take_findings(&self) -> Vec<crate::findings::Finding> {
        self.running.get().map_or(Vec::new(), |running| running.execution.findings.take())
    }

    fn running(&self, context: &TaskContext) -> Result<Arc<Running>> {
        if self.running.get().is_none() {
            // Another partition may win the race. Nothing has started yet, so the loser is just dropped.
            let _ =
                self.running.set(Arc::new(Running::new(Execution::new(self.recipe.clone(), self.schema(), context)?)));
        }
        self.running.get().cloned().ok_or_else(|| internal_datafusion_err!("the execution was just set"))
    }

    fn following(mut recipe: Recipe) -> Self {
        let (left, right) = (&recipe.inputs[0], &recipe.inputs[1]);
        let schema = Arc::new(recipe.spec.output_schema(&left.schema(), &right.schema()));
        let holds_endless =
            right.boundedness().is_unbounded() || (recipe.holds_left() && left.boundedness().is_unbounded());
        let boundedness =
            if holds_endless { Boundedness::Unbounded { requires_infinite_memory: true } } else { left.boundedness() };
        let emission = if recipe.holds_left() { EmissionType::Final } else { left.pipeline_behavior() };
        // Their number never shrinks, so that plans above stay valid when an input loses partitions.
        if !recipe.holds_left() {
            recipe.partitions = recipe.partitions.max(left.output_partitioning().partition_count());
        }
        let properties = PlanProperties::new(
            EquivalenceProperties::new(schema),
            Partitioning::UnknownPartitioning(recipe.partitions),
            emission,
            boundedness,
        );
        Self {
            recipe,
            properties: Arc::new(properties.with_scheduling_type(SchedulingType::Cooperative)),
            running: OnceLock::new(),
        }
    }
}

impl fmt::Debug for MatchExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

impl DisplayAs for MatchExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Recipe { spec, only_if, settings, .. } = &self.recipe;
        let device =
            self.running.get().map_or(settings.device.to_string(), |running| running.execution.devices.lock().clone());
        let search = settings.search.name();
        if format == DisplayFormatType::TreeRender {
            return write!(f, "device={device}\nsearch={search}");
        }
        write!(f, "{}: device={device}, search={search}, {spec}", self.name())?;
        only_if.iter().try_for_each(|condition| write!(f, ", only_if={condition}"))
    }
}

impl ExecutionPlan for MatchExec {
    fn name(&self) -> &str {
        self.recipe.spec.operator.exec_name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.recipe.inputs.iter().collect()
    }

    /// A single partition of the left side already keeps all cores busy.
    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false; self.recipe.inputs.len()]
    }

    fn apply_expressions(
        &self,
        f: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.recipe.only_if.as_ref().map_or(Ok(TreeNodeRecursion::Continue), f)
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self::following(Recipe { inputs, metrics: ExecutionPlanMetricsSet::new(), ..self.recipe.clone() })))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        if partition >= self.recipe.partitions {
            return exec_err!("{} has no partition {partition}", self.name());
        }
        Ok(self.running(&context)?.stream(Portion::Partition(partition)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.recipe.metrics.clone_inner())
    }
}
