//! Runs the shares of a job on this machine's devices.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use arrow::array::{RecordBatch, new_null_array};
use arrow::datatypes::{DataType, SchemaRef};
use async_trait::async_trait;
use datafusion::common::internal_datafusion_err;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_proto::bytes::logical_plan_from_bytes_with_extension_codec;
use futures::TryStreamExt;
use linkage_engine::runtime::{Listener, Message};
use linkage_io::blocking::spawn_blocking;
use linkage_io::error::{Error, message_of};
use parking_lot::Mutex;
use tokio::sync::mpsc::Sender;

use super::handover::{ModelHandover, Order};
use super::job::{Job, ShareTrailer, external};
use super::logical_codec::LogicalCodec;
use super::shares_exec::ShareRunner;
use crate::sql::exec::{MatchExec, Share, Step, only_scans};
use crate::sql::{register, set_listener};

/// Nothing tells an executor that a job is over, so it keeps the build side for this long after each share.
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);
/// An executor that waits for the model keeps it longer, by this many times what preparing it has taken.
const TRAINING_TIME_FACTOR: u32 = 10;
/// A file is cut into partitions only if each gets this many bytes, so that each holds some row groups.
const MIN_PARTITION_BYTES: usize = 64 << 20;

pub struct Executor {
    /// Only the latest job is kept, because one job may use all the memory.
    latest: Mutex<Option<Arc<PlannedJob>>>,
    /// The id and the error of a job that has failed. Its other shares return that error without doing the work.
    last_failure: Mutex<Option<(u64, String)>>,
    log: fn(&str),
}

/// A job's execution plan, which all its shares on this executor use.
struct PlannedJob {
    job: u64,
    plan: Arc<dyn ExecutionPlan>,
    context: Arc<TaskContext>,
    messages: Arc<MessageBuffer>,
    handover: Arc<ModelHandover>,
    planned_at: Instant,
    shares_started: Mutex<usize>,
}

/// Collects a job's messages, which the trailers take to the client.
#[derive(Default)]
struct MessageBuffer(Mutex<Vec<Message>>);

impl Listener for MessageBuffer {
    fn message(&self, message: &Message) {
        self.0.lock().push(message.clone());
    }
}

impl Executor {
    pub fn new(log: fn(&str)) -> Self {
        Self { latest: Mutex::default(), last_failure: Mutex::default(), log }
    }

    /// Sends the share's result rows, and fills in the trailer's counts and messages.
    async fn search_share(
        self: &Arc<Self>,
        job: &Arc<Job>,
        trailer: &mut ShareTrailer,
        schema: &SchemaRef,
        context: &TaskContext,
        output: &Sender<Result<RecordBatch>>,
    ) -> Result<()> {
        let earlier_failure = self.last_failure.lock().clone();
        if let Some((failed_job, error)) = earlier_failure
            && failed_job == job.id
        {
            return Err(Error::Invalid(error).into());
        }
        let planned = self
            .planned(job, context)
            .await
            .map_err(|error| Error::Invalid(format!("on an executor: {}", message_of(&error))))?;
        let mut lease = Lease::new(self, &planned);
        let step = job.step()?;
        let only_prepares = matches!(step, Step::Train) && trailer.share > 0;
        if !only_prepares {
            let model = job.model.as_deref().map(serde_json::from_str).transpose().map_err(external)?;
            planned.handover.give(model.map_or(Order::Train, Order::Use));
        }
        (self.log)(&match step {
            Step::Train if only_prepares => format!("Job {:x}: waiting for the model", job.id),
            Step::Train => format!("Job {:x}: learning the model", job.id),
            Step::Resolve(_) => format!("Job {:x}: resolving the candidates", job.id),
            Step::All | Step::Candidates => format!("Job {:x}: share {} of {}", job.id, trailer.share + 1, job.shares),
        });
        let exec = planned
            .plan
            .downcast_ref::<MatchExec>()
            .ok_or_else(|| internal_datafusion_err!("a job is one operator"))?;
        let (count, left) = (job.shares as usize, exec.children()[0]);
        let is_partition = only_scans(left) && left.output_partitioning().partition_count() == count;
        let share = Arc::new(Share { step, index: trailer.share as usize, count, is_partition, ..Share::default() });
        let mut batches = exec.execute_share(Arc::clone(&share), &planned.context)?;
        if only_prepares {
            // The plan keeps what it has prepared when the stream is dropped. Only an error can end that stream first.
            tokio::select! {
                biased;
                () = planned.handover.indexed() => {}
                batch = batches.try_next() => drop(batch?),
            }
            lease.delay = IDLE_TIMEOUT + TRAINING_TIME_FACTOR * planned.planned_at.elapsed();
            return Ok(());
        }
        while let Some(batch) = batches.try_next().await? {
            trailer.result_rows += batch.num_rows();
            let columns = [batch.columns(), &[new_null_array(&DataType::Utf8, batch.num_rows())]].concat();
            let _ = output.send(Ok(RecordBatch::try_new(Arc::clone(schema), columns)?)).await;
        }
        trailer.seen_rows = share.seen_rows.load(Relaxed);
        trailer.own_rows = share.own_rows.load(Relaxed);
        trailer.messages = planned.messages.0.lock().clone();
        trailer.diagnostics = exec.take_diagnostics();
        lease.delay = IDLE_TIMEOUT;
        Ok(())
    }

    /// Returns the latest plan if it is this job's. Otherwise it frees that one first, and plans the job.
    async fn planned(&self, job: &Arc<Job>, task: &TaskContext) -> Result<Arc<PlannedJob>> {
        let latest = self.latest.lock().take().filter(|planned| planned.job == job.id);
        let planned = match latest {
            Some(planned) => planned,
            None => {
                (self.log)(&format!("Job {:x}: preparing the right side", job.id));
                Arc::new(PlannedJob::new(Arc::clone(job), task).await?)
            }
        };
        Ok(Arc::clone(self.latest.lock().insert(planned)))
    }
}

#[async_trait]
impl ShareRunner for Executor {
    async fn run_share(
        self: Arc<Self>,
        job: &Arc<Job>,
        index: u32,
        schema: &SchemaRef,
        context: &TaskContext,
        output: &Sender<Result<RecordBatch>>,
    ) -> Result<()> {
        let mut trailer = ShareTrailer { share: index, ..ShareTrailer::default() };
        if let Err(error) = self.search_share(job, &mut trailer, schema, context, output).await {
            trailer.error = Some(message_of(&error));
        }
        *self.last_failure.lock() = trailer.error.clone().map(|error| (job.id, error));
        let _ = output.send(trailer.as_row(schema)).await;
        Ok(())
    }
}

impl PlannedJob {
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
            (SessionContext::new_with_config_rt(config, task.runtime_env()), Arc::new(MessageBuffer::default()));
        register(&context)?;
        set_listener(&context, messages.clone());
        let mut state = context.state();
        job.settings.iter().try_for_each(|(key, value)| state.config_mut().options_mut().set(key, value))?;

        let (id, shares, codec, context) =
            (job.id, job.shares as usize, LogicalCodec(Some(state.clone())), state.task_ctx());
        let plan =
            spawn_blocking(move || logical_plan_from_bytes_with_extension_codec(&job.plan, &context, &codec)).await?;
        let handover = Arc::new(ModelHandover::default());
        let plan = handover.attach(plan);
        // The left side's partitions must be the same on every machine, so it is planned with fixed settings.
        // The other inputs come from a second plan, whose partitions suit this machine.
        let mut fixed_state = state.clone();
        fixed_state.config_mut().options_mut().execution.target_partitions = shares;
        fixed_state.config_mut().options_mut().optimizer.repartition_file_min_size = shares * MIN_PARTITION_BYTES;
        let fixed_plan = fixed_state.query_planner().create_physical_plan(&plan, &fixed_state).await?;
        let plan = state.query_planner().create_physical_plan(&plan, &state).await?;
        let inputs =
            fixed_plan.children().into_iter().take(1).chain(plan.children().into_iter().skip(1)).cloned().collect();
        let plan = replace_children_if_necessary(plan, inputs)?;
        let (context, planned_at) = (state.task_ctx(), Instant::now());
        Ok(Self { job: id, plan, context, messages, handover, planned_at, shares_started: Mutex::new(0) })
    }
}

/// Dropping a lease frees the planned job after a delay, unless another of its shares has started by then.
struct Lease {
    executor: Arc<Executor>,
    planned: Weak<PlannedJob>,
    /// The job's `shares_started` when this lease was taken.
    number: usize,
    /// The delay is zero until the share is done, so that a cancelled job stops at once.
    delay: Duration,
}

impl Lease {
    fn new(executor: &Arc<Executor>, planned: &Arc<PlannedJob>) -> Self {
        let mut started = planned.shares_started.lock();
        *started += 1;
        Self {
            executor: Arc::clone(executor),
            planned: Arc::downgrade(planned),
            number: *started,
            delay: Duration::ZERO,
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let (executor, planned, number, delay) =
            (Arc::clone(&self.executor), self.planned.clone(), self.number, self.delay);
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        runtime.spawn(async move {
            tokio::time::sleep(delay).await;
            executor
                .latest
                .lock()
                .take_if(|latest| Arc::as_ptr(latest) == planned.as_ptr() && *latest.shares_started.lock() == number);
        });
    }
}
