//! Which levels of a comparison are worth an index.

use crate::column::Strings;
use crate::link::measure::{LevelIndex, LevelTests};
use crate::link::model::{Comparison, Test, TestKind};
use crate::link::weight;

/// A level that weighs less than this hardly loosens the search's bound, so its pairs are not looked up.
const MIN_NEAR_BITS: f64 = 1.5;
/// An imported level, which is slow to decide for a pair, still is if it weighs this much more than the next level, and holds for so few values that the sieve
/// tells most others from them.
const MIN_FILTERED_BITS: f64 = 3.0;
const MAX_FILTERED_VALUES: f64 = 128.0;
/// A level that is expected to hold for more of the right side's values than this is never looked up.
const MAX_NEAR_VALUES: f64 = 4000.0;

/// Texts of this mean length share most of their characters by chance, which makes an index by characters slow.
const LONG_TEXT_BYTES: usize = 14;

/// What it takes to find a left value's near values.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NearSearch {
    /// Lists of them would tell the search nothing.
    Useless,
    Quick,
    /// It takes as long as the whole search of most rows.
    Slow,
}

impl NearSearch {
    /// For a level with this test, among these right values.
    pub fn by(test: Test, right: &Strings) -> Self {
        let are_long = || right.iter().map(str::len).sum::<usize>() > LONG_TEXT_BYTES * right.len();
        if test.kind == TestKind::JaroWinkler && are_long() { Self::Slow } else { Self::Quick }
    }
}

/// Whether to look up an imported level that is expected to hold for this many right values, given its bits and the next level's.
pub fn is_worth_listing(expected_values: f64, [bits, next_bits]: [f64; 2]) -> bool {
    (bits >= MIN_NEAR_BITS && expected_values <= MAX_NEAR_VALUES)
        || (bits - next_bits >= MIN_FILTERED_BITS && expected_values <= MAX_FILTERED_VALUES)
}

/// The strict levels, whose right values are looked up for each left value.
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
        expected_values: impl Fn(usize) -> f64,
    ) -> Self {
        let is_measured = |&level: &usize| comparison.levels[level].test.kind != TestKind::Moved;
        // The bound on a cosine says nothing about aliases, so those are always looked up.
        let is_alias = |level: usize| comparison.levels[level].test.kind == TestKind::Alias;
        let mut indexed: Vec<(usize, Box<dyn LevelIndex>)> = (1..weights.len() - 1)
            .take_while(|&level| expected_values(level) <= MAX_NEAR_VALUES || is_alias(level))
            .filter(is_measured)
            .map_while(|level| Some((level, tests.index(level)?)))
            .collect();
        let bits = |level: usize| weight::to_bits(weights[level].into());
        let matters = |level: usize| is_alias(level) || bits(level) >= MIN_NEAR_BITS;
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
