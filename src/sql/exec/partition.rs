//! One output partition: left rows in, result batches out.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, new_null_array};
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::cast::as_boolean_array;
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::metrics::{BaselineMetrics, RecordOutput};
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use futures::TryStreamExt;
use tokio::sync::mpsc::Sender;

use super::execution::{Built, Execution, off_the_runtime};
use super::held::{Held, Holder};
use crate::operator::Probe;
use crate::rank::{Condition, Outcome, Pace, Selector, matches, one_to_one};
use crate::run::Cancel;

/// Left rows are encoded so many at a time for each thread, which keeps all threads busy.
const LEFT_ROWS_PER_THREAD: usize = 16_384;
const MOST_LEFT_ROWS: usize = 1 << 18;
/// Result rows are assembled at least so many at a time, whatever the batch size.
const LEAST_ASSEMBLED_ROWS: usize = 8192;

/// Dropping the stream aborts its task, which cancels the search.
pub fn stream(execution: Arc<Execution>, partition: usize) -> SendableRecordBatchStream {
    let mut builder = RecordBatchReceiverStream::builder(Arc::clone(&execution.schema), 2);
    let metrics = BaselineMetrics::new(&execution.recipe.metrics, partition);
    let output = builder.tx();
    builder.spawn(async move {
        let cancel = Cancel::default();
        let _guard = cancel.on_drop();
        let built = execution.built().await?;
        let writer = Writer { execution, built, cancel, output, metrics };
        writer.write_partition(partition).await?;
        writer.execution.finish_partition(&writer.built);
        Ok(())
    });
    builder.build()
}

struct Writer {
    execution: Arc<Execution>,
    built: Arc<Built>,
    cancel: Cancel,
    output: Sender<Result<RecordBatch>>,
    metrics: BaselineMetrics,
}

impl Writer {
    async fn write_partition(&self, partition: usize) -> Result<()> {
        if let Some(columns) = self.built.matcher.summary() {
            self.send(RecordBatch::try_new(Arc::clone(&self.execution.schema), columns.to_vec())?).await;
            return Ok(());
        }
        if let Some(left) = &self.built.left {
            return self.write_matches(Arc::clone(left), Pace::default()).await.map(drop);
        }
        let input = &self.execution.recipe.inputs[0];
        if partition >= input.output_partitioning().partition_count() {
            return Ok(());
        }
        let mut batches = input.execute(partition, Arc::clone(&self.execution.context))?;
        // The rows of an endless input may be a long time coming.
        let is_endless = input.boundedness().is_unbounded();
        let enough =
            if is_endless { 1 } else { (LEFT_ROWS_PER_THREAD * rayon::current_num_threads()).min(MOST_LEFT_ROWS) };
        let (mut pace, mut has_ended) = (Pace::default(), false);
        while !has_ended {
            let mut holder = Holder::new(input.schema(), &self.execution.reservation, false);
            while holder.len() < enough && !has_ended {
                match batches.try_next().await? {
                    Some(batch) => holder.push(batch)?,
                    None => has_ended = true,
                }
            }
            let left = off_the_runtime(|| holder.finish(Vec::new())).await?;
            pace = self.write_matches(Arc::new(left), pace).await?;
        }
        Ok(())
    }

    async fn write_matches(&self, left: Arc<Held>, mut pace: Pace) -> Result<Pace> {
        let (execution, built, cancel) = (Arc::clone(&self.execution), Arc::clone(&self.built), self.cancel.clone());
        let chunk = Arc::new(off_the_runtime(|| Chunk::prepare(execution, built, left, cancel)).await?);
        let batch_size = self.execution.context.session_config().batch_size();
        let mut first = 0;
        while first < chunk.left.rows.len {
            let searched = Arc::clone(&chunk);
            let outcomes;
            (outcomes, first, pace) = off_the_runtime(move || {
                let (outcomes, end) = searched.search(first, &mut pace)?;
                Ok((outcomes, end, pace))
            })
            .await?;
            for outcomes in outcomes.chunks(batch_size.max(LEAST_ASSEMBLED_ROWS)) {
                let (chunk, outcomes, time) =
                    (Arc::clone(&chunk), outcomes.to_vec(), self.metrics.elapsed_compute().clone());
                let batch = off_the_runtime(move || {
                    let _timer = time.timer();
                    chunk.assemble(&outcomes)
                })
                .await?;
                self.send(batch).await;
            }
        }
        Ok(pace)
    }

    async fn send(&self, batch: RecordBatch) {
        let batch_size = self.execution.context.session_config().batch_size();
        for start in (0..batch.num_rows()).step_by(batch_size) {
            let batch = batch.slice(start, batch_size.min(batch.num_rows() - start)).record_output(&self.metrics);
            // Without a receiver this task is about to be aborted.
            let _ = self.output.send(Ok(batch)).await;
        }
    }
}

/// Some left rows, ready for the search.
struct Chunk {
    execution: Arc<Execution>,
    built: Arc<Built>,
    left: Arc<Held>,
    probe: Box<dyn Probe>,
    cancel: Cancel,
    _reservation: MemoryReservation,
}

impl Chunk {
    fn prepare(execution: Arc<Execution>, built: Arc<Built>, left: Arc<Held>, cancel: Cancel) -> Result<Self> {
        let probe = Arc::clone(&built.matcher).prepare(&left.rows)?;
        let reservation = execution.reservation.new_empty();
        reservation.try_grow(probe.bytes())?;
        Ok(Self { execution, built, left, probe, cancel, _reservation: reservation })
    }

    /// The result of some rows from `first` on, and the row to go on with.
    fn search(&self, first: usize, pace: &mut Pace) -> Result<(Vec<Outcome>, usize)> {
        let Execution { recipe, run, pairs_scored, search_time, .. } = &*self.execution;
        let _timer = search_time.timer();
        let condition = recipe
            .only_if
            .as_ref()
            .map(|only_if| |left: &[u32], right: &[u32]| Ok(self.evaluate(only_if, left, right)?));
        let only_if = condition.as_ref().map(|condition| condition as &Condition<'_>);
        let selector = Selector { probe: &*self.probe, only_if, cancel: &self.cancel };
        let matching = &recipe.matching;
        let (mut outcomes, mut end) = (Vec::new(), self.left.rows.len);
        if matching.one_to_one {
            outcomes = one_to_one(&selector, &self.left.rows, run)?;
        } else {
            let rows: Vec<u32> = (first as u32..end.min(first + MOST_LEFT_ROWS) as u32).collect();
            let lists = selector.next_slice(&rows, matching.top_k, pace)?;
            for (&left, hits) in rows.iter().zip(&lists) {
                let unmatched = (hits.is_empty() && matching.keeps_unmatched).then_some(None);
                let found = matches(hits, matching.top_k).map(Some).chain(unmatched);
                outcomes.extend(found.map(|found| Outcome { left, found, displaced: false }));
            }
            run.finish_left_rows(lists.len());
            end = first + lists.len();
        }
        pairs_scored.add(run.take_pairs_scored() as usize);
        Ok((outcomes, end))
    }

    fn right_position(&self, row: u32) -> usize {
        self.built.right_order.as_ref().map_or(row, |order| order[row as usize]) as usize
    }

    fn assemble(&self, outcomes: &[Outcome]) -> Result<RecordBatch> {
        let mut columns = self.left.payload.take_all(outcomes.iter().map(|outcome| Some(outcome.left as usize)))?;
        columns.extend(
            self.built
                .right
                .take_all(outcomes.iter().map(|outcome| Some(self.right_position(outcome.found?.hit.row))))?,
        );
        columns.extend(self.probe.added_columns(outcomes)?);
        Ok(RecordBatch::try_new(Arc::clone(&self.execution.schema), columns)?)
    }

    fn evaluate(&self, only_if: &Arc<dyn PhysicalExpr>, left: &[u32], right: &[u32]) -> Result<BooleanArray> {
        let (left_payload, right_payload) = (&self.left.payload, &self.built.right);
        let left_places = left_payload.locate(left.iter().map(|&row| Some(row as usize)));
        let right_places = right_payload.locate(right.iter().map(|&row| Some(self.right_position(row))));
        // Columns that the condition does not read are left as placeholders.
        let width = left_payload.width() + right_payload.width();
        let mut fields = vec![Field::new("", DataType::Null, true); width];
        let mut columns: Vec<ArrayRef> = vec![new_null_array(&DataType::Null, left.len()); width];
        for index in collect_columns(only_if).iter().map(|column| column.index()) {
            fields[index] = self.execution.schema.field(index).clone();
            columns[index] = match index.checked_sub(left_payload.width()) {
                None => left_payload.take(index, &left_places)?,
                Some(index) => right_payload.take(index, &right_places)?,
            };
        }
        let options = RecordBatchOptions::new().with_row_count(Some(left.len()));
        let pairs = RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), columns, &options)?;
        let passes = only_if.evaluate(&pairs)?.cast_to(&DataType::Boolean, None)?.into_array(left.len())?;
        Ok(as_boolean_array(&passes)?.clone())
    }
}
