//! Sends one operator to the cluster, and checks that its whole result comes back.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::{cast, filter_record_batch, is_null};
use ballista_core::execution_plans::DistributedQueryExec;
use ballista_core::extension::SessionConfigExt;
use ballista_core::serde::protobuf::CancelJobParams;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use datafusion::catalog::Session;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::provider_as_source;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use datafusion::prelude::SessionConfig;
use datafusion_proto::bytes::logical_plan_to_bytes_with_extension_codec;
use datafusion_proto::protobuf::LogicalPlanNode;
use futures::TryStreamExt;
use tokio::sync::mpsc::Sender;

use super::codec::LogicalCodec;
use super::job::{Job, Note, external, with_note, write_batches};
use super::shares::{Shares, properties};
use super::{MOST_MESSAGE_BYTES, Scheduler, shipping};
use crate::error::Error;
use crate::findings::{Findings, Subject};
use crate::listener::Listener;
use crate::operator::Plain;
use crate::prl::Task;
use crate::sql::listener_of;
use crate::sql::plan::MatchNode;

/// More shares than executors even out their speeds, and make a lost one cheap.
const LEAST_SHARES: usize = 8;
const CANCEL_TIME: Duration = Duration::from_millis(700);

/// The plan that runs the node on the session's cluster, if it has one and the node searches.
pub fn remote_plan(node: &MatchNode, session: &dyn Session) -> Result<Option<Arc<dyn ExecutionPlan>>> {
    let (Some(scheduler), Some(state)) =
        (session.config().get_extension::<Scheduler>(), session.as_any().downcast_ref::<SessionState>())
    else {
        return Ok(None);
    };
    let goes_row_by_row = match node.matching.operator.plain() {
        Plain::Link(link) => link.task == Task::Link,
        Plain::NgramMatch(_) => true,
        Plain::Cluster(_) | Plain::MatchQuality(_) => return Ok(None),
    };
    let mut node = node.clone();
    node.afterwards.clear();
    let (one_to_one, plan) = (node.matching.one_to_one, node.into_plan());
    let can_share = goes_row_by_row && !one_to_one && shipping::is_repeatable(&plan)?;
    Ok(Some(Arc::new(ClusterExec {
        properties: properties(plan.schema().inner(), 1),
        shares: if can_share { session.config().target_partitions().max(LEAST_SHARES) as u32 } else { 1 },
        state: Arc::new(state.clone()),
        scheduler,
        plan,
    })))
}

#[derive(Clone)]
struct ClusterExec {
    plan: LogicalPlan,
    shares: u32,
    scheduler: Arc<Scheduler>,
    state: Arc<SessionState>,
    properties: Arc<PlanProperties>,
}

impl ClusterExec {
    async fn submit(&self) -> Result<(Submitted, SendableRecordBatchStream)> {
        let plan = shipping::self_contained(self.plan.clone(), &self.state).await?;
        let is_sent = |key: &str| {
            key.starts_with("linkage.")
                || ["execution.time_zone", "execution.parquet."].iter().any(|part| key.contains(part))
        };
        let settings = self.state.config_options().entries().into_iter().filter(|entry| is_sent(&entry.key));
        let job = Job {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            id: fastrand::u64(..),
            shares: self.shares,
            settings: settings.filter_map(|entry| Some((entry.key, entry.value?))).collect(),
            plan: logical_plan_to_bytes_with_extension_codec(&plan, &LogicalCodec::default())?,
            schema: write_batches(&with_note(&self.schema()), &[])?,
        };
        let session_id = format!("linkage-{:x}", job.id);
        let scan =
            LogicalPlanBuilder::scan("shares", provider_as_source(Arc::new(Shares::new(job)?)), None)?.build()?;
        let config = SessionConfig::new_with_ballista()
            .with_ballista_adaptive_query_planner(false)
            .with_ballista_grpc_client_max_message_size(MOST_MESSAGE_BYTES)
            .with_target_partitions(self.shares as usize)
            .set_str("ballista.scheduler.max_partitions_per_task", "1")
            // Asking is what notices a scheduler that has gone, and gives the job's name at once.
            .set_str("ballista.client.pull", "true");
        let (url, codec) = (self.scheduler.url(), Arc::new(LogicalCodec::default()));
        let query =
            DistributedQueryExec::with_extension(url.clone(), config.ballista_config(), scan, codec, session_id);
        let batches = query.execute(0, Arc::new(TaskContext::default().with_session_config(config)))?;
        Ok((Submitted { query, url, has_ended: false }, batches))
    }

    async fn run(self, output: Sender<Result<RecordBatch>>) -> Result<()> {
        let (mut submitted, mut batches) = self.submit().await?;
        let mut receipt = Receipt {
            listener: listener_of(self.state.config()),
            notes: BTreeMap::new(),
            rows: 0,
            said: HashSet::new(),
        };
        while let Some(mut batch) = batches.try_next().await.map_err(|error| self.failure(&error))? {
            submitted.has_ended = true;
            let notes = batch.remove_column(batch.num_columns() - 1);
            for note in notes.as_string::<i32>().iter().flatten() {
                receipt.add(serde_json::from_str(note).map_err(external)?)?;
            }
            let rows = filter_record_batch(&batch, &is_null(&notes)?)?;
            receipt.rows += rows.num_rows();
            // Arrow Flight unpacks dictionaries.
            let schema = self.schema();
            let columns = rows
                .columns()
                .iter()
                .zip(schema.fields())
                .map(|(column, field)| cast(column, field.data_type()))
                .collect::<Result<_, _>>()?;
            let _ = output.send(Ok(RecordBatch::try_new(schema, columns)?)).await;
        }
        receipt.close(self.shares)
    }

    fn failure(&self, error: &DataFusionError) -> DataFusionError {
        let (Scheduler { host, port }, reason) = (&*self.scheduler, error.find_root().message());
        let message = match reason.contains("ConnectError") && !reason.contains("etch") {
            true => format!("no scheduler answers at {host}:{port}. Start one with linkage scheduler"),
            false => format!("the cluster at {host}:{port} could not finish the query: {reason}"),
        };
        Error::Invalid(message).into()
    }
}

/// Cancels a job whose result nobody waits for any more.
struct Submitted {
    query: DistributedQueryExec<LogicalPlanNode>,
    url: String,
    has_ended: bool,
}

impl Drop for Submitted {
    fn drop(&mut self) {
        let Some(job) = self.query.job_id().filter(|_| !self.has_ended) else { return };
        let cancel = async {
            let mut scheduler = SchedulerGrpcClient::connect(self.url.clone()).await.ok()?;
            scheduler.cancel_job(CancelJobParams { job_id: job.into() }).await.ok()
        };
        // The program may be about to end, and its runtime with it.
        let _ = crate::sql::wait_for(async { tokio::time::timeout(CANCEL_TIME, cancel).await });
    }
}

struct Receipt {
    listener: Arc<dyn Listener>,
    notes: BTreeMap<u32, Note>,
    rows: usize,
    /// Every executor says the same about the right side and the model.
    said: HashSet<String>,
}

impl Receipt {
    fn add(&mut self, note: Note) -> Result<()> {
        if let Some(error) = note.error {
            return Err(Error::Invalid(error).into());
        }
        note.notices
            .iter()
            .filter(|&notice| self.said.insert(notice.clone()))
            .for_each(|notice| self.listener.notice(notice));
        note.warnings
            .iter()
            .filter(|&warning| self.said.insert(warning.clone()))
            .for_each(|warning| self.listener.warning(warning));
        self.notes.insert(note.share, note);
        Ok(())
    }

    fn close(self, shares: u32) -> Result<()> {
        let sum = |count: fn(&Note) -> usize| self.notes.values().map(count).sum::<usize>();
        if self.notes.len() != shares as usize || sum(|note| note.result_rows) != self.rows {
            return Err(
                Error::Invalid("a part of the result was lost in the cluster. Run the query again".to_owned()).into()
            );
        }
        if self.notes.values().any(|note| note.seen_rows != sum(|note| note.own_rows)) {
            return Err(Error::Invalid(
                "the executors saw different left rows. Store that input in a file first".to_owned(),
            )
            .into());
        }
        let findings = Findings::default();
        self.notes.into_values().for_each(|note| findings.extend(note.findings));
        [Subject::Left, Subject::Result].into_iter().for_each(|subject| findings.tell(subject, &*self.listener));
        Ok(())
    }
}

impl fmt::Debug for ClusterExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: scheduler={}, shares={}, {}",
            self.name(),
            self.scheduler.url(),
            self.shares,
            self.plan.display()
        )
    }
}

impl DisplayAs for ClusterExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl ExecutionPlan for ClusterExec {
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
