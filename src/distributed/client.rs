//! The execution plan on the client, which submits one operator as a job and streams back its result.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow::ipc::writer::StreamWriter;
use ballista_core::execution_plans::DistributedQueryExec;
use ballista_core::extension::SessionConfigExt;
use ballista_core::serde::protobuf::CancelJobParams;
use datafusion::common::cast::as_string_array;
use datafusion::common::internal_datafusion_err;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::provider_as_source;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use datafusion::prelude::SessionConfig;
use datafusion_proto::bytes::logical_plan_to_bytes_with_extension_codec;
use datafusion_proto::protobuf::LogicalPlanNode;
use futures::future::try_join;
use futures::stream::Peekable;
use futures::{StreamExt, TryStreamExt};
use linkage_engine::runtime::Cancel;
use linkage_io::block_on::{block_on, clean_up};
use linkage_io::blocking::spawn_blocking;
use linkage_io::error::invalid;
use tokio::sync::mpsc::{Sender, channel};

use super::collector::ResultCollector;
use super::heartbeat::start_beating;
use super::job::{Job, MAX_MESSAGE_BYTES, with_trailer_column, write_batches};
use super::logical_codec::LogicalCodec;
use super::portable;
use super::scheduler::Scheduler;
use super::shares_exec::job_properties;
use super::shares_table::SharesTable;
use crate::sql::exec::Step;
use crate::sql::listener_of;

const MAX_ATTEMPTS: usize = 3;
/// A job's id is looked for this often, and for this long, after the job was submitted.
const JOB_ID_INTERVAL: Duration = Duration::from_millis(2);
const JOB_ID_TIMEOUT: Duration = Duration::from_secs(5);

type Batches = Peekable<SendableRecordBatchStream>;

/// How the work of one operator is divided into jobs and shares.
#[derive(Clone, Copy)]
pub struct Split {
    pub shares: u32,
    /// Whether a job before the search learns the model for all executors.
    pub trains: bool,
    /// Whether the shares find only candidates, which a further job resolves.
    pub resolves: bool,
}

/// `EXPLAIN` shows this plan as `ClusterExec`, after the flag `--cluster`.
#[derive(Clone)]
pub struct DistributedExec {
    plan: LogicalPlan,
    split: Split,
    scheduler: Arc<Scheduler>,
    state: Arc<SessionState>,
    properties: Arc<PlanProperties>,
}

impl DistributedExec {
    pub fn new(plan: LogicalPlan, split: Split, scheduler: Arc<Scheduler>, state: SessionState) -> Self {
        Self { properties: job_properties(plan.schema().inner(), 1), plan, split, scheduler, state: Arc::new(state) }
    }

    async fn job(&self) -> Result<Job> {
        let plan = portable::self_contained(self.plan.clone(), &self.state).await?;
        let is_sent = |name: &str| {
            name.starts_with("linkage.")
                || ["execution.time_zone", "execution.parquet."].iter().any(|part| name.contains(part))
        };
        let settings = self.state.config_options().entries().into_iter().filter(|entry| is_sent(&entry.key));
        Ok(Job {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            id: fastrand::u64(..),
            shares: self.split.shares,
            settings: settings.filter_map(|entry| Some((entry.key, entry.value?))).collect(),
            plan: logical_plan_to_bytes_with_extension_codec(&plan, &LogicalCodec::default())?,
            schema: write_batches(&with_trailer_column(&self.schema()), &[])?,
            ..Job::default()
        })
    }

    async fn submit(&self, job: Job) -> Result<(SubmittedJob, Batches)> {
        let session_id = format!("linkage-{:x}", job.id);
        let scan =
            LogicalPlanBuilder::scan("shares", provider_as_source(Arc::new(SharesTable::new(job)?)), None)?.build()?;
        let config = SessionConfig::new_with_ballista()
            .with_ballista_job_name(&session_id)
            .with_ballista_adaptive_query_planner(false)
            .with_ballista_grpc_client_max_message_size(MAX_MESSAGE_BYTES)
            .with_ballista_override_create_grpc_client_endpoint(self.scheduler.token.signer())
            .with_target_partitions(self.split.shares as usize)
            .set_str("ballista.scheduler.max_partitions_per_task", "1")
            // Only a client that polls notices that the scheduler has gone, and learns the job's id at once.
            .set_str("ballista.client.pull", "true");
        let (scheduler, codec) = (Arc::clone(&self.scheduler), Arc::new(LogicalCodec::default()));
        let _heartbeat = start_beating(Arc::clone(&scheduler), session_id.clone())?;
        let query =
            DistributedQueryExec::with_extension(scheduler.url(), config.ballista_config(), scan, codec, session_id);
        let batches = query.execute(0, Arc::new(TaskContext::default().with_session_config(config)))?;
        let (submitted, mut batches) =
            (SubmittedJob { query, scheduler, has_finished: false, _heartbeat }, batches.peekable());
        // Executors may start before the client learns the job's id, without which it cannot cancel the job. A
        // blocking task is not aborted with the query, so it still gets the id, and then drops the job.
        spawn_blocking(move || {
            let wait = async { tokio::time::timeout(JOB_ID_TIMEOUT, submitted.wait_for_id(&mut batches)).await.ok() };
            Cancel::default().during(|| block_on(wait))?;
            Ok((submitted, batches))
        })
        .await
    }

    async fn run(self, output: Sender<Result<RecordBatch>>) -> Result<()> {
        // All jobs have one id, so an executor keeps what it has prepared from each to the next.
        let (mut job, mut collector) =
            (self.job().await?, ResultCollector::new(listener_of(self.state.config()), &self.schema()));
        if self.split.trains {
            job.model = Some(self.train(&job, &mut collector).await?);
        }
        if self.split.resolves {
            job.candidates = Some(self.find_candidates(&job, &mut collector).await?.into());
        }
        collector.expect_shares(if self.split.resolves { 1 } else { self.split.shares });
        // The stream ends with its last sender, and the summary must come before that.
        self.run_job(&job, &self.schema(), &mut collector, output.clone()).await?;
        collector.report_summary();
        Ok(())
    }

    async fn train(&self, job: &Job, collector: &mut ResultCollector) -> Result<String> {
        let mut models = Vec::new();
        let keep = |batch: RecordBatch| {
            models.extend(as_string_array(batch.column(0))?.iter().flatten().map(str::to_owned));
            Ok(())
        };
        collector.expect_shares(self.split.shares);
        self.run_step(Job { trains: true, ..job.clone() }, collector, keep).await?;
        models.pop().ok_or_else(|| internal_datafusion_err!("training gave no model"))
    }

    /// Returns as many candidates as fit into a message beside the plan. The job that resolves them finds the rest.
    async fn find_candidates(&self, job: &Job, collector: &mut ResultCollector) -> Result<Vec<u8>> {
        let mut writer = StreamWriter::try_new(Vec::new(), &Step::Candidates.schema(&self.schema()))?;
        let keep = |batch: RecordBatch| {
            if job.plan.len() + writer.get_ref().len() < MAX_MESSAGE_BYTES / 2 {
                writer.write(&batch)?;
            }
            Ok(())
        };
        collector.expect_shares(self.split.shares);
        self.run_step(Job { finds_candidates: true, ..job.clone() }, collector, keep).await?;
        Ok(writer.into_inner()?)
    }

    /// Runs a job whose rows are for the next job, and gives them to `keep`.
    async fn run_step(
        &self,
        job: Job,
        collector: &mut ResultCollector,
        mut keep: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let (schema, (sender, mut receiver)) = (job.step()?.schema(&self.schema()), channel::<Result<RecordBatch>>(2));
        let job = Job { schema: write_batches(&with_trailer_column(&schema), &[])?, ..job };
        let gather = async {
            while let Some(batch) = receiver.recv().await {
                keep(batch?)?;
            }
            Ok(())
        };
        try_join(self.run_job(&job, &schema, collector, sender), gather).await.map(drop)
    }

    async fn run_job(
        &self,
        job: &Job,
        schema: &SchemaRef,
        collector: &mut ResultCollector,
        output: Sender<Result<RecordBatch>>,
    ) -> Result<()> {
        for attempt in 1.. {
            self.scheduler.wait_for_executors().await?;
            let (mut submitted, mut batches) =
                self.submit(Job { shares_to_run: collector.missing_shares(), ..job.clone() }).await?;
            let reason = loop {
                match batches.try_next().await {
                    Ok(Some(batch)) => {
                        submitted.has_finished = true;
                        let _ = output.send(Ok(collector.receive(batch, Arc::clone(schema))?)).await;
                    }
                    Ok(None) => return collector.finish(),
                    Err(error) => break error.find_root().message().into_owned(),
                }
            };
            // A job can finish before the scheduler notices that an executor has gone, and its results with it.
            // The lost shares are then submitted again. A job that itself failed is not repeated.
            let has_failed = reason.starts_with("Job ");
            if has_failed || !collector.is_between_shares() || attempt == MAX_ATTEMPTS {
                invalid!("the cluster at {} could not finish the query: {reason}", self.scheduler);
            }
        }
        Ok(())
    }
}

/// Dropping this cancels the job if it is still running, because nobody waits for its result any more.
struct SubmittedJob {
    query: DistributedQueryExec<LogicalPlanNode>,
    scheduler: Arc<Scheduler>,
    has_finished: bool,
    _heartbeat: SpawnedTask<()>,
}

impl SubmittedJob {
    /// Polling the batches is what submits the job. This takes none of them, and also returns if an error is ready.
    async fn wait_for_id(&self, batches: &mut Batches) {
        while self.query.job_id().is_none() {
            if tokio::time::timeout(JOB_ID_INTERVAL, Pin::new(&mut *batches).peek()).await.is_ok() {
                return;
            }
        }
    }
}

impl Drop for SubmittedJob {
    fn drop(&mut self) {
        if self.has_finished {
            return;
        }
        let Some(job) = self.query.job_id() else { return };
        let cancel =
            async { self.scheduler.connect().await?.cancel_job(CancelJobParams { job_id: job.into() }).await.ok() };
        clean_up(cancel);
    }
}

impl fmt::Debug for DistributedExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: scheduler={}, shares={}, {}",
            self.name(),
            self.scheduler.url(),
            self.split.shares,
            self.plan.display()
        )
    }
}

impl DisplayAs for DistributedExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl ExecutionPlan for DistributedExec {
    fn name(&self) -> &str {
        "ClusterExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, _partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let mut builder = RecordBatchReceiverStream::builder(self.schema(), 2);
        builder.spawn(self.clone().run(builder.tx()));
        Ok(builder.build())
    }
}
