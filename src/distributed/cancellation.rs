//! Stops the search of a task whose job is over. An executor has no port on which it could be told, so it asks.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use ballista_core::JobId;
use ballista_core::serde::protobuf::job_status::Status;
use ballista_core::serde::protobuf::{GetJobStatusParams, ShuffleWritePartition};
use ballista_executor::execution_engine::{DefaultExecutionEngine, ExecutionEngine, QueryStageExecutor};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::prelude::SessionConfig;
use linkage_io::error::Error;

use super::scheduler::Scheduler;
use super::shares_exec::{SharesExec, TaskEndSignal};

const ASKING_INTERVAL: Duration = Duration::from_millis(200);

/// Ballista's default engine, with each stage wrapped in a [`CancellingStage`].
pub struct CancellingEngine(pub Arc<Scheduler>);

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
        let inner = DefaultExecutionEngine::new().create_query_stage_exec(
            job.clone(),
            stage,
            task,
            partitions,
            plan,
            folder,
            config,
        )?;
        Ok(Arc::new(CancellingStage { inner, signals, job, scheduler: Arc::clone(&self.0) }))
    }
}

/// Ballista drops a stage when its task ends, and this one then signals the end to the task's shares. The writer of
/// their results lives on, and would keep the search running.
struct CancellingStage {
    inner: Arc<dyn QueryStageExecutor>,
    signals: Vec<TaskEndSignal>,
    job: JobId,
    scheduler: Arc<Scheduler>,
}

impl CancellingStage {
    /// A scheduler that does not answer ends nothing, because it may only be busy.
    async fn job_ends(&self) {
        loop {
            tokio::time::sleep(ASKING_INTERVAL).await;
            let Some(mut scheduler) = self.scheduler.connect().await else { continue };
            while let Ok(answer) = scheduler.get_job_status(GetJobStatusParams { job_id: self.job.to_string() }).await {
                let status = answer.into_inner().status.and_then(|job| job.status);
                if !matches!(status, Some(Status::Queued(_) | Status::Running(_))) {
                    return;
                }
                tokio::time::sleep(ASKING_INTERVAL).await;
            }
        }
    }
}

impl fmt::Debug for CancellingStage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.inner, f)
    }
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
        tokio::select! {
            result = self.inner.execute_query_stage(task, context) => result,
            () = self.job_ends() => Err(Error::Cancelled.into()),
        }
    }

    fn collect_plan_metrics(&self) -> Vec<MetricsSet> {
        self.inner.collect_plan_metrics()
    }
}
