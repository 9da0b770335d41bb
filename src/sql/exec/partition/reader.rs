//! Chooses the left rows of one stream, and reads them in batches that fit its part of the memory.

use std::ops::Range;
use std::sync::Arc;

use datafusion::error::Result;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::execution_plan::reset_plan_states;
use linkage_engine::runtime::Subject;
use linkage_engine::side::Side;

use super::completion::CompletionTracker;
use super::scope::ProbeScope;
use crate::sql::exec::build_side::{BuildSide, PreparedInputs};
use crate::sql::exec::execution::Execution;
use crate::sql::exec::input::{BatchCursor, MaterializedRows, Materializer};
use crate::sql::exec::input_plan::only_scans;
use crate::sql::exec::memory::PROBE_MEMORY_DIVISOR;
use crate::sql::exec::share::Share;

/// The left rows that are searched together.
pub struct LeftBatch {
    pub materialized: Arc<MaterializedRows>,
    /// Whether the stream has no further left rows.
    pub is_last: bool,
}

pub struct ProbeReader<'a> {
    execution: &'a Execution,
    scope: &'a ProbeScope,
    completion: &'a CompletionTracker,
    source: LeftSource,
    /// A batch ends once it has this many rows.
    target_rows: usize,
    /// A batch also ends once it takes more than this many bytes.
    max_bytes: usize,
    /// A matcher that works in segments encodes only a few rows of a batch at a time.
    is_encoded_at_once: bool,
}

enum LeftSource {
    /// The whole left side is in memory, and makes a single batch.
    Preloaded(Arc<MaterializedRows>),
    Streamed(BatchCursor),
}

impl<'a> ProbeReader<'a> {
    pub fn open(
        execution: &'a Execution,
        inputs: &PreparedInputs,
        scope: &'a ProbeScope,
        completion: &'a CompletionTracker,
    ) -> Result<Self> {
        let params = &execution.params;
        // The preloaded rows may be in any order, so a share reads its own rows again. The exceptions are
        // rows that compete and a self-join, whose shares pick their rows by key.
        let can_use_preloaded = scope.share().is_none() || params.left_rows_compete() || params.operator.is_self_join();
        let source = match &inputs.preloaded.left {
            Some(left) if can_use_preloaded => {
                left.key_violations.report(execution, Subject::Left);
                LeftSource::Preloaded(Arc::clone(left))
            }
            _ if scope.share().is_some_and(Share::picks_own_rows) => LeftSource::Streamed(match inputs.kept.replay() {
                Some(cursor) => cursor,
                None => inputs.kept.record(open_cursor(execution, &inputs.build_side, scope)?, execution),
            }),
            _ => LeftSource::Streamed(open_cursor(execution, &inputs.build_side, scope)?),
        };
        let (target_rows, max_bytes) = batch_limits(execution, &inputs.build_side);
        let is_encoded_at_once =
            !matches!(&inputs.build_side, BuildSide::InMemory(table) if table.matcher.batch_size().is_in_segments());
        Ok(Self { execution, scope, completion, source, target_rows, max_bytes, is_encoded_at_once })
    }

    /// Reads the next batch, which may be empty. It must not be called again after the last batch.
    pub async fn next_batch(&mut self) -> Result<LeftBatch> {
        let cursor = match &mut self.source {
            LeftSource::Preloaded(rows) => return Ok(LeftBatch { materialized: Arc::clone(rows), is_last: true }),
            LeftSource::Streamed(cursor) => cursor,
        };
        let Execution { params, memory_limit, .. } = self.execution;
        let mut materializer =
            Materializer::new(params.input(Side::Left).schema(), self.execution, memory_limit.is_some());
        // The size is checked only between reads, so each read takes about a quarter of what fits.
        let rows_per_read = (self.max_bytes / params.operator.probe_bytes(1, 0) / 4).max(1);
        let bytes = |read: &Materializer| {
            read.bytes()
                + if self.is_encoded_at_once {
                    params.operator.probe_bytes(read.len(), read.compared_bytes())
                } else {
                    0
                }
        };
        let mut is_last = false;
        while materializer.len() < self.target_rows && bytes(&materializer) <= self.max_bytes {
            let Some(mut batch) = cursor.next(rows_per_read).await? else {
                is_last = true;
                break;
            };
            if let Some(share) = self.scope.share() {
                batch = share.filter_own_rows(batch)?;
            }
            self.completion.check_left_keys(&batch);
            materializer.push(batch)?;
        }
        let rows = self.execution.cores.run(|| materializer.finish(Vec::new())).await?;
        Ok(LeftBatch { materialized: Arc::new(rows), is_last })
    }
}

fn open_cursor(execution: &Execution, build_side: &BuildSide, scope: &ProbeScope) -> Result<BatchCursor> {
    let mut input = Arc::clone(execution.params.input(Side::Left));
    let partitions = partitions_to_read(input.output_partitioning().partition_count(), build_side, scope);
    if scope.share().is_some() {
        // A plan can run only once, but an executor reads this one for each of its shares.
        input = reset_plan_states(input)?;
    }
    let streams = partitions.map(|partition| input.execute(partition, Arc::clone(&execution.context)));
    let streams = streams.collect::<Result<_>>()?;
    Ok(if only_scans(&input) { BatchCursor::new(streams) } else { BatchCursor::interleaving(streams) })
}

/// Returns which of the left input's `count` partitions the stream reads.
fn partitions_to_read(count: usize, build_side: &BuildSide, scope: &ProbeScope) -> Range<usize> {
    match scope {
        ProbeScope::Share(share) => share.partitions(0..count),
        // Each segment should serve as many left rows as it can, so one partition takes all.
        ProbeScope::Partition(own) if build_side.works_in_segments() => 0..if *own == 0 { count } else { 0 },
        // The plan may have more output partitions than its input has. Those stay empty.
        ProbeScope::Partition(own) => *own..count.min(own + 1),
    }
}

/// Returns the number of rows and the number of bytes at which a batch ends.
fn batch_limits(execution: &Execution, build_side: &BuildSide) -> (usize, usize) {
    let max_bytes = execution.memory_limit.unwrap_or(usize::MAX) / PROBE_MEMORY_DIVISOR;
    if execution.params.input(Side::Left).boundedness().is_unbounded() {
        // The next rows of an unbounded input may be a long time coming, so a batch does not wait for them.
        return (1, max_bytes);
    }
    match build_side {
        BuildSide::InMemory(table) => {
            let reading_partitions = if build_side.works_in_segments() { 1 } else { execution.params.partitions };
            (table.matcher.batch_size().rows(), max_bytes / reading_partitions)
        }
        BuildSide::OutOfCore(_) => (usize::MAX, max_bytes),
    }
}
