//! From similar gram sets to each left row's best right rows.

use std::cmp::Reverse;

use hashbrown::HashMap;

use super::kernel::{MOST_KEPT, Method, Queries};
use super::matching::TextProbe;
use super::measure::{Aggregate, score, similarity_of};
use crate::device::{Worker, in_timed_ranges};
use crate::error::Result;
use crate::operator::Request;
use crate::rank::{Best, Hit};
use crate::run::Search;

/// The filter is far quicker at a high floor, and most rows that match at all match well. So it tries
/// these floors first, and a row that has its k hits goes no further down.
const LADDER: [f64; 6] = [1.0, 0.8, 0.65, 0.5, 0.35, 0.2];
/// A rung this close to the threshold would only double the work.
const LEAST_RUNG_DISTANCE: f64 = 0.08;
/// With more hits wanted, hardly a row would stop early.
const MOST_K_FOR_LADDER: usize = 64;

/// A right set, and the score of its similarity to a left set.
type SetHit = (i64, u32);

pub fn search(probe: &TextProbe, worker: Worker<'_>, rows: &[u32], request: &Request<'_>) -> Result<Vec<Vec<Hit>>> {
    let options = &probe.matcher.options;
    let climbs = probe.matcher.run.search == Search::Auto && request.k <= MOST_K_FOR_LADDER;
    let rungs = LADDER.into_iter().filter(|rung| climbs && rung - options.threshold >= LEAST_RUNG_DISTANCE);
    let mut bests = vec![Best::new(request.k, score(options.threshold, false)); rows.len()];
    let mut open: Vec<usize> = (0..rows.len()).collect();
    for rung in rungs.chain([options.threshold]) {
        // Rows share texts, so each set is searched once, at the lowest floor that a row needs.
        let mut floors: HashMap<u32, f64> = HashMap::new();
        for &index in &open {
            let floor = rung.max(similarity_of(bests[index].floor()));
            for set in probe.texts.sets_of(rows[index] as usize) {
                floors.entry(set).and_modify(|least| *least = least.min(floor)).or_insert(floor);
            }
        }
        let similar = similar_sets(probe, worker, floors, request)?;
        for &index in &open {
            request.cancel.check()?;
            let best = &mut bests[index];
            let before = best.len();
            offer_rows(probe, rows[index], &similar, best);
            request.budget.spend(best.len().saturating_sub(before))?;
        }
        open.retain(|&index| similarity_of(bests[index].floor()) < rung);
    }
    Ok(bests.into_iter().map(Best::finish).collect())
}

/// For each left set, the right sets at or above its floor, the best first.
fn similar_sets(
    probe: &TextProbe,
    worker: Worker<'_>,
    floors: HashMap<u32, f64>,
    request: &Request<'_>,
) -> Result<HashMap<u32, Vec<SetHit>>> {
    let (options, run) = (&probe.matcher.options, &probe.matcher.run);
    let method = match run.search {
        Search::Auto => Method::Filter,
        // The best text says little about a mean.
        Search::Exhaustive => Method::Merge {
            keep: if options.aggregate == Aggregate::Max && request.k <= MOST_KEPT { request.k } else { 0 },
        },
    };
    // Neighbours in this order need the same tiles.
    let mut floors: Vec<(u32, f64)> = floors.into_iter().collect();
    floors.sort_unstable_by_key(|&(set, _)| (probe.sets.sizes[set as usize], set));
    let queries = Queries::new(probe, &floors, method);
    run.count_pairs(queries.pairs);

    let mut hits: Vec<Vec<SetHit>> = vec![Vec::new(); floors.len()];
    in_timed_ranges(probe.matcher.right.tiles.len(), queries.first_range(), |tiles| {
        queries.run(worker, tiles, &mut |found| {
            request.cancel.check()?;
            for found in found {
                let (set, floor) = floors[found.query as usize];
                let overlap =
                    if found.value == i32::MAX { probe.overlap(set, found.right) } else { found.value as u64 };
                let similarity = options.aggregate.rounded(probe.set_similarity(set, found.right, overlap));
                hits[found.query as usize]
                    .extend((similarity >= floor).then_some((score(similarity, false), found.right)));
            }
            request.budget.spend(found.len())
        })?;
        Ok(true)
    })?;
    hits.iter_mut().for_each(|hits| hits.sort_unstable_by_key(|&(score, set)| (Reverse(score), set)));
    Ok(floors.into_iter().map(|(set, _)| set).zip(hits).filter(|(_, hits)| !hits.is_empty()).collect())
}

/// A row's most similar text bounds its score, and is its score unless that is a mean.
fn offer_rows(probe: &TextProbe, left: u32, similar: &HashMap<u32, Vec<SetHit>>, best: &mut Best) {
    let right = &probe.matcher.right;
    let lists = || probe.texts.sets_of(left as usize).filter_map(|set| similar.get(&set));
    let perfect = || lists().flat_map(|hits| hits.iter().take_while(|hit| hit.0 == score(1.0, false)));
    let is_mean = probe.matcher.options.aggregate == Aggregate::Average;

    if perfect().next().is_some() {
        let is_perfect = |row: u32| match is_mean {
            true => probe.row_similarity(left, row) == 1.0,
            false => perfect().any(|&(_, set)| right.holders.get(set as usize).binary_search(&row).is_ok()),
        };
        for (text, _) in probe.texts.of_row(left as usize) {
            offer(best, right.rows_with_very_text(text), score(1.0, true), |row| {
                is_perfect(row).then_some(score(1.0, true))
            });
        }
    }
    for hits in lists() {
        for &(bound, set) in hits {
            if bound < best.floor() {
                break;
            }
            let score_of = |row: u32| Some(if is_mean { score(probe.row_similarity(left, row), false) } else { bound });
            offer(best, right.holders.get(set as usize), bound, score_of);
        }
    }
    best.settle();
}

/// The rows ascend, so once one cannot matter, no later one can: thousands of copies cost nothing.
fn offer(best: &mut Best, rows: &[u32], bound: i64, score_of: impl Fn(u32) -> Option<i64>) {
    for &row in rows {
        if !best.wants(bound, row) {
            break;
        }
        score_of(row).into_iter().for_each(|score| best.push(Hit { score, row }));
    }
}
