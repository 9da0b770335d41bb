//! The node that DataFusion sees: its properties, its display in `EXPLAIN`, and the start of its partitions.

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
use linkage_engine::side::Side;

use super::execution::Execution;
use super::params::ExecParams;
use super::partition::{ProbeScope, RunningPlan};
use super::right_source::RightSource;
#[cfg(feature = "cluster")]
use super::share::Share;
use crate::sql::logical::MatchSpec;
use crate::sql::settings::Settings;

/// `EXPLAIN` shows this plan under a name that its operator gives, such as `PrlLinkExec` or `NgramMatchExec`.
pub struct MatchExec {
    params: ExecParams,
    properties: Arc<PlanProperties>,
    /// The state that the partitions share. The first partition to start creates it.
    running: OnceLock<Arc<RunningPlan>>,
}

impl MatchExec {
    pub fn new(
        spec: Arc<MatchSpec>,
        inputs: Vec<Arc<dyn ExecutionPlan>>,
        only_if: Option<Arc<dyn PhysicalExpr>>,
        right_source: Option<RightSource>,
        settings: Settings,
    ) -> Self {
        Self::from_params(ExecParams {
            operator: spec.operator.create(),
            spec,
            inputs,
            only_if,
            right_source: right_source.map(Arc::new),
            settings,
            partitions: 1,
            metrics: ExecutionPlanMetricsSet::new(),
        })
    }

    /// Returns the result for one share of the left rows. The build side is prepared once for all shares.
    #[cfg(feature = "cluster")]
    pub fn execute_share(&self, share: Arc<Share>, context: &TaskContext) -> Result<SendableRecordBatchStream> {
        Ok(self.running(context)?.stream(ProbeScope::Share(share)))
    }

    /// Returns the diagnostics that the shares have collected since the last call.
    #[cfg(feature = "cluster")]
    pub fn take_diagnostics(&self) -> Vec<linkage_engine::runtime::Diagnostic> {
        self.running.get().map_or(Vec::new(), |running| running.execution.diagnostics.take())
    }

    /// The model that a linkage goes by, once the plan has returned a row.
    #[cfg(feature = "report")]
    pub fn model(&self) -> Option<&(linkage_engine::link::model::Model, linkage_engine::link::model::Thresholds)> {
        self.running.get()?.model.get()
    }

    fn running(&self, context: &TaskContext) -> Result<Arc<RunningPlan>> {
        if self.running.get().is_none() {
            let execution = Execution::new(self.params.clone(), self.schema(), context)?;
            // Another partition may win the race. Nothing has started yet, so the loser is just dropped.
            let _ = self.running.set(Arc::new(RunningPlan::new(execution)));
        }
        self.running.get().cloned().ok_or_else(|| internal_datafusion_err!("the execution was just set"))
    }

    fn from_params(mut params: ExecParams) -> Self {
        let (left, right) = (params.input(Side::Left), params.input(Side::Right));
        let schema = Arc::new(params.spec.output_schema(&left.schema(), &right.schema()));
        let buffers_unbounded_input =
            right.boundedness().is_unbounded() || (params.materializes_left() && left.boundedness().is_unbounded());
        let boundedness = if buffers_unbounded_input {
            Boundedness::Unbounded { requires_infinite_memory: true }
        } else {
            left.boundedness()
        };
        let emission = if params.materializes_left() { EmissionType::Final } else { left.pipeline_behavior() };
        // The number of partitions never shrinks, so that plans above stay valid when an input loses partitions.
        if !params.materializes_left() {
            params.partitions = params.partitions.max(left.output_partitioning().partition_count());
        }
        let properties = PlanProperties::new(
            EquivalenceProperties::new(schema),
            Partitioning::UnknownPartitioning(params.partitions),
            emission,
            boundedness,
        );
        Self {
            params,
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
        let ExecParams { spec, only_if, settings, .. } = &self.params;
        let device =
            self.running.get().map_or(settings.device.to_string(), |running| running.execution.devices.lock().clone());
        let (search, steps) = (settings.search.name(), self.params.steps().join(" > "));
        if format == DisplayFormatType::TreeRender {
            return write!(f, "device={device}\nsearch={search}\nsteps={steps}");
        }
        write!(f, "{}: device={device}, search={search}, {spec}", self.name())?;
        only_if.iter().try_for_each(|condition| write!(f, ", only_if={condition}"))?;
        write!(f, ", steps={steps}")
    }
}

impl ExecutionPlan for MatchExec {
    fn name(&self) -> &str {
        self.params.spec.operator.exec_name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.params.inputs.iter().collect()
    }

    /// Repartitioning would gain nothing, because a single partition of the left side keeps all cores busy.
    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false; self.params.inputs.len()]
    }

    fn apply_expressions(
        &self,
        f: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.params.only_if.as_ref().map_or(Ok(TreeNodeRecursion::Continue), f)
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self::from_params(ExecParams {
            inputs,
            metrics: ExecutionPlanMetricsSet::new(),
            ..self.params.clone()
        })))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        if partition >= self.params.partitions {
            return exec_err!("{} has no partition {partition}", self.name());
        }
        Ok(self.running(&context)?.stream(ProbeScope::Partition(partition)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.params.metrics.clone_inner())
    }
}
