//! Scores left rows against all right rows, in ranges between which their floors rise.

use super::job::{Job, State};
use crate::device::{Worker, in_timed_ranges};
use crate::error::Result;
use crate::prl::right::TILE;
use crate::prl::score::{Query, Scan};
use crate::prl::weight;

pub fn scan(job: Job<'_>, worker: Worker<'_>, mut states: Vec<State>) -> Result<Vec<State>> {
    let right = &job.searcher.scoring.right;
    let mut terms = Vec::new();
    let all_queries: Vec<Query> =
        states.iter().map(|state| Query::new(job.left.row(state.left), right, &mut terms)).collect();
    let best_only = job.request.k == 1 && job.trusts_kernels();
    in_timed_ranges(right.len.div_ceil(TILE), 1, |tiles| {
        let rows = right.rows_of(tiles.clone());
        job.request.cancel.check()?;
        let (mut queries, mut state_of) = (Vec::new(), Vec::new());
        for (index, (state, query)) in (0..).zip(states.iter().zip(&all_queries)) {
            let floor = state.best.floor_from(rows.start as u32);
            if state.unseen.is_some_and(|bound| bound >= floor) {
                queries.push(Query { floor: weight::for_kernel(floor), ..*query });
                state_of.push(index);
            }
        }
        job.searcher.scoring.run.count_pairs(queries.len() * rows.len());
        let scan = Scan { right, queries: &queries, terms: &terms, tiles, best_only };
        scan.run(worker, &mut |found| job.admit(found, &state_of, &mut states))?;
        Ok(!queries.is_empty())
    })?;
    states.iter_mut().for_each(|state| state.unseen = None);
    Ok(states)
}
