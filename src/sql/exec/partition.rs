//! One output partition: left rows in, result batches out.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::AcqRel};

use arrow::array::RecordBatch;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::execution_plan::reset_plan_states;
use datafusion::physical_plan::metrics::{BaselineMetrics, RecordOutput};
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::sync::mpsc::Sender;

use super::build_side::{self, BuildSide, PreparedInputs};
use super::execution::Execution;
use super::input::{BatchCursor, KeyChecker, MaterializedRows, Materializer};
use super::input_plan::only_scans;
use super::memory::PROBE_MEMORY_DIVISOR;
use super::probe_batch::ProbeBatch;
use super::share::Share;
use crate::findings::Subject;
use crate::rank::{Outcome, Pace};
use crate::run::{Cancel, off_the_runtime};

/// Left rows are encoded so many at a time for each thread, which keeps all threads busy.
const LEFT_ROWS_PER_THREAD: usize = 16_384;
const MAX_LEFT_ROWS: usize = 1 << 18;
/// What an encoded left row takes, roughly, beyond its columns.
const LEFT_ROW_BYTES: usize = 400;
/// Result rows are assembled at least so many at a time, whatever the batch size.
const MIN_ASSEMBLED_ROWS: usize = 8192;

/// A plan whose first partition has started.
pub struct RunningPlan {
    pub execution: Arc<Execution>,
    prepared: Shared<BoxFuture<'static, Result<Arc<PreparedInputs>, Arc<DataFusionError>>>>,
    left_keys: Mutex<KeyChecker>,
    /// The partitions that have not read all their left rows, and those that have not finished.
    unread: AtomicUsize,
    unfinished: AtomicUsize,
}

/// The left rows that a stream answers for.
#[derive(Clone)]
pub enum ProbeScope {
    Partition(usize),
    #[cfg_attr(not(feature = "cluster"), expect(dead_code))]
    Share(Arc<Share>),
}

impl RunningPlan {
    pub fn new(execution: Execution) -> Self {
        let (partitions, execution) = (execution.params.partitions, Arc::new(execution));
        let prepared =
            build_side::prepare(Arc::clone(&execution)).map(|prepared| prepared.map(Arc::new).map_err(Arc::new));
        Self {
            prepared: prepared.boxed().shared(),
            left_keys: Mutex::new(KeyChecker::new(&execution)),
            unread: AtomicUsize::new(partitions),
            unfinished: AtomicUsize::new(partitions),
            execution,
        }
    }

    /// Dropping the stream aborts its task, which cancels the search.
    pub fn stream(self: Arc<Self>, scope: ProbeScope) -> SendableRecordBatchStream {
        let mut builder = RecordBatchReceiverStream::builder(Arc::clone(&self.execution.schema), 2);
        let partition = if let ProbeScope::Partition(partition) = scope { partition } else { 0 };
        let (metrics, output) = (BaselineMetrics::new(&self.execution.params.metrics, partition), builder.tx());
        builder.spawn(async move {
            let cancel = Cancel::default();
            let _guard = cancel.on_drop();
            let prepared = self.prepared.clone().await.map_err(DataFusionError::Shared)?;
            let execution = Arc::clone(&self.execution);
            let mut writer =
                Writer { running: self, execution, prepared, scope, cancel, output, metrics, pace: Pace::default() };
            writer.write_all().await?;
            writer.complete(Subject::Result);
            Ok(())
        });
        builder.build()
    }
}

struct Writer {
    running: Arc<RunningPlan>,
    execution: Arc<Execution>,
    prepared: Arc<PreparedInputs>,
    scope: ProbeScope,
    cancel: Cancel,
    output: Sender<Result<RecordBatch>>,
    metrics: BaselineMetrics,
    pace: Pace,
}

impl Writer {
    async fn write_all(&mut self) -> Result<()> {
        let (execution, prepared) = (Arc::clone(&self.execution), Arc::clone(&self.prepared));
        let (input, spec) = (&execution.params.inputs[0], &execution.params.spec);
        if let BuildSide::InMemory(build_table) = &prepared.build_side
            && let Some(columns) = build_table.matcher.summary()
        {
            self.send(RecordBatch::try_new(Arc::clone(&execution.schema), columns.to_vec())?).await;
            return Ok(());
        }
        let all_partitions = 0..input.output_partitioning().partition_count();
        let (partitions, _turn) = match (&self.scope, &prepared.build_side) {
            (ProbeScope::Partition(own), BuildSide::InMemory(_)) => (*own..all_partitions.end.min(own + 1), None),
            // Each pass over the pieces should serve as many left rows as it can.
            (ProbeScope::Partition(0), BuildSide::OutOfCore(_)) => (all_partitions, None),
            (ProbeScope::Partition(_), BuildSide::OutOfCore(_)) => (0..0, None),
            (ProbeScope::Share(share), BuildSide::InMemory(_)) => (share.partitions(all_partitions), None),
            (ProbeScope::Share(share), BuildSide::OutOfCore(pieces)) => {
                (share.partitions(all_partitions), Some(pieces.search_lock.lock().await))
            }
        };
        // A share of the rows is read again, because those that are held may be in any order.
        let is_whole = spec.one_to_one || spec.operator.is_within() || matches!(self.scope, ProbeScope::Partition(_));
        if let Some(left) = prepared.preloaded.left.as_ref().filter(|_| is_whole) {
            left.key_violations.report(&execution, Subject::Left);
            return self.write_matches(Arc::clone(left), true).await;
        }
        // A plan runs only once, and an executor reads this one for each of its shares.
        let input =
            if matches!(self.scope, ProbeScope::Share(_)) { &reset_plan_states(Arc::clone(input))? } else { input };
        let partitions = partitions.map(|partition| input.execute(partition, Arc::clone(&execution.context)));
        let partitions = partitions.collect::<Result<_>>()?;
        let mut cursor =
            if only_scans(input) { BatchCursor::new(partitions) } else { BatchCursor::interleaving(partitions) };
        loop {
            let (left, is_last) = self.next_left_rows(&mut cursor).await?;
            self.write_matches(Arc::new(left), is_last).await?;
            if is_last {
                return Ok(());
            }
        }
    }

    /// Also tells whether they are the last.
    async fn next_left_rows(&self, cursor: &mut BatchCursor) -> Result<(MaterializedRows, bool)> {
        let Execution { params, reservation, memory_limit, .. } = &*self.execution;
        let max_bytes = memory_limit.unwrap_or(usize::MAX) / PROBE_MEMORY_DIVISOR;
        let (enough_rows, max_bytes) = match self.prepared.build_side {
            // The rows of an endless input may be a long time coming.
            _ if params.inputs[0].boundedness().is_unbounded() => (1, max_bytes),
            BuildSide::InMemory(_) => (
                (LEFT_ROWS_PER_THREAD * rayon::current_num_threads()).min(MAX_LEFT_ROWS),
                max_bytes / params.partitions,
            ),
            BuildSide::OutOfCore(_) => (usize::MAX, max_bytes),
        };
        let mut materializer = Materializer::new(params.inputs[0].schema(), reservation, memory_limit.is_some());
        let mut is_last = false;
        while materializer.len() < enough_rows
            && materializer.bytes() + materializer.len() * LEFT_ROW_BYTES <= max_bytes
            && !is_last
        {
            match cursor.next((max_bytes / LEFT_ROW_BYTES / 4).max(1)).await? {
                Some(mut batch) => {
                    if let ProbeScope::Share(share) = &self.scope {
                        batch = share.filter_own_rows(batch)?;
                    }
                    self.running.left_keys.lock().add(&batch);
                    materializer.push(batch)?;
                }
                None => is_last = true,
            }
        }
        Ok((off_the_runtime(|| materializer.finish(Vec::new())).await?, is_last))
    }

    async fn write_matches(&mut self, left: Arc<MaterializedRows>, is_last: bool) -> Result<()> {
        let (execution, prepared) = (Arc::clone(&self.execution), Arc::clone(&self.prepared));
        let (chunk, outcomes, _census) = match &prepared.build_side {
            BuildSide::InMemory(build_table) => {
                (ProbeBatch::prepare(&execution, build_table, &left, &self.cancel).await?, None, None)
            }
            BuildSide::OutOfCore(_) if left.rows.len == 0 => {
                self.complete(Subject::Left);
                return Ok(());
            }
            BuildSide::OutOfCore(pieces) => {
                let last = pieces.search(&execution, &prepared.preloaded, Arc::clone(&left), &self.cancel).await?;
                (last.batch, last.outcomes, Some(last.statistics_reservation))
            }
        };
        let chunk = Arc::new(chunk);
        execution.diagnostics.extend(chunk.build_table.run.findings.take());
        if is_last {
            self.complete(Subject::Left);
        }
        match outcomes {
            Some(outcomes) => self.write_outcomes(&chunk, &outcomes).await?,
            None if execution.params.spec.one_to_one => {
                let searched = Arc::clone(&chunk);
                self.write_outcomes(&chunk, &off_the_runtime(move || searched.one_to_one()).await?).await?;
            }
            None => self.write_best_matches(&chunk).await?,
        }
        execution.diagnostics.extend(chunk.build_table.run.findings.take());
        Ok(())
    }

    async fn write_best_matches(&mut self, chunk: &Arc<ProbeBatch>) -> Result<()> {
        let rows: Arc<[u32]> = match &self.scope {
            ProbeScope::Share(share) if self.execution.params.spec.operator.is_within() => {
                share.own_positions(&chunk.left.rows)
            }
            _ => (0..chunk.left.rows.len as u32).collect(),
        };
        let mut first = 0;
        while first < rows.len() {
            let (searched, rows, mut pace) = (Arc::clone(chunk), Arc::clone(&rows), std::mem::take(&mut self.pace));
            let search = move || {
                searched
                    .best_matches(&rows[first..rows.len().min(first + MAX_LEFT_ROWS)], &mut pace)
                    .map(|found| (found, pace))
            };
            let ((outcomes, done), pace) = off_the_runtime(search).await?;
            (first, self.pace) = (first + done, pace);
            self.write_outcomes(chunk, &outcomes).await?;
        }
        Ok(())
    }

    async fn write_outcomes(&self, chunk: &Arc<ProbeBatch>, outcomes: &[Outcome]) -> Result<()> {
        let batch_size = self.execution.context.session_config().batch_size();
        for outcomes in outcomes.chunks(batch_size.max(MIN_ASSEMBLED_ROWS)) {
            let (chunk, outcomes, time) =
                (Arc::clone(chunk), outcomes.to_vec(), self.metrics.elapsed_compute().clone());
            let batch = off_the_runtime(move || {
                let _timer = time.timer();
                chunk.assemble(&outcomes)
            });
            self.send(batch.await?).await;
        }
        Ok(())
    }

    async fn send(&self, batch: RecordBatch) {
        let batch_size = self.execution.context.session_config().batch_size();
        for start in (0..batch.num_rows()).step_by(batch_size) {
            let batch = batch.slice(start, batch_size.min(batch.num_rows() - start)).record_output(&self.metrics);
            // Without a receiver this task is about to be aborted.
            let _ = self.output.send(Ok(batch)).await;
        }
    }

    /// The last partition to get here tells the sums. Those of shares go to whoever adds up all shares.
    fn complete(&self, subject: Subject) {
        let (running, is_share) = (&self.running, matches!(self.scope, ProbeScope::Share(_)));
        let others = if subject == Subject::Left { &running.unread } else { &running.unfinished };
        if is_share || others.fetch_sub(1, AcqRel) == 1 {
            let violations = running.left_keys.lock().take_violations();
            violations.report(&self.execution, Subject::Left);
            if !is_share {
                [Subject::Left, subject]
                    .into_iter()
                    .for_each(|subject| self.execution.diagnostics.tell(subject, &*self.execution.listener));
            }
        }
    }
}
