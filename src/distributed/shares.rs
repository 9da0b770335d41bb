//! A job as Ballista sees it: a table with one partition for each share.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::datatypes::{SchemaRef, UInt32Type};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::internal_err;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning, PlanProperties,
};
use futures::TryStreamExt;

use super::executor::Executor;
use super::job::{Job, read_batches};
use super::stopping::TaskEnd;
use crate::error::Error;

#[derive(Clone)]
pub struct Shares {
    pub job: Arc<Job>,
    schema: SchemaRef,
}

impl Shares {
    pub fn new(job: Job) -> Result<Self> {
        Ok(Self { schema: read_batches(&job.schema)?.0, job: Arc::new(job) })
    }
}

/// The job may hold rows, which belong in no log.
impl fmt::Debug for Shares {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "shares={}", self.job.shares)
    }
}

#[async_trait]
impl TableProvider for Shares {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    /// Ballista renumbers the partitions of a task, so each names its share in a row of its input.
    async fn scan(
        &self,
        _: &dyn Session,
        columns: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if columns.is_some_and(|columns| columns.len() != self.schema.fields().len()) {
            return internal_err!("a job is read whole");
        }
        let ticket =
            |share: u32| RecordBatch::try_from_iter([("share", Arc::new(UInt32Array::from(vec![share])) as ArrayRef)]);
        let tickets = self.job.wanted.iter().map(|&share| Ok(vec![ticket(share)?])).collect::<Result<Vec<_>>>()?;
        Ok(Arc::new(SharesExec::new(
            self.clone(),
            MemorySourceConfig::try_new_exec(&tickets, ticket(0)?.schema(), None)?,
            None,
        )))
    }
}

pub struct SharesExec {
    pub shares: Shares,
    pub end: TaskEnd,
    tickets: Arc<dyn ExecutionPlan>,
    /// Present where the plan can run.
    executor: Option<Arc<Executor>>,
    properties: Arc<PlanProperties>,
}

impl SharesExec {
    pub fn new(shares: Shares, tickets: Arc<dyn ExecutionPlan>, executor: Option<Arc<Executor>>) -> Self {
        let properties = properties(&shares.schema, tickets.output_partitioning().partition_count());
        Self { shares, end: TaskEnd::new(), tickets, executor, properties }
    }
}

/// Ballista hands out no row before all are there.
pub fn properties(schema: &SchemaRef, partitions: usize) -> Arc<PlanProperties> {
    let equivalences = EquivalenceProperties::new(Arc::clone(schema));
    Arc::new(PlanProperties::new(
        equivalences,
        Partitioning::UnknownPartitioning(partitions),
        EmissionType::Final,
        Boundedness::Bounded,
    ))
}

impl fmt::Debug for SharesExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {:?}", self.name(), self.shares)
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
        vec![&self.tickets]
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
        Ok(Arc::new(Self {
            end: self.end.clone(),
            ..Self::new(self.shares.clone(), children.remove(0), self.executor.clone())
        }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let Some(executor) = self.executor.clone() else { return internal_err!("only an executor runs a share") };
        let mut tickets = self.tickets.execute(partition, Arc::clone(&context))?;
        let mut builder = RecordBatchReceiverStream::builder(self.schema(), 2);
        let (end, job, schema, output) = (self.end.clone(), Arc::clone(&self.shares.job), self.schema(), builder.tx());
        builder.spawn(async move {
            while let Some(batch) = tickets.try_next().await? {
                for &share in batch.column(0).as_primitive::<UInt32Type>().values() {
                    tokio::select! {
                        result = executor.run_share(&job, share, &schema, &context, &output) => result?,
                        () = end.reached() => return Err(Error::Cancelled.into()),
                    }
                }
            }
            Ok(())
        });
        Ok(builder.build())
    }
}
