//! Stops the search of a task that Ballista has aborted. The writer of its results lives on after an abort,
//! and would keep the search running.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use ballista_core::JobId;
use ballista_core::serde::protobuf::ShuffleWritePartition;
use ballista_executor::execution_engine::{DefaultExecutionEngine, ExecutionEngine, QueryStageExecutor};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::prelude::SessionConfig;

use super::shares_exec::{SharesExec, TaskEndSignal};

/// Ballista's default engine, with each stage wrapped in a [`CancellingStage`].
pub struct CancellingEngine;

impl ExecutionEngine for CancellingEngine {
    fn create_query_stage_exec(
        &self,
        job: JobId,
        stage: usize,
        task: usize,
        partitions: Vec<usize>,
        plan: Arc<dyn ExecutionPlan>,
        folder: &str,
        config: &SessionConfig,
    ) -> Result<Arc<dyn QueryStageExecutor>> {
        let mut signals = Vec::new();
        plan.apply(|plan| {
            signals.extend(plan.downcast_ref::<SharesExec>().map(|shares| shares.task_end.clone()));
            Ok(TreeNodeRecursion::Continue)
        })?;
        let inner = DefaultExecutionEngine::new()
            .create_query_stage_exec(job, stage, task, partitions, plan, folder, config)?;
        Ok(Arc::new(CancellingStage { inner, signals }))
    }
}

/// Ballista drops a stage when its task ends, and this one then signals the end to the task's shares.
#[derive(Debug)]
struct CancellingStage {
    inner: Arc<dyn QueryStageExecutor>,
    signals: Vec<TaskEndSignal>,
}

impl Drop for CancellingStage {
    fn drop(&mut self) {
        self.signals.iter().for_each(TaskEndSignal::raise);
    }
}

impl fmt::Display for CancellingStage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.inner, f)
    }
}

#[async_trait]
impl QueryStageExecutor for CancellingStage {
    async fn execute_query_stage(&self, task: usize, context: Arc<TaskContext>) -> Result<Vec<ShuffleWritePartition>> {
        self.inner.execute_query_stage(task, context).await
    }

    fn collect_plan_metrics(&self) -> Vec<MetricsSet> {
        self.inner.collect_plan_metrics()
    }
}
