//! Result rows, with their ranks and ties.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Int64Array};
use arrow::datatypes::{DataType, Field};

use super::top_k::Hit;

/// One result row.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub left: u32,
    pub found: Option<Match>,
    /// The row had candidates, and lost them all to `one_to_one`.
    pub displaced: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Match {
    pub hit: Hit,
    /// The best match has rank 1.
    pub rank: u32,
    pub tied: bool,
    /// This is present if it depends on the pair's rivals, and so does not follow from the score.
    pub probability: Option<f64>,
    /// A pair that the user has listed is returned even if a no, `only_if` or the blocking rules are against it.
    pub is_ruled_out: bool,
}

/// How many of a left row's sorted hits it gets: `k`, or more if more are decided.
pub fn returned_count(hits: &[Hit], k: usize) -> usize {
    k.max(hits.iter().take_while(|hit| hit.is_decided()).count())
}

/// Ranks the first `k` of a left row's hits, which must be sorted from the best down.
pub fn matches(hits: &[Hit], k: usize) -> impl Iterator<Item = Match> {
    hits.iter().take(returned_count(hits, k)).enumerate().map(|(index, &hit)| {
        let ties_with = |other: usize| hits.get(other).is_some_and(|other| other.score == hit.score);
        let tied = !hit.is_decided() && (ties_with(index + 1) || ties_with(index.wrapping_sub(1)));
        Match { hit, rank: index as u32 + 1, tied, probability: None, is_ruled_out: false }
    })
}

/// The result rows of a left row with these matches. Without any, it gets one row if `keeps_unmatched` is set.
pub fn outcomes_of(
    left: u32,
    found: impl Iterator<Item = Match>,
    keeps_unmatched: bool,
) -> impl Iterator<Item = Outcome> {
    let mut found = found.peekable();
    let unmatched = (found.peek().is_none() && keeps_unmatched).then_some(None);
    found.map(Some).chain(unmatched).map(move |found| Outcome { left, found, displaced: false })
}

/// The output columns `match_rank` and `tied`.
pub fn rank_fields() -> [Field; 2] {
    [Field::new("match_rank", DataType::Int64, true), Field::new("tied", DataType::Boolean, true)]
}

pub fn rank_columns(outcomes: &[Outcome]) -> [ArrayRef; 2] {
    let found = || outcomes.iter().map(|outcome| outcome.found);
    let rank = |found: Match| if found.hit.is_decided() { 1 } else { i64::from(found.rank) };
    [
        Arc::new(found().map(|found| found.map(rank)).collect::<Int64Array>()),
        Arc::new(found().map(|found| Some(found?.tied)).collect::<BooleanArray>()),
    ]
}
