//! When Ballista aborts a task, the writer of its results lives on, and so would the search. This stops it.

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
use tokio::sync::Semaphore;

use super::shares::SharesExec;

/// Tells that a task is over, whichever way.
#[derive(Clone, Debug)]
pub struct TaskEnd(Arc<Semaphore>);

impl TaskEnd {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(0)))
    }

    pub async fn reached(&self) {
        let _ = self.0.acquire().await;
    }
}

pub struct StoppingEngine;

impl ExecutionEngine for StoppingEngine {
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
        let mut ends = Vec::new();
        plan.apply(|plan| {
            ends.extend(plan.downcast_ref::<SharesExec>().map(|shares| shares.end.clone()));
            Ok(TreeNodeRecursion::Continue)
        })?;
        let inner = DefaultExecutionEngine::new()
            .create_query_stage_exec(job, stage, task, partitions, plan, folder, config)?;
        Ok(Arc::new(Stage { inner, ends }))
    }
}

/// Ballista drops it when the task ends.
#[derive(Debug)]
struct Stage {
    inner: Arc<dyn QueryStageExecutor>,
    ends: Vec<TaskEnd>,
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.ends.iter().for_each(|end| end.0.close());
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.inner, f)
    }
}

#[async_trait]
impl QueryStageExecutor for Stage {
    async fn execute_query_stage(&self, task: usize, context: Arc<TaskContext>) -> Result<Vec<ShuffleWritePartition>> {
        self.inner.execute_query_stage(task, context).await
    }

    fn collect_plan_metrics(&self) -> Vec<MetricsSet> {
        self.inner.collect_plan_metrics()
    }
}
