//! Scores left rows against all right rows. It goes range by range, so that what one range finds raises the least
//! score for the next.

use super::batch::{Batch, Wanting};
use super::job::{RowSearch, SearchJob};
use crate::device::{Worker, in_timed_ranges};
use crate::error::Result;
use crate::link::index::{Fingerprints, TILE};
use crate::link::kernel::{self, Scan, ScanQuery};
use crate::link::weight;

/// The fingerprints of this many tiles stay in the cache while all rows go through them.
const TILES_PER_RUN: usize = 32;

pub fn scan(job: SearchJob<'_>, worker: Worker<'_>, mut rows: Vec<RowSearch>) -> Result<Vec<RowSearch>> {
    match job.fingerprints {
        Some(fingerprints) => sieve_all(job, fingerprints, worker, &mut rows)?,
        None => score_all(job, worker, &mut rows)?,
    }
    rows.iter_mut().for_each(|row| row.scan_bound = None);
    Ok(rows)
}

/// The least score that a row wants from this right row on, unless none of those can reach it.
fn min_score_from(row: &RowSearch, right_row: usize) -> Option<i64> {
    let min_score = row.best.min_score_from(right_row as u32);
    (row.scan_bound? >= min_score).then_some(min_score)
}

fn sieve_all(
    job: SearchJob<'_>,
    fingerprints: &Fingerprints,
    worker: Worker<'_>,
    rows: &mut [RowSearch],
) -> Result<()> {
    let (right, mut batch) = (job.right(), Batch::new(job, worker, rows)?);
    in_timed_ranges(right.len.div_ceil(TILE), 1, |tiles| {
        let mut is_open = false;
        for first in tiles.clone().step_by(TILES_PER_RUN) {
            let right_rows = right.rows_of(first..tiles.end.min(first + TILES_PER_RUN));
            for (position, search) in (0..).zip(&*rows) {
                let Some(min_score) = min_score_from(search, right_rows.start) else { continue };
                let candidates = right_rows.start.max(job.first_candidate(search.left) as usize)..right_rows.end;
                if !candidates.is_empty() {
                    batch.add_rows(Wanting { position, search, min_score }, fingerprints, candidates);
                }
                is_open = true;
            }
        }
        batch.score(rows).map(|()| is_open)
    })
}

fn score_all(job: SearchJob<'_>, worker: Worker<'_>, rows: &mut [RowSearch]) -> Result<()> {
    let right = job.right();
    let mut terms = Vec::new();
    let all_queries: Vec<ScanQuery> =
        rows.iter().map(|row| ScanQuery::new(job.left.row(row.left), right, &mut terms)).collect();
    let best_only = job.request.k == 1 && job.trusts_kernels();
    in_timed_ranges(right.len.div_ceil(TILE), 1, |tiles| {
        let right_rows = right.rows_of(tiles.clone());
        job.request.cancel.check()?;
        let (mut queries, mut row_of_query) = (Vec::new(), Vec::new());
        for (position, (row, query)) in (0..).zip(rows.iter().zip(&all_queries)) {
            if let Some(min_score) = min_score_from(row, right_rows.start) {
                queries.push(ScanQuery { min_score: weight::for_kernel(min_score), ..*query });
                row_of_query.push(position);
            }
        }
        job.context.progress.count_pairs(queries.len() * right_rows.len());
        let scan = Scan { right, queries: &queries, terms: &terms, tiles, best_only };
        kernel::scan(worker, &scan, &mut |hits| job.admit(hits, &row_of_query, rows))?;
        Ok(!queries.is_empty())
    })
}
