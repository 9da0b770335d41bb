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

use super::chunk::Chunk;
use super::execution::Execution;
use super::held::{Held, Holder};
use super::input_plan::only_scans;
use super::keys::KeyAudit;
use super::right::{self, LEFT_PART, Prepared, Right};
use super::share::Share;
use super::spool::Cursor;
use crate::findings::Subject;
use crate::rank::{Outcome, Pace};
use crate::run::{Cancel, off_the_runtime};

/// Left rows are encoded so many at a time for each thread, which keeps all threads busy.
const LEFT_ROWS_PER_THREAD: usize = 16_384;
const MOST_LEFT_ROWS: usize = 1 << 18;
/// What an encoded left row takes, roughly, beyond its columns.
const LEFT_ROW_BYTES: usize = 400;
/// Result rows are assembled at least so many at a time, whatever the batch size.
const LEAST_ASSEMBLED_ROWS: usize = 8192;

/// A plan whose first partition has started.
pub struct Running {
    pub execution: Arc<Execution>,
    prepared: Shared<BoxFuture<'static, Result<Arc<Prepared>, Arc<DataFusionError>>>>,
    left_keys: Mutex<KeyAudit>,
    /// The partitions that have not read all their left rows, and those that have not finished.
    unread: AtomicUsize,
    unfinished: AtomicUsize,
}

/// The left rows that a stream answers for.
#[derive(Clone)]
pub enum Portion {
    Partition(usize),
    #[cfg_attr(not(feature = "cluster"), expect(dead_code))]
    Share(Arc<Share>),
}

impl Running {
    pub fn new(execution: Execution) -> Self {
        let (partitions, execution) = (execution.recipe.partitions, Arc::new(execution));
        let prepared = right::prepare(Arc::clone(&execution)).map(|prepared| prepared.map(Arc::new).map_err(Arc::new));
        Self {
            prepared: prepared.boxed().shared(),
            left_keys: Mutex::new(KeyAudit::new(&execution)),
            unread: AtomicUsize::new(partitions),
            unfinished: AtomicUsize::new(partitions),
            execution,
        }
    }

    /// Dropping the stream aborts its task, which cancels the search.
    pub fn stream(self: Arc<Self>, portion: Portion) -> SendableRecordBatchStream {
        let mut builder = RecordBatchReceiverStream::builder(Arc::clone(&self.execution.schema), 2);
        let partition = if let Portion::Partition(partition) = portion { partition } else { 0 };
        let (metrics, output) = (BaselineMetrics::new(&self.execution.recipe.metrics, partition), builder.tx());
        builder.spawn(async move {
            let cancel = Cancel::default();
            let _guard = cancel.on_drop();
            let prepared = self.prepared.clone().await.map_err(DataFusionError::Shared)?;
            let execution = Arc::clone(&self.execution);
            let mut writer =
                Writer { running: self, execution, prepared, portion, cancel, output, metrics, pace: Pace::default() };
            writer.write_all().await?;
            writer.complete(Subject::Result);
            Ok(())
        });
        builder.build()
    }
}

struct Writer {
    running: Arc<Running>,
    execution: Arc<Execution>,
    prepared: Arc<Prepared>,
    portion: Portion,
    cancel: Cancel,
    output: Sender<Result<RecordBatch>>,
    metrics: BaselineMetrics,
    pace: Pace,
}

impl Writer {
    async fn write_all(&mut self) -> Result<()> {
        let (execution, prepared) = (Arc::clone(&self.execution), Arc::clone(&self.prepared));
        let (input, spec) = (&execution.recipe.inputs[0], &execution.recipe.spec);
        if let Right::Whole(built) = &prepared.right
            && let Some(columns) = built.matcher.summary()
        {
            self.send(RecordBatch::try_new(Arc::clone(&execution.schema), columns.to_vec())?).await;
            return Ok(());
        }
        let all_partitions = 0..input.output_partitioning().partition_count();
        let (partitions, _turn) = match (&self.portion, &prepared.right) {
            (Portion::Partition(own), Right::Whole(_)) => (*own..all_partitions.end.min(own + 1), None),
            // Each pass over the pieces should serve as many left rows as it can.
            (Portion::Partition(0), Right::InPieces(_)) => (all_partitions, None),
            (Portion::Partition(_), Right::InPieces(_)) => (0..0, None),
            (Portion::Share(share), Right::Whole(_)) => (share.partitions(all_partitions), None),
            (Portion::Share(share), Right::InPieces(pieces)) => {
                (share.partitions(all_partitions), Some(pieces.turn.lock().await))
            }
        };
        // A share of the rows is read again, because those that are held may be in any order.
        let is_whole = spec.one_to_one || spec.operator.is_within() || matches!(self.portion, Portion::Partition(_));
        if let Some(left) = prepared.fixed.left.as_ref().filter(|_| is_whole) {
            left.key_faults.report(&execution, Subject::Left);
            return self.write_matches(Arc::clone(left), true).await;
        }
        // A plan runs only once, and an executor reads this one for each of its shares.
        let input =
            if matches!(self.portion, Portion::Share(_)) { &reset_plan_states(Arc::clone(input))? } else { input };
        let partitions = partitions.map(|partition| input.execute(partition, Arc::clone(&execution.context)));
        let partitions = partitions.collect::<Result<_>>()?;
        let mut cursor = if only_scans(input) { Cursor::new(partitions) } else { Cursor::interleaving(partitions) };
        loop {
            let (left, is_last) = self.next_left_rows(&mut cursor).await?;
            self.write_matches(Arc::new(left), is_last).await?;
            if is_last {
                return Ok(());
            }
        }
    }

    /// Also tells whether they are the last.
    async fn next_left_rows(&self, cursor: &mut Cursor) -> Result<(Held, bool)> {
        let Execution { recipe, reservation, memory_limit, .. } = &*self.execution;
        let most_bytes = memory_limit.unwrap_or(usize::MAX) / LEFT_PART;
        let (enough_rows, most_bytes) = match self.prepared.right {
            // The rows of an endless input may be a long time coming.
            _ if recipe.inputs[0].boundedness().is_unbounded() => (1, most_bytes),
            Right::Whole(_) => (
                (LEFT_ROWS_PER_THREAD * rayon::current_num_threads()).min(MOST_LEFT_ROWS),
                most_bytes / recipe.partitions,
            ),
            Right::InPieces(_) => (usize::MAX, most_bytes),
        };
        let mut holder = Holder::new(recipe.inputs[0].schema(), reservation, memory_limit.is_some());
        let mut is_last = false;
        while holder.len() < enough_rows && holder.bytes() + holder.len() * LEFT_ROW_BYTES <= most_bytes && !is_last {
            match cursor.next((most_bytes / LEFT_ROW_BYTES / 4).max(1)).await? {
                Some(mut batch) => {
                    if let Portion::Share(share) = &self.portion {
                        batch = share.own_rows(batch)?;
                    }
                    self.running.left_keys.lock().add(&batch);
                    holder.push(batch)?;
                }
                None => is_last = true,
            }
        }
        Ok((off_the_runtime(|| holder.finish(Vec::new())).await?, is_last))
    }

    async fn write_matches(&mut self, left: Arc<Held>, is_last: bool) -> Result<()> {
        let (execution, prepared) = (Arc::clone(&self.execution), Arc::clone(&self.prepared));
        let (chunk, outcomes, _census) = match &prepared.right {
            Right::Whole(built) => (Chunk::prepare(&execution, built, &left, &self.cancel).await?, None, None),
            Right::InPieces(_) if left.rows.len == 0 => {
                self.complete(Subject::Left);
                return Ok(());
            }
            Right::InPieces(pieces) => {
                let last = pieces.search(&execution, &prepared.fixed, Arc::clone(&left), &self.cancel).await?;
                (last.chunk, last.outcomes, Some(last.census))
            }
        };
        let chunk = Arc::new(chunk);
        execution.findings.extend(chunk.built.run.findings.take());
        if is_last {
            self.complete(Subject::Left);
        }
        match outcomes {
            Some(outcomes) => self.write_outcomes(&chunk, &outcomes).await?,
            None if execution.recipe.spec.one_to_one => {
                let searched = Arc::clone(&chunk);
                self.write_outcomes(&chunk, &off_the_runtime(move || searched.one_to_one()).await?).await?;
            }
            None => self.write_best_matches(&chunk).await?,
        }
        execution.findings.extend(chunk.built.run.findings.take());
        Ok(())
    }

    async fn write_best_matches(&mut self, chunk: &Arc<Chunk>) -> Result<()> {
        let rows: Arc<[u32]> = match &self.portion {
            Portion::Share(share) if self.execution.recipe.spec.operator.is_within() => {
                share.own_ranks(&chunk.left.rows)
            }
            _ => (0..chunk.left.rows.len as u32).collect(),
        };
        let mut first = 0;
        while first < rows.len() {
            let (searched, rows, mut pace) = (Arc::clone(chunk), Arc::clone(&rows), std::mem::take(&mut self.pace));
            let search = move || {
                searched
                    .best_matches(&rows[first..rows.len().min(first + MOST_LEFT_ROWS)], &mut pace)
                    .map(|found| (found, pace))
            };
            let ((outcomes, done), pace) = off_the_runtime(search).await?;
            (first, self.pace) = (first + done, pace);
            self.write_outcomes(chunk, &outcomes).await?;
        }
        Ok(())
    }

    async fn write_outcomes(&self, chunk: &Arc<Chunk>, outcomes: &[Outcome]) -> Result<()> {
        let batch_size = self.execution.context.session_config().batch_size();
        for outcomes in outcomes.chunks(batch_size.max(LEAST_ASSEMBLED_ROWS)) {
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
        let (running, is_share) = (&self.running, matches!(self.portion, Portion::Share(_)));
        let others = if subject == Subject::Left { &running.unread } else { &running.unfinished };
        if is_share || others.fetch_sub(1, AcqRel) == 1 {
            let faults = running.left_keys.lock().take_faults();
            faults.report(&self.execution, Subject::Left);
            if !is_share {
                [Subject::Left, subject]
                    .into_iter()
                    .for_each(|subject| self.execution.findings.tell(subject, &*self.execution.listener));
            }
        }
    }
}
