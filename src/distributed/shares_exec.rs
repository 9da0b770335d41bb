//! The execution plan that Ballista sends to the executors. Each of its partitions runs one share.

use std::fmt;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{SchemaRef, UInt32Type};
use async_trait::async_trait;
use datafusion::common::internal_err;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning, PlanProperties,
};
use futures::TryStreamExt;
use linkage_io::error::Error;
use tokio::sync::Semaphore;
use tokio::sync::mpsc::Sender;

use super::job::Job;

/// Does the work of a [`SharesExec`]. The client and the scheduler only pass that plan on, and have no runner.
#[async_trait]
pub trait ShareRunner: Send + Sync {
    /// Sends the result rows of the share with this index, and then its trailer.
    async fn run_share(
        self: Arc<Self>,
        job: &Arc<Job>,
        index: u32,
        schema: &SchemaRef,
        context: &TaskContext,
        output: &Sender<Result<RecordBatch>>,
    ) -> Result<()>;
}

/// Tells a running share that its Ballista task is over, whether it finished or was aborted.
#[derive(Clone, Debug)]
pub struct TaskEndSignal(Arc<Semaphore>);

impl TaskEndSignal {
    fn new() -> Self {
        Self(Arc::new(Semaphore::new(0)))
    }

    pub fn raise(&self) {
        self.0.close();
    }

    async fn raised(&self) {
        // The semaphore has no permits, so this returns only when it is closed.
        let _ = self.0.acquire().await;
    }
}

pub struct SharesExec {
    pub job: Arc<Job>,
    pub task_end: TaskEndSignal,
    /// The input, whose rows tell each partition which share to run.
    share_numbers: Arc<dyn ExecutionPlan>,
    runner: Option<Arc<dyn ShareRunner>>,
    properties: Arc<PlanProperties>,
}

impl SharesExec {
    pub fn new(
        job: Arc<Job>,
        schema: SchemaRef,
        share_numbers: Arc<dyn ExecutionPlan>,
        runner: Option<Arc<dyn ShareRunner>>,
    ) -> Self {
        let properties = job_properties(&schema, share_numbers.output_partitioning().partition_count());
        Self { job, task_end: TaskEndSignal::new(), share_numbers, runner, properties }
    }
}

/// Returns the properties of a plan whose rows come from a job. Ballista hands out no row before all are there.
pub fn job_properties(schema: &SchemaRef, partitions: usize) -> Arc<PlanProperties> {
    let equivalences = EquivalenceProperties::new(Arc::clone(schema));
    Arc::new(PlanProperties::new(
        equivalences,
        Partitioning::UnknownPartitioning(partitions),
        EmissionType::Final,
        Boundedness::Bounded,
    ))
}

/// The job is not printed, because it may hold personal records that belong in no log.
impl fmt::Debug for SharesExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: shares={}", self.name(), self.job.shares)
    }
}

impl DisplayAs for SharesExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl ExecutionPlan for SharesExec {
    fn name(&self) -> &str {
        "SharesExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.share_numbers]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        let plan = Self::new(Arc::clone(&self.job), self.schema(), children.remove(0), self.runner.clone());
        Ok(Arc::new(Self { task_end: self.task_end.clone(), ..plan }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let Some(runner) = self.runner.clone() else { return internal_err!("only an executor runs a share") };
        let mut share_numbers = self.share_numbers.execute(partition, Arc::clone(&context))?;
        let mut builder = RecordBatchReceiverStream::builder(self.schema(), 2);
        let (task_end, job, schema, output) =
            (self.task_end.clone(), Arc::clone(&self.job), self.schema(), builder.tx());
        builder.spawn(async move {
            while let Some(batch) = share_numbers.try_next().await? {
                for &share in batch.column(0).as_primitive::<UInt32Type>().values() {
                    tokio::select! {
                        result = Arc::clone(&runner).run_share(&job, share, &schema, &context, &output) => result?,
                        () = task_end.raised() => return Err(Error::Cancelled.into()),
                    }
                }
            }
            Ok(())
        });
        Ok(builder.build())
    }
}
