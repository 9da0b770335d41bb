//! Runs the shares of a job on this machine's devices.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use arrow::array::{RecordBatch, new_null_array};
use arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::internal_datafusion_err;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_proto::bytes::logical_plan_from_bytes_with_extension_codec;
use futures::TryStreamExt;
use parking_lot::Mutex;
use tokio::sync::mpsc::Sender;

use super::codec::LogicalCodec;
use super::job::{Job, Note};
use crate::error::Error;
use crate::internal::message_of;
use crate::listener::Listener;
use crate::run::off_the_runtime;
use crate::sql::exec::{MatchExec, Share, only_scans};
use crate::sql::{register, set_listener};

/// Nothing tells an executor that a job is over, so it keeps the right side for so long after a share.
const IDLE_TIME: Duration = Duration::from_secs(20);
/// A file is cut into partitions only if each will hold some row groups.
const LEAST_PARTITION_BYTES: usize = 64 << 20;

pub struct Executor {
    /// Only one, because a job may use all the memory.
    latest: Mutex<Option<Arc<Planned>>>,
    /// A job and its error, which its other shares need not work towards again.
    last_failure: Mutex<Option<(u64, String)>>,
    log: fn(&str),
}

struct Planned {
    job: u64,
    plan: Arc<dyn ExecutionPlan>,
    context: Arc<TaskContext>,
    messages: Arc<Messages>,
    shares_started: Mutex<usize>,
}

#[derive(Default)]
struct Messages {
    warnings: Mutex<Vec<String>>,
    notices: Mutex<Vec<String>>,
}

impl Listener for Messages {
    fn warning(&self, message: &str) {
        self.warnings.lock().push(message.to_owned());
    }

    fn notice(&self, message: &str) {
        self.notices.lock().push(message.to_owned());
    }
}

impl Executor {
    pub fn new(log: fn(&str)) -> Self {
        Self { latest: Mutex::default(), last_failure: Mutex::default(), log }
    }

    /// Sends the share's rows, and then its note.
    pub async fn run_share(
        self: &Arc<Self>,
        job: &Arc<Job>,
        index: u32,
        schema: &SchemaRef,
        context: &TaskContext,
        output: &Sender<Result<RecordBatch>>,
    ) -> Result<()> {
        let mut note = Note { share: index, ..Note::default() };
        let earlier_failure = self.last_failure.lock().clone().filter(|(failed, _)| *failed == job.id);
        let run = async {
            if let Some((_, error)) = earlier_failure {
                return Err(Error::Invalid(error).into());
            }
            let planned = self
                .planned(job, context)
                .await
                .map_err(|error| Error::Invalid(format!("on an executor: {}", message_of(&error))))?;
            let mut lease = Lease::new(self, &planned);
            (self.log)(&format!("Job {:x}: share {} of {}", job.id, index + 1, job.shares));
            let matching = planned
                .plan
                .downcast_ref::<MatchExec>()
                .ok_or_else(|| internal_datafusion_err!("a job is one operator"))?;
            let (count, left) = (job.shares as usize, matching.children()[0]);
            let is_partition = only_scans(left) && left.output_partitioning().partition_count() == count;
            let share = Arc::new(Share { index: index as usize, count, is_partition, ..Share::default() });
            let mut batches = matching.execute_share(Arc::clone(&share), &planned.context)?;
            while let Some(batch) = batches.try_next().await? {
                note.result_rows += batch.num_rows();
                let columns = [batch.columns(), &[new_null_array(&DataType::Utf8, batch.num_rows())]].concat();
                let _ = output.send(Ok(RecordBatch::try_new(Arc::clone(schema), columns)?)).await;
            }
            (note.seen_rows, note.own_rows) = (share.seen_rows.load(Relaxed), share.own_rows.load(Relaxed));
            (note.warnings, note.notices) =
                (planned.messages.warnings.lock().clone(), planned.messages.notices.lock().clone());
            note.findings = matching.take_diagnostics();
            lease.time = IDLE_TIME;
            Ok(())
        };
        note.error = run.await.err().as_ref().map(message_of);
        *self.last_failure.lock() = note.error.clone().map(|error| (job.id, error));
        let _ = output.send(note.as_row(schema)).await;
        Ok(())
    }

    async fn planned(&self, job: &Arc<Job>, task: &TaskContext) -> Result<Arc<Planned>> {
        let latest = self.latest.lock().take().filter(|planned| planned.job == job.id);
        let planned = match latest {
            Some(planned) => planned,
            None => {
                (self.log)(&format!("Job {:x}: preparing the right side", job.id));
                Arc::new(Planned::new(Arc::clone(job), task).await?)
            }
        };
        Ok(Arc::clone(self.latest.lock().insert(planned)))
    }
}

impl Planned {
    async fn new(job: Arc<Job>, task: &TaskContext) -> Result<Self> {
        if job.version != env!("CARGO_PKG_VERSION") {
            return Err(Error::Invalid(format!(
                "it has version {}, and the client {}",
                env!("CARGO_PKG_VERSION"),
                job.version
            ))
            .into());
        }
        // Dynamic filters would not survive the second reading of an input.
        let config = SessionConfig::new().set_bool("datafusion.optimizer.enable_dynamic_filter_pushdown", false);
        let (context, messages) =
            (SessionContext::new_with_config_rt(config, task.runtime_env()), Arc::new(Messages::default()));
        register(&context)?;
        set_listener(&context, messages.clone());
        let mut state = context.state();
        job.settings.iter().try_for_each(|(key, value)| state.config_mut().options_mut().set(key, value))?;

        let (id, shares, codec, context) =
            (job.id, job.shares as usize, LogicalCodec(Some(state.clone())), state.task_ctx());
        let plan =
            off_the_runtime(move || logical_plan_from_bytes_with_extension_codec(&job.plan, &context, &codec)).await?;
        // The left side's partitions must not depend on the machine. The other inputs' should.
        let mut everywhere = state.clone();
        everywhere.config_mut().options_mut().execution.target_partitions = shares;
        everywhere.config_mut().options_mut().optimizer.repartition_file_min_size = shares * LEAST_PARTITION_BYTES;
        let for_shares = everywhere.query_planner().create_physical_plan(&plan, &everywhere).await?;
        let plan = state.query_planner().create_physical_plan(&plan, &state).await?;
        let inputs =
            for_shares.children().into_iter().take(1).chain(plan.children().into_iter().skip(1)).cloned().collect();
        let plan = replace_children_if_necessary(plan, inputs)?;
        Ok(Self { job: id, plan, context: state.task_ctx(), messages, shares_started: Mutex::new(0) })
    }
}

/// Frees the job after a share, unless another has started.
struct Lease {
    executor: Arc<Executor>,
    planned: Weak<Planned>,
    number: usize,
    /// Zero until the share is done, so that a cancelled job stops at once.
    time: Duration,
}

impl Lease {
    fn new(executor: &Arc<Executor>, planned: &Arc<Planned>) -> Self {
        let mut started = planned.shares_started.lock();
        *started += 1;
        Self {
            executor: Arc::clone(executor),
            planned: Arc::downgrade(planned),
            number: *started,
            time: Duration::ZERO,
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let (executor, planned, number, time) =
            (Arc::clone(&self.executor), self.planned.clone(), self.number, self.time);
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        runtime.spawn(async move {
            tokio::time::sleep(time).await;
            executor
                .latest
                .lock()
                .take_if(|latest| Arc::as_ptr(latest) == planned.as_ptr() && *latest.shares_started.lock() == number);
        });
    }
}
