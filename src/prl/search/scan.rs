//! Scores left rows against all right rows, in ranges between which their floors rise.

use std::time::{Duration, Instant};

use super::{Job, State};
use crate::device::Worker;
use crate::error::Result;
use crate::prl::right::TILE;
use crate::prl::score::{Query, Scan};
use crate::prl::weight;

/// Ranges grow until one takes this long, so that a launch stays under about 100 ms: a display
/// driver kills long ones, and a cancelled query has to wait for it.
const RANGE_TIME: Duration = Duration::from_millis(20);

pub fn scan(job: Job<'_>, worker: Worker<'_>, mut states: Vec<State>) -> Result<Vec<State>> {
    let right = &job.searcher.right;
    let mut terms = Vec::new();
    let all_queries: Vec<Query> =
        states.iter().map(|state| Query::new(job.left.row(state.left), right, &mut terms)).collect();
    let best_only = job.request.k == 1 && job.rules.is_empty();
    let (mut start, mut len) = (0, TILE);
    while start < right.len {
        job.request.cancel.check()?;
        let (mut queries, mut state_of) = (Vec::new(), Vec::new());
        for (index, (state, query)) in (0..).zip(states.iter().zip(&all_queries)) {
            let floor = state.best.floor_from(start as u32);
            if state.unseen.is_some_and(|bound| bound >= floor) {
                queries.push(Query { floor: weight::for_kernel(floor), ..*query });
                state_of.push(index);
            }
        }
        if queries.is_empty() {
            break;
        }
        let rows = start..right.len.min(start + len);
        job.searcher.run.count_pairs(queries.len() * rows.len());
        start = rows.end;
        let began = Instant::now();
        let scan = Scan { right, queries: &queries, terms: &terms, rows, best_only };
        scan.run(worker, &mut |found| job.admit(found, &state_of, &mut states))?;
        if began.elapsed() < RANGE_TIME {
            len *= 4;
        }
    }
    states.iter_mut().for_each(|state| state.unseen = None);
    Ok(states)
}
