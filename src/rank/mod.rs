//! From scored pairs to result rows: top-k, `only_if` and `one_to_one`, for both operators.

mod best;
mod one_to_one;
mod select;

use arrow::array::{ArrayRef, BooleanArray, Int64Array};
use arrow::datatypes::{DataType, Field};
use std::sync::Arc;

pub use best::{Best, Hit};
pub use one_to_one::one_to_one;
pub use select::{Condition, Pace, Selector};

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
    /// From 1.
    pub rank: u32,
    pub tied: bool,
}

/// The first `k` of a left row's ranked hits.
pub fn matches(hits: &[Hit], k: usize) -> impl Iterator<Item = Match> {
    hits.iter().take(k).enumerate().map(|(index, &hit)| {
        let ties_with = |other: usize| hits.get(other).is_some_and(|other| other.score == hit.score);
        Match { hit, rank: index as u32 + 1, tied: ties_with(index + 1) || ties_with(index.wrapping_sub(1)) }
    })
}

/// The output columns `match_rank` and `tied`.
pub fn rank_fields() -> [Field; 2] {
    [Field::new("match_rank", DataType::Int64, true), Field::new("tied", DataType::Boolean, true)]
}

pub fn rank_columns(outcomes: &[Outcome]) -> [ArrayRef; 2] {
    let found = || outcomes.iter().map(|outcome| outcome.found);
    [
        Arc::new(found().map(|found| Some(i64::from(found?.rank))).collect::<Int64Array>()),
        Arc::new(found().map(|found| Some(found?.tied)).collect::<BooleanArray>()),
    ]
}
