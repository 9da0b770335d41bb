//! Searches every segment for some left rows, and builds a table of the shortlisted right rows.

use std::sync::Arc;

use arrow::array::UInt32Array;
use arrow::compute::take_record_batch;
use datafusion::error::Result;
use linkage_engine::operator::GlobalStatistics;
use linkage_engine::runtime::Cancel;
use linkage_engine::select::Pace;

use super::segment::{MIN_SEGMENT_ROWS, read_segment, report_progress, segment_rows};
use super::shortlist::Shortlist;
use crate::sql::exec::build_table::{BuildTable, PreloadedInputs};
use crate::sql::exec::execution::Execution;
use crate::sql::exec::input::{BatchCursor, MaterializedRows, Materializer, SpillableInput, gc_string_views};
use crate::sql::exec::memory::is_out_of_memory;
use crate::sql::exec::probe_batch::ProbeBatch;

pub struct SegmentSearch<'a> {
    pub execution: &'a Arc<Execution>,
    pub right: &'a SpillableInput,
    pub preloaded: &'a PreloadedInputs,
    pub left: Arc<MaterializedRows>,
    pub statistics: Arc<dyn GlobalStatistics>,
    pub cancel: &'a Cancel,
}

impl SegmentSearch<'_> {
    /// Adds the best `depth` right rows for each of the left `rows` to the shortlist.
    pub async fn search_all(&self, rows: &Arc<[u32]>, depth: usize, shortlist: &mut Shortlist) -> Result<()> {
        let mut cursor = BatchCursor::new(self.right.streams()?);
        let (mut start, mut max_rows) = (0, usize::MAX);
        while start < self.right.rows() {
            let len = segment_rows(self.execution, self.right).min(max_rows).min(self.right.rows() - start);
            let attempt = async {
                let segment = read_segment(self.execution, self.right, &mut cursor, len, true).await?;
                self.search_segment(segment, start, rows, depth, shortlist).await
            };
            match attempt.await {
                Ok(()) => start += len,
                Err(error) if is_out_of_memory(&error) && len > MIN_SEGMENT_ROWS => {
                    max_rows = len / 2;
                    // A cursor cannot go back, so a new one skips to the start of the failed segment.
                    cursor = BatchCursor::new(self.right.streams()?);
                    let mut skipped = 0;
                    while skipped < start {
                        skipped += cursor.next(start - skipped).await?.map_or(start, |batch| batch.num_rows());
                    }
                }
                Err(error) => return Err(error),
            }
            report_progress(self.execution, self.right, "matching", start);
        }
        Ok(())
    }

    /// `start` is the position of the segment's first row in the whole right side.
    async fn search_segment(
        &self,
        segment: MaterializedRows,
        start: usize,
        rows: &Arc<[u32]>,
        depth: usize,
        shortlist: &mut Shortlist,
    ) -> Result<()> {
        let batch = Arc::new(self.prepare_batch(segment, rows.len()).await?);
        for pass in 0..batch.passes() {
            let (mut first, mut pace) = (0, Pace::default());
            while first < rows.len() {
                let (searched, all_rows) = (Arc::clone(&batch), Arc::clone(rows));
                let lists;
                (lists, pace) = self
                    .execution
                    .cores
                    .run(move || {
                        searched.one_pass(&all_rows[first..], pass, depth, &mut pace).map(|lists| (lists, pace))
                    })
                    .await?;
                for (&row, hits) in rows[first..].iter().zip(&lists).filter(|(_, hits)| !hits.is_empty()) {
                    let entries = hits.iter().map(|hit| (hit.score, start + batch.build_table.position(hit.row)));
                    shortlist.add(row, pass, entries, depth)?;
                }
                first += lists.len();
            }
        }
        Ok(())
    }

    /// Makes a build table of the `right` rows, and encodes the left rows for it. The operator chooses its
    /// indexes for a search of `left_rows` rows.
    pub async fn prepare_batch(&self, right: MaterializedRows, left_rows: usize) -> Result<ProbeBatch> {
        let query = self.execution.new_query_context(self.execution.new_pool(), false)?;
        query.progress.expect_left_rows(left_rows);
        let statistics = Some(Arc::clone(&self.statistics));
        let build_table = BuildTable::new(self.execution, right, self.preloaded, statistics, query).await?;
        ProbeBatch::prepare(self.execution, &Arc::new(build_table), &self.left, self.cancel).await
    }

    /// Reads the right rows at these positions, which must be ascending.
    pub async fn fetch(&self, positions: Vec<usize>) -> Result<MaterializedRows> {
        let mut materializer = Materializer::new(Arc::clone(&self.right.schema), self.execution, true);
        let (mut cursor, mut start, mut rest) = (BatchCursor::new(self.right.streams()?), 0, &positions[..]);
        while let Some(batch) = cursor.next(usize::MAX).await?
            && !rest.is_empty()
        {
            let wanted;
            (wanted, rest) = rest.split_at(rest.partition_point(|&position| position < start + batch.num_rows()));
            let rows = UInt32Array::from_iter_values(wanted.iter().map(|position| (position - start) as u32));
            materializer.push(gc_string_views(&take_record_batch(&batch, &rows)?)?)?;
            start += batch.num_rows();
        }
        self.execution.cores.run(|| materializer.finish(Vec::new())).await
    }
}
