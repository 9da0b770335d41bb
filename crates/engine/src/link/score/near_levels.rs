//! Which levels of a comparison are worth an index.

use crate::link::measure::{LevelIndex, LevelTests};
use crate::link::model::{Comparison, TestKind};
use crate::link::weight;

/// A level that weighs less than this hardly loosens the search's bound, so its pairs are not looked up.
const MIN_NEAR_BITS: f64 = 1.5;

/// The strict levels, whose right values are looked up for each left value before the search.
pub struct NearLevels {
    /// The levels after `exact` and before this one are near, and so is `moved` wherever it stands.
    pub end: usize,
    /// Together they find every value that reaches a near level.
    pub indexes: Vec<Box<dyn LevelIndex>>,
    /// The most that a different value weighs if it is not near.
    pub far_weight: i32,
}

impl NearLevels {
    /// Takes levels from the strictest on, as long as each has an index and holds for few values.
    pub fn choose(
        comparison: &Comparison,
        tests: &LevelTests,
        weights: &[i32],
        is_rare: impl Fn(usize) -> bool,
    ) -> Self {
        let is_measured = |&level: &usize| comparison.levels[level].test.kind != TestKind::Moved;
        // The bound on a cosine says nothing about aliases, so those are always looked up.
        let is_alias = |level: usize| comparison.levels[level].test.kind == TestKind::Alias;
        let mut indexed: Vec<(usize, Box<dyn LevelIndex>)> = (1..weights.len() - 1)
            .take_while(|&level| is_rare(level) || is_alias(level))
            .filter(is_measured)
            .map_while(|level| Some((level, tests.index(level)?)))
            .collect();
        let matters = |level: usize| is_alias(level) || weight::to_bits(weights[level].into()) >= MIN_NEAR_BITS;
        indexed.truncate(indexed.iter().rposition(|&(level, _)| matters(level)).map_or(0, |last| last + 1));
        let end = indexed.last().map_or(1, |&(level, _)| level + 1);
        // The index of a looser threshold finds the values of a stricter one too.
        indexed.retain(|&(level, _)| !(level + 1..end).any(|later| tests.covers(later, level)));
        Self {
            end,
            indexes: indexed.into_iter().map(|(_, index)| index).collect(),
            far_weight: (end..weights.len()).filter(is_measured).map(|level| weights[level]).max().unwrap_or(0),
        }
    }
}
