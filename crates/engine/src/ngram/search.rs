//! From similar gram sets to each left row's best right rows.

use std::cmp::Reverse;

use hashbrown::HashMap;

use super::kernel::{self, MAX_KEPT, Method, Queries};
use super::left_texts::LeftTexts;
use super::similarity::{Aggregate, score, similarity_of};
use crate::context::{QueryContext, SearchStrategy};
use crate::device::{Worker, in_timed_ranges};
use crate::error::Result;
use crate::operator::Request;
use crate::topk::{Hit, TopK};

/// The filter is far quicker at a high threshold, and most rows that match at all match well. So it tries
/// these thresholds first, and a row that has its k hits goes no further down.
const THRESHOLD_STEPS: [f64; 6] = [1.0, 0.8, 0.65, 0.5, 0.35, 0.2];
/// A step this close to the query's own threshold would only double the work.
const MIN_STEP_DISTANCE: f64 = 0.08;
/// With more hits wanted, hardly a row would stop early.
const MAX_K_FOR_STEPS: usize = 64;

/// A right set, and the score of its similarity to a left set.
type SetHit = (i64, u32);

pub fn search(
    left: &LeftTexts,
    context: &QueryContext,
    worker: Worker<'_>,
    rows: &[u32],
    request: &Request<'_>,
) -> Result<Vec<Vec<Hit>>> {
    let options = &left.right.options;
    let goes_in_steps = context.strategy == SearchStrategy::Auto && request.k <= MAX_K_FOR_STEPS;
    let steps =
        THRESHOLD_STEPS.into_iter().filter(|step| goes_in_steps && step - options.threshold >= MIN_STEP_DISTANCE);
    let mut bests = vec![TopK::new(request.k, score(options.threshold, false)); rows.len()];
    let mut open: Vec<usize> = (0..rows.len()).collect();
    for step in steps.chain([options.threshold]) {
        // Rows share texts, so each set is searched once, at the lowest threshold that a row needs.
        let mut thresholds: HashMap<u32, f64> = HashMap::new();
        for &index in &open {
            let threshold = step.max(similarity_of(bests[index].min_score()));
            for set in left.texts.sets_of(rows[index] as usize) {
                thresholds.entry(set).and_modify(|lowest| *lowest = lowest.min(threshold)).or_insert(threshold);
            }
        }
        let similar = similar_sets(left, context, worker, thresholds, request)?;
        for &index in &open {
            request.cancel.check()?;
            let best = &mut bests[index];
            let before = best.len();
            offer_rows(left, rows[index], &similar, best);
            request.budget.spend(best.len().saturating_sub(before))?;
        }
        open.retain(|&index| similarity_of(bests[index].min_score()) < step);
    }
    Ok(bests.into_iter().map(TopK::finish).collect())
}

/// For each left set, the right sets at or above its threshold, the best first.
fn similar_sets(
    left: &LeftTexts,
    context: &QueryContext,
    worker: Worker<'_>,
    thresholds: HashMap<u32, f64>,
    request: &Request<'_>,
) -> Result<HashMap<u32, Vec<SetHit>>> {
    let options = &left.right.options;
    let method = match context.strategy {
        SearchStrategy::Auto => Method::Filter,
        // The k most similar texts say little about the k best means, so a mean needs all of them.
        SearchStrategy::Exhaustive => Method::Merge {
            keep: if options.aggregate == Aggregate::Max && request.k <= MAX_KEPT { request.k } else { 0 },
        },
    };
    // Neighbours in this order need the same tiles.
    let mut thresholds: Vec<(u32, f64)> = thresholds.into_iter().collect();
    thresholds.sort_unstable_by_key(|&(set, _)| (left.sets.sizes[set as usize], set));
    let queries = Queries::new(left, &thresholds, method);
    context.progress.count_pairs(queries.pairs);

    let mut hits: Vec<Vec<SetHit>> = vec![Vec::new(); thresholds.len()];
    in_timed_ranges(left.right.tiles.len(), queries.first_range(), |tiles| {
        kernel::run(worker, &queries, tiles, &mut |found| {
            request.cancel.check()?;
            for found in found {
                let (set, threshold) = thresholds[found.query as usize];
                let overlap = if found.value == i32::MAX { left.overlap(set, found.right) } else { found.value as u64 };
                let similarity = options.aggregate.rounded(left.set_similarity(set, found.right, overlap));
                hits[found.query as usize]
                    .extend((similarity >= threshold).then_some((score(similarity, false), found.right)));
            }
            request.budget.spend(found.len())
        })?;
        Ok(true)
    })?;
    hits.iter_mut().for_each(|hits| hits.sort_unstable_by_key(|&(score, set)| (Reverse(score), set)));
    Ok(thresholds.into_iter().map(|(set, _)| set).zip(hits).filter(|(_, hits)| !hits.is_empty()).collect())
}

/// Offers the right rows behind the similar sets. A row's most similar text bounds its score, and is its score
/// unless that is a mean.
fn offer_rows(left: &LeftTexts, left_row: u32, similar: &HashMap<u32, Vec<SetHit>>, best: &mut TopK) {
    let right = &left.right;
    let lists = || left.texts.sets_of(left_row as usize).filter_map(|set| similar.get(&set));
    let perfect = || lists().flat_map(|hits| hits.iter().take_while(|hit| hit.0 == score(1.0, false)));
    let is_mean = left.right.options.aggregate == Aggregate::Average;

    if perfect().next().is_some() {
        let is_perfect = |row: u32| {
            if is_mean {
                left.row_similarity(left_row, row) == 1.0
            } else {
                perfect().any(|&(_, set)| right.postings.get(set as usize).binary_search(&row).is_ok())
            }
        };
        for (text, _) in left.texts.of_row(left_row as usize) {
            offer(best, right.rows_with_written_text(text), score(1.0, true), |row| {
                is_perfect(row).then_some(score(1.0, true))
            });
        }
    }
    for hits in lists() {
        for &(bound, set) in hits {
            if bound < best.min_score() {
                break;
            }
            let score_of =
                |row: u32| Some(if is_mean { score(left.row_similarity(left_row, row), false) } else { bound });
            offer(best, right.postings.get(set as usize), bound, score_of);
        }
    }
    best.settle();
}

/// The rows ascend, so once one cannot matter, no later one can: thousands of copies cost nothing.
fn offer(best: &mut TopK, rows: &[u32], bound: i64, score_of: impl Fn(u32) -> Option<i64>) {
    for &row in rows {
        if !best.wants(bound, row) {
            break;
        }
        score_of(row).into_iter().for_each(|score| best.push(Hit { score, row }));
    }
}
