//! A build side on disk, and the steps of its search.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow::array::RecordBatch;
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use linkage_engine::operator::{GlobalStatistics, MAX_RIVALS};
use linkage_engine::runtime::{Cancel, Diagnostics, Subject};
use linkage_engine::topk::Outcome;
use linkage_io::error::from_engine;

use super::search::SegmentSearch;
use super::segment::{read_segment, report_progress, segment_rows};
use super::shortlist::Shortlist;
use crate::sql::exec::build_table::PreloadedInputs;
use crate::sql::exec::execution::Execution;
use crate::sql::exec::input::{BatchCursor, KeyChecker, MaterializedRows, SpillableInput};
use crate::sql::exec::probe_batch::ProbeBatch;

/// For `one_to_one`, this many candidates are shortlisted for each left row at first.
const INITIAL_DEPTH: usize = 4;
/// A left row that loses all its candidates to other rows is searched again for this many times more.
const DEPTH_GROWTH: usize = 4;

pub struct SpilledBuildSide {
    right: SpillableInput,
    /// Every batch of left rows reads the right side anew, but only the first reports its warnings.
    has_reported: AtomicBool,
    /// A segment is as large as memory allows, so shares take this lock to search one at a time.
    pub search_lock: tokio::sync::Mutex<()>,
}

/// What an out-of-core search leaves for some left rows.
pub struct ShortlistedBatch {
    /// The left rows, encoded for a build table of their shortlisted right rows.
    pub batch: ProbeBatch,
    /// The result of `one_to_one`, which had to be computed to know that the shortlist is deep enough.
    pub outcomes: Option<Vec<Outcome>>,
    /// The reservation for the global statistics, which must be kept as long as `batch`.
    pub statistics_reservation: MemoryReservation,
}

impl SpilledBuildSide {
    pub fn new(right: SpillableInput) -> Self {
        Self { right, has_reported: AtomicBool::new(false), search_lock: tokio::sync::Mutex::default() }
    }

    pub async fn search(
        &self,
        execution: &Arc<Execution>,
        preloaded: &PreloadedInputs,
        left: Arc<MaterializedRows>,
        cancel: &Cancel,
    ) -> Result<ShortlistedBatch> {
        let statistics_reservation = execution.reservation.new_empty();
        let scored_left = preloaded.left.as_ref().unwrap_or(&left);
        let statistics =
            self.global_statistics(execution, scored_left, &preloaded.tables, &statistics_reservation).await?;
        let (spec, left_rows) = (&execution.params.spec, left.rows.len);
        let search = SegmentSearch { execution, right: &self.right, preloaded, left, statistics, cancel };
        let mut shortlist = Shortlist::new(left_rows, execution.reservation.new_empty());
        let mut pending: Arc<[u32]> = (0..left_rows as u32).collect();
        let mut searched_depths = vec![0; left_rows];
        let mut depth = if spec.one_to_one { INITIAL_DEPTH } else { spec.top_k };
        if execution.params.operator.may_have_rivals() {
            depth = depth.max(MAX_RIVALS);
        }
        loop {
            search.search_all(&pending, depth, &mut shortlist).await?;
            let batch = search.prepare_batch(search.fetch(shortlist.positions()).await?, pending.len()).await?;
            if !spec.one_to_one {
                return Ok(ShortlistedBatch { batch, outcomes: None, statistics_reservation });
            }
            pending.iter().for_each(|&row| searched_depths[row as usize] = depth);
            let (batch, outcomes) =
                execution.cores.run(move || batch.all_matches(&[]).map(|outcomes| (batch, outcomes))).await?;
            // A row that lost all its shortlisted candidates may have missed a better one that was cut.
            let needs_deeper_search = |outcome: &&Outcome| {
                let depth = searched_depths[outcome.left as usize];
                outcome.found.is_none_or(|found| found.rank as usize > depth) && shortlist.is_full(outcome.left, depth)
            };
            pending = outcomes.iter().filter(needs_deeper_search).map(|outcome| outcome.left).collect();
            if pending.is_empty() {
                return Ok(ShortlistedBatch { batch, outcomes: Some(outcomes), statistics_reservation });
            }
            depth = depth.saturating_mul(DEPTH_GROWTH);
        }
    }

    /// Reads the right side as many times as the operator needs to count what the scores of `left` depend on.
    async fn global_statistics(
        &self,
        execution: &Execution,
        left: &Arc<MaterializedRows>,
        tables: &Arc<[RecordBatch]>,
        reservation: &MemoryReservation,
    ) -> Result<Arc<dyn GlobalStatistics>> {
        let is_first = !self.has_reported.swap(true, Relaxed);
        let mut statistics = execution.params.operator.global_statistics().map_err(from_engine)?;
        let diagnostics = Arc::new(Diagnostics::default());
        loop {
            let (left, tables) = (Arc::clone(left), Arc::clone(tables));
            let has_pass;
            (statistics, has_pass) = execution
                .cores
                .run(move || {
                    statistics
                        .next_pass(&left.rows, &tables)
                        .map(|has_pass| (statistics, has_pass))
                        .map_err(from_engine)
                })
                .await?;
            reservation.try_resize(statistics.bytes())?;
            if !has_pass {
                break;
            }
            let (mut cursor, mut done) = (BatchCursor::new(self.right.streams()?), 0);
            while !cursor.has_ended().await? {
                let rows = segment_rows(execution, &self.right);
                let segment = read_segment(execution, &self.right, &mut cursor, rows, false).await?;
                done += segment.rows.len;
                let diagnostics = Arc::clone(&diagnostics);
                statistics = execution
                    .cores
                    .run(move || {
                        statistics.count(&segment.rows, &diagnostics).map(|()| statistics).map_err(from_engine)
                    })
                    .await?;
                reservation.try_resize(statistics.bytes())?;
                report_progress(execution, &self.right, "counting", done);
            }
        }
        if is_first {
            self.report_warnings(execution, &diagnostics).await?;
        }
        Ok(statistics.into())
    }

    /// Checks the right side's keys, and reports their violations along with the operator's diagnostics.
    async fn report_warnings(&self, execution: &Execution, diagnostics: &Diagnostics) -> Result<()> {
        let (mut cursor, mut keys) = (BatchCursor::new(self.right.streams()?), KeyChecker::new(execution));
        while let Some(batch) = cursor.next(usize::MAX).await? {
            keys.add(&batch);
        }
        keys.take_violations().report(execution, Subject::Right);
        execution.diagnostics.extend(diagnostics.take());
        execution.diagnostics.report(Subject::Right, &*execution.listener);
        Ok(())
    }
}
