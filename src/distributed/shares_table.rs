//! A job as Ballista's planner sees it: a table with one partition for each share.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::internal_err;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;

use super::job::Job;
use super::shares_exec::SharesExec;

pub struct SharesTable {
    pub job: Arc<Job>,
    schema: SchemaRef,
}

impl SharesTable {
    pub fn new(job: Job) -> Result<Self> {
        Ok(Self { schema: job.result_schema()?, job: Arc::new(job) })
    }
}

/// The job is not printed, because it may hold personal records that belong in no log.
impl fmt::Debug for SharesTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "shares={}", self.job.shares)
    }
}

#[async_trait]
impl TableProvider for SharesTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    /// Ballista renumbers the partitions of a task, so a partition's number does not tell its share. Each
    /// partition reads the number of its share from a row of its input instead.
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
        let row =
            |share: u32| RecordBatch::try_from_iter([("share", Arc::new(UInt32Array::from(vec![share])) as ArrayRef)]);
        let partitions =
            self.job.shares_to_run.iter().map(|&share| Ok(vec![row(share)?])).collect::<Result<Vec<_>>>()?;
        let share_numbers = MemorySourceConfig::try_new_exec(&partitions, row(0)?.schema(), None)?;
        Ok(Arc::new(SharesExec::new(Arc::clone(&self.job), self.schema(), share_numbers, None)))
    }
}
