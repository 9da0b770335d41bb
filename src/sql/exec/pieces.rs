//! A right side that does not fit in memory.
//!
//! It is first counted, so that a pair scores the same in any piece. Then each piece is searched, and
//! the rows that are among some left row's best are noted. Those finalists make a small right side,
//! on which the ordinary search gives the answer of the whole.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow::array::UInt32Array;
use arrow::compute::take_record_batch;
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;

use super::chunk::Chunk;
use super::execution::Execution;
use super::held::{Held, Holder};
use super::keys::KeyAudit;
use super::right::{Built, Fixed, is_out_of_memory};
use super::spool::{Cursor, Spool};
use crate::findings::{Findings, Subject};
use crate::listener::Progress;
use crate::operator::Census;
use crate::rank::{Outcome, Pace};
use crate::run::{Cancel, off_the_runtime};

/// A guess at what indexes add to a row. A piece that proves too large is halved.
const INDEXED_BYTES_PER_ROW: usize = 200;
/// Below this, the limit is too low to get anywhere.
const LEAST_PIECE_ROWS: usize = 64;
/// The candidates that `one_to_one` starts with, and their growth for rows that lose them all.
const DEPTH: usize = 4;

pub struct Pieces {
    spool: Spool,
    has_reported: AtomicBool,
    /// Pieces are as large as memory allows, so there is room for one search at a time.
    pub turn: tokio::sync::Mutex<()>,
}

/// The result for some left rows, from their finalists.
pub struct Final {
    pub chunk: Chunk,
    /// Present for `one_to_one`, where they had to be checked.
    pub outcomes: Option<Vec<Outcome>>,
    pub census: MemoryReservation,
}

impl Pieces {
    pub fn new(spool: Spool) -> Self {
        Self { spool, has_reported: AtomicBool::new(false), turn: tokio::sync::Mutex::default() }
    }

    pub async fn search(
        &self,
        execution: &Arc<Execution>,
        fixed: &Fixed,
        left: Arc<Held>,
        cancel: &Cancel,
    ) -> Result<Final> {
        let reservation = execution.reservation.new_empty();
        let census = self.count(execution, fixed.left.as_ref().unwrap_or(&left), &reservation).await?;
        let search = Search { spool: &self.spool, execution, fixed, left, census, cancel };
        let spec = &execution.recipe.spec;
        let mut finalists =
            Finalists { lists: vec![Vec::new(); search.left.rows.len], reservation: reservation.new_empty() };
        let mut open: Arc<[u32]> = (0..search.left.rows.len as u32).collect();
        let mut depths = vec![0; open.len()];
        let mut depth = if spec.one_to_one { DEPTH } else { spec.top_k };
        loop {
            search.all_pieces(&open, depth, &mut finalists).await?;
            let chunk = search.chunk(search.fetch(finalists.positions()).await?, open.len()).await?;
            if !spec.one_to_one {
                return Ok(Final { chunk, outcomes: None, census: reservation });
            }
            open.iter().for_each(|&row| depths[row as usize] = depth);
            let (chunk, outcomes) =
                off_the_runtime(move || chunk.one_to_one().map(|outcomes| (chunk, outcomes))).await?;
            // A row that went past its known candidates may have missed a better one.
            let is_unsure = |outcome: &&Outcome| {
                let depth = depths[outcome.left as usize];
                outcome.found.is_none_or(|found| found.rank as usize > depth)
                    && finalists.lists[outcome.left as usize].iter().any(|list| list.len() >= depth)
            };
            open = outcomes.iter().filter(is_unsure).map(|outcome| outcome.left).collect();
            if open.is_empty() {
                return Ok(Final { chunk, outcomes: Some(outcomes), census: reservation });
            }
            depth = depth.saturating_mul(DEPTH);
        }
    }

    async fn count(
        &self,
        execution: &Execution,
        left: &Arc<Held>,
        reservation: &MemoryReservation,
    ) -> Result<Arc<dyn Census>> {
        let is_first = !self.has_reported.swap(true, Relaxed);
        let (mut census, findings) = (execution.recipe.spec.operator.census()?, Arc::new(Findings::default()));
        loop {
            let left = Arc::clone(left);
            let has_pass;
            (census, has_pass) =
                off_the_runtime(move || census.next_pass(&left.rows).map(|has_pass| (census, has_pass))).await?;
            reservation.try_resize(census.bytes())?;
            if !has_pass {
                break;
            }
            let (mut cursor, mut done) = (Cursor::new(self.spool.partitions()?), 0);
            while !cursor.has_ended().await? {
                let piece =
                    read(execution, &self.spool, &mut cursor, piece_rows(execution, &self.spool), false).await?;
                done += piece.rows.len;
                let findings = Arc::clone(&findings);
                census = off_the_runtime(move || census.count(&piece.rows, &findings).map(|()| census)).await?;
                reservation.try_resize(census.bytes())?;
                report(execution, &self.spool, "counting", done);
            }
        }
        if is_first {
            let (mut cursor, mut keys) = (Cursor::new(self.spool.partitions()?), KeyAudit::new(execution));
            while let Some(batch) = cursor.next(usize::MAX).await? {
                keys.add(&batch);
            }
            keys.take_faults().report(execution, Subject::Right);
            execution.findings.extend(findings.take());
            execution.findings.tell(Subject::Right, &*execution.listener);
        }
        Ok(census.into())
    }
}

fn piece_rows(execution: &Execution, spool: &Spool) -> usize {
    (execution.free_bytes() / (spool.bytes_on_disk() / spool.rows().max(1) + INDEXED_BYTES_PER_ROW))
        .max(LEAST_PIECE_ROWS)
}

fn report(execution: &Execution, spool: &Spool, step: &'static str, done: usize) {
    execution.listener.progress(&Progress { step, done: done as u64, total: Some(spool.rows() as u64) });
}

async fn read(
    execution: &Execution,
    spool: &Spool,
    cursor: &mut Cursor,
    rows: usize,
    is_lasting: bool,
) -> Result<Held> {
    let mut holder = Holder::new(Arc::clone(&spool.schema), &execution.reservation, is_lasting);
    while holder.len() < rows {
        let Some(batch) = cursor.next(rows - holder.len()).await? else { break };
        holder.push(batch)?;
    }
    off_the_runtime(|| holder.finish(Vec::new())).await
}

/// A score, and a position in the whole right side.
type Finalist = (i64, usize);

struct Finalists {
    /// By left row and pass, the best first.
    lists: Vec<Vec<Vec<Finalist>>>,
    reservation: MemoryReservation,
}

impl Finalists {
    /// Keys cannot be compared across pieces, so all that tie with the last are kept.
    fn add(&mut self, row: u32, pass: usize, more: impl Iterator<Item = Finalist>, depth: usize) -> Result<()> {
        let passes = &mut self.lists[row as usize];
        if passes.len() <= pass {
            self.reservation.try_grow((pass + 1 - passes.len()) * size_of::<Vec<Finalist>>())?;
            passes.resize(pass + 1, Vec::new());
        }
        let list = &mut passes[pass];
        let before = list.capacity();
        list.extend(more);
        list.sort_unstable_by_key(|&(score, position)| (Reverse(score), position));
        list.dedup();
        if let Some(&(least, _)) = list.get(depth - 1) {
            list.retain(|&(score, _)| score >= least);
        }
        self.reservation.try_grow((list.capacity() - before) * size_of::<Finalist>())
    }

    fn positions(&self) -> Vec<usize> {
        let mut positions: Vec<usize> = self.lists.iter().flatten().flatten().map(|&(_, position)| position).collect();
        positions.sort_unstable();
        positions.dedup();
        positions
    }
}

struct Search<'a> {
    spool: &'a Spool,
    execution: &'a Arc<Execution>,
    fixed: &'a Fixed,
    left: Arc<Held>,
    census: Arc<dyn Census>,
    cancel: &'a Cancel,
}

impl Search<'_> {
    async fn all_pieces(&self, rows: &Arc<[u32]>, depth: usize, finalists: &mut Finalists) -> Result<()> {
        let (mut cursor, mut start, mut most_rows) = (Cursor::new(self.spool.partitions()?), 0, usize::MAX);
        while start < self.spool.rows() {
            let len = piece_rows(self.execution, self.spool).min(most_rows).min(self.spool.rows() - start);
            let piece = async {
                self.one_piece(
                    read(self.execution, self.spool, &mut cursor, len, true).await?,
                    start,
                    rows,
                    depth,
                    finalists,
                )
                .await
            };
            match piece.await {
                Err(error) if is_out_of_memory(&error) && len > LEAST_PIECE_ROWS => {
                    (cursor, most_rows) = (Cursor::new(self.spool.partitions()?), len / 2);
                    let mut skipped = 0;
                    while skipped < start {
                        skipped += cursor.next(start - skipped).await?.map_or(start, |batch| batch.num_rows());
                    }
                }
                result => start += result.map(|()| len)?,
            }
            report(self.execution, self.spool, "matching", start);
        }
        Ok(())
    }

    async fn one_piece(
        &self,
        piece: Held,
        start: usize,
        rows: &Arc<[u32]>,
        depth: usize,
        finalists: &mut Finalists,
    ) -> Result<()> {
        let chunk = Arc::new(self.chunk(piece, rows.len()).await?);
        for pass in 0..chunk.passes() {
            let (mut first, mut pace) = (0, Pace::default());
            while first < rows.len() {
                let (searched, all_rows) = (Arc::clone(&chunk), Arc::clone(rows));
                let lists;
                (lists, pace) = off_the_runtime(move || {
                    searched.one_pass(&all_rows[first..], pass, depth, &mut pace).map(|lists| (lists, pace))
                })
                .await?;
                for (&row, hits) in rows[first..].iter().zip(&lists).filter(|(_, hits)| !hits.is_empty()) {
                    finalists.add(
                        row,
                        pass,
                        hits.iter().map(|hit| (hit.score, start + chunk.built.position(hit.row))),
                        depth,
                    )?;
                }
                first += lists.len();
            }
        }
        Ok(())
    }

    async fn chunk(&self, right: Held, left_rows: usize) -> Result<Chunk> {
        let run = self.execution.new_run(false)?;
        run.expect_left_rows(left_rows);
        let built = Built::new(self.execution, right, self.fixed, Some(Arc::clone(&self.census)), run).await?;
        Chunk::prepare(self.execution, &Arc::new(built), &self.left, self.cancel).await
    }

    /// The rows at these ascending positions.
    async fn fetch(&self, positions: Vec<usize>) -> Result<Held> {
        let mut holder = Holder::new(Arc::clone(&self.spool.schema), &self.execution.reservation, true);
        let (mut cursor, mut start, mut rest) = (Cursor::new(self.spool.partitions()?), 0, &positions[..]);
        while let Some(batch) = cursor.next(usize::MAX).await?.filter(|_| !rest.is_empty()) {
            let wanted;
            (wanted, rest) = rest.split_at(rest.partition_point(|&position| position < start + batch.num_rows()));
            let rows = UInt32Array::from_iter_values(wanted.iter().map(|position| (position - start) as u32));
            holder.push(super::payload::without_garbage(&take_record_batch(&batch, &rows)?)?)?;
            start += batch.num_rows();
        }
        off_the_runtime(|| holder.finish(Vec::new())).await
    }
}
