//! Scores left rows against all right rows. It goes range by range, so that what one range finds raises the least
//! score for the next.

use super::job::{RowSearch, SearchJob, Source};
use crate::device::{Worker, in_timed_ranges};
use crate::error::Result;
use crate::link::index::TILE;
use crate::link::kernel::{self, Scan, ScanQuery};
use crate::link::weight;

pub fn scan(job: SearchJob<'_>, worker: Worker<'_>, mut rows: Vec<RowSearch>) -> Result<Vec<RowSearch>> {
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
            let min_score = row.best.min_score_from(right_rows.start as u32);
            if row.scan_bound.is_some_and(|bound| bound >= min_score) {
                queries.push(ScanQuery { min_score: weight::for_kernel(min_score), ..*query });
                row_of_query.push(position);
            }
        }
        job.context.progress.count_pairs(queries.len() * right_rows.len());
        let scan = Scan { right, queries: &queries, terms: &terms, tiles, best_only };
        kernel::scan(worker, &scan, &mut |hits| job.admit(Source::Scan, hits, &row_of_query, &mut rows))?;
        Ok(!queries.is_empty())
    })?;
    rows.iter_mut().for_each(|row| row.scan_bound = None);
    Ok(rows)
}
