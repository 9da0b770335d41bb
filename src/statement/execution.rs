//! Takes a parsed statement to its result.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::{DdlStatement, LogicalPlan};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{ExecutionPlan, collect_partitioned, execute_stream};
use datafusion::prelude::{DataFrame, SessionContext};
use datafusion::sql::parser::Statement;
use futures::{TryStreamExt, stream};

use super::copy::{Reads, StagedCopy, StoredReads};
use super::error_context::ErrorContext;
use super::planning::plan_statement;
use super::strict::FatalWarning;
use super::threads::StatementThreads;
use crate::sql::install_cache;

/// Runs the statement, and yields its rows as they are computed, with the partitions interleaved.
///
/// A `COPY` yields its count of rows only once the file is in place.
pub async fn stream_statement(context: &SessionContext, statement: Statement) -> Result<SendableRecordBatchStream> {
    PlannedStatement::new(context, statement).await?.stream().await
}

/// Runs the statement to its end. The batches come partition after partition, so that the rows keep the
/// order of the input.
pub async fn collect_statement(
    context: &SessionContext,
    statement: Statement,
) -> Result<(SchemaRef, Vec<RecordBatch>)> {
    PlannedStatement::new(context, statement).await?.collect().await
}

/// Starts a query for a server. Its errors come as they are.
pub async fn stream_query(state: SessionState, plan: LogicalPlan) -> Result<SendableRecordBatchStream> {
    let threads = StatementThreads::start(&plan, false)?;
    let start = async move { execute_stream(state.create_physical_plan(&plan).await?, state.task_ctx()) };
    let batches = threads.run(start).await?;
    Ok(threads.stream(batches))
}

/// A table in memory remembers the files that it was filled from, because a later `COPY` may write it over them.
async fn execute_noting_reads(context: &SessionContext, plan: LogicalPlan, stored: &StoredReads) -> Result<DataFrame> {
    let filled = match &plan {
        LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(create)) => create.name.clone(),
        LogicalPlan::Dml(change) => change.table_name.clone(),
        _ => return context.execute_logical_plan(plan).await,
    };
    let reads = Reads::of(&plan, stored, &context.state()).await;
    let frame = context.execute_logical_plan(plan).await?;
    stored.add(&context.table_provider(filled).await?, reads);
    Ok(frame)
}

/// A physical plan, with all that is needed to run it and to finish the statement.
pub struct PlannedStatement {
    pub plan: Arc<dyn ExecutionPlan>,
    task_context: Arc<TaskContext>,
    threads: StatementThreads,
    error_context: ErrorContext,
    staged_copy: Option<StagedCopy>,
}

impl PlannedStatement {
    /// Statements that change the session, such as `CREATE TABLE` and `SET`, already take effect here.
    async fn new(context: &SessionContext, statement: Statement) -> Result<Self> {
        Self::of(context, plan_statement(context.state(), statement).await?).await
    }

    pub async fn of(context: &SessionContext, mut plan: LogicalPlan) -> Result<Self> {
        // An earlier `SET` may have replaced the memory pool.
        install_cache(context, None);
        let (threads, stored_reads) = (StatementThreads::start(&plan, true)?, StoredReads::of(context));
        let staged_copy = StagedCopy::redirect(&mut plan, &stored_reads, context.state()).await?;
        let (error_context, context) = (ErrorContext::of(&plan), context.clone());
        let planned = threads.run(async move {
            let frame = execute_noting_reads(&context, plan, &stored_reads).await?;
            Ok((Arc::new(frame.task_ctx()), frame.create_physical_plan().await?))
        });
        let (task_context, plan) = planned.await.map_err(|error| error_context.add_to(error))?;
        Ok(Self { plan, task_context, threads, error_context, staged_copy })
    }

    pub async fn stream(self) -> Result<SendableRecordBatchStream> {
        if self.staged_copy.is_some() {
            let (schema, batches) = self.collect().await?;
            return Ok(Box::pin(RecordBatchStreamAdapter::new(schema, stream::iter(batches.into_iter().map(Ok)))));
        }
        let Self { plan, task_context, threads, error_context, .. } = self;
        let batches = threads.run(async move { execute_stream(plan, task_context) }).await?;
        let (schema, batches) = (batches.schema(), threads.stream(batches));
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, batches.map_err(move |error| error_context.add_to(error)))))
    }

    async fn collect(self) -> Result<(SchemaRef, Vec<RecordBatch>)> {
        let Self { plan, task_context, staged_copy, threads, error_context } = self;
        let schema = plan.schema();
        let partitions = threads.run(collect_partitioned(plan, Arc::clone(&task_context))).await.map_err(|error| {
            error_context.add_to(match &staged_copy {
                Some(copy) => copy.explain_full_disk(error),
                None => error,
            })
        })?;
        if let Some(copy) = staged_copy {
            FatalWarning::check_in(task_context.session_config())?;
            copy.commit().await?;
        }
        Ok((schema, partitions.concat()))
    }
}
