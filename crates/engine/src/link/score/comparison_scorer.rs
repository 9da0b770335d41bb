//! The levels and weights of one comparison.

use std::sync::Arc;

use super::given_frequencies::GivenFrequencies;
use super::imported::{ImportInputs, ImportedPairs, ImportedScorer};
use super::inputs::ScoringInputs;
use super::level_weight::{LevelWeight, ValueWeights};
use crate::column::Rows;
use crate::error::Result;
use crate::link::measure::{LevelIndex, LevelTests, PairTests, Value, ValueList, level_tests};
use crate::link::model::{Comparison, Frequency, TestKind};
use crate::link::weight;
use crate::runtime::Memory;
use crate::side::Side;

/// A level that weighs less than this hardly loosens the search's bound, so its pairs are not looked up.
const MIN_NEAR_BITS: f64 = 1.5;
/// A level that is expected to hold for more of the right side's values than this is not looked up either.
const MAX_NEAR_VALUES: f64 = 4000.0;

pub struct ComparisonScorer {
    tests: LevelTests,
    /// The weight of each level. [`Self::value_weights`] replaces those that go by the value's frequency.
    weights: Vec<i32>,
    /// The chances of the first and the last level.
    m: [f64; 2],
    u: [f64; 2],
    frequency: Frequency,
    given_frequencies: Arc<GivenFrequencies>,
    moved_level: Option<usize>,
    /// The positions of the left columns whose value may stand in this attribute on the right.
    pub moved_from: Vec<usize>,
    pub near: NearLevels,
    imported: Option<Arc<dyn ImportedScorer>>,
}

/// The strict levels, whose right values are looked up for each left value before the search.
pub struct NearLevels {
    /// The levels after `exact` and before this one are near, and so is `moved` wherever it stands.
    pub end: usize,
    /// Together they find every value that reaches a near level.
    pub indexes: Vec<Box<dyn LevelIndex>>,
    /// The most that a different value weighs if it is not near.
    pub far_weight: i32,
}

impl ComparisonScorer {
    /// `comparison` is number `position` of its model. It must have the `u` of the levels between its first and
    /// its last. An imported comparison counts frequencies over `left` too, if that is given.
    pub fn new(
        comparison: &Comparison,
        position: usize,
        inputs: &ScoringInputs,
        left: Option<&Rows>,
        memory: &Memory,
    ) -> Result<Self> {
        let (levels, last) = (&comparison.levels, comparison.levels.len() - 1);
        let exact_u = levels[0].u.unwrap_or_else(|| inputs.frequencies(position).chance_of_agreement());
        let m = |level: usize| levels[level].m.unwrap_or(0.5);
        let u = |level: usize| levels[level].u.unwrap_or(if level == 0 { exact_u } else { 1.0 - exact_u });
        let weights: Vec<i32> = (0..=last).map(|level| weight::of_ratio(m(level), u(level))).collect();
        let tests = level_tests(levels.iter().map(|level| level.test));

        let right_values = inputs.right.values(position);
        // Preparing the right values now makes a lack of memory show before the first row has been returned.
        tests.bind([right_values; 2])?;
        let is_rare = |level: usize| u(level) * right_values.texts.len() as f64 <= MAX_NEAR_VALUES;
        let column_named = |name: &String| inputs.columns.iter().position(|column| column.names[Side::Left] == *name);
        let import = |definition: &String| import(definition, position, inputs, left, memory);
        Ok(Self {
            near: NearLevels::choose(comparison, &tests, &weights, is_rare),
            tests,
            weights,
            m: [m(0), m(last)],
            u: [u(0), u(last)],
            frequency: comparison.frequency,
            given_frequencies: Arc::clone(&inputs.given_frequencies[position]),
            moved_level: levels.iter().position(|level| level.test.kind == TestKind::Moved),
            moved_from: comparison.moved_from.iter().filter_map(column_named).collect(),
            imported: comparison.imported.as_ref().map(import).transpose()?,
        })
    }

    /// Whether different values have more than one level, so that a kernel's weight for them is only a bound.
    pub fn is_fuzzy(&self) -> bool {
        self.weights.len() > 2 || self.is_imported()
    }

    pub fn is_imported(&self) -> bool {
        self.imported.is_some()
    }

    /// Whether a pair of values has the same weight whichever of them is on the left.
    pub fn is_symmetric(&self) -> bool {
        self.is_fuzzy() && !self.is_imported() && self.moved_level.is_none()
    }

    /// Whether lists of near values can tell the search more than the kernels' bound does.
    pub fn has_near_levels(&self) -> bool {
        self.near.end > 1 || self.moved_level.is_some()
    }

    pub fn weight_of(&self, level: usize) -> i32 {
        self.weights[level]
    }

    /// The chance that a non-match has this left value, whose counted share of the right side is `share`.
    pub fn chance_of_agreement(&self, value: &str, share: f64) -> f64 {
        if self.frequency == Frequency::Off {
            self.u[0]
        } else {
            self.given_frequencies.get(value).map_or(share, |given| given.u)
        }
    }

    /// Gets ready to decide the pairs of these left and right values.
    pub fn bind(&self, sides: [ValueList<'_>; 2], memory: &Memory) -> Result<ValuePairs> {
        Ok(match &self.imported {
            Some(imported) => ValuePairs::Imported(Arc::clone(imported).bind(sides[Side::Left].texts, memory)?),
            None => ValuePairs::Tested(self.tests.bind(sides)?),
        })
    }

    /// Weighs a left value whose counted share of the right side is `share`.
    pub fn value_weights(&self, pairs: &ValuePairs, value: Value<'_>, share: f64) -> ValueWeights {
        if let ValuePairs::Imported(pairs) = pairs {
            return pairs.value_weights(value.index);
        }
        let given_m = self.given_frequencies.get(value.text()).and_then(|given| given.m);
        let [m, other_m] = given_m.map_or(self.m, |m| [m, 1.0 - m]);
        let u = self.chance_of_agreement(value.text(), share).min(m);
        let differ = match self.frequency {
            _ if self.is_fuzzy() => self.weights[1..].iter().copied().max().unwrap_or(0),
            Frequency::Both => weight::of_ratio(other_m, 1.0 - u),
            _ => weight::of_ratio(other_m, self.u[1].max(other_m)),
        };
        ValueWeights { agree: weight::of_ratio(m, u), differ }
    }

    /// Decides the level of two different values, or of any two if the comparison is imported. The levels before
    /// `first_level` are known not to hold.
    #[inline]
    pub fn decide(
        &self,
        pairs: &ValuePairs,
        [left, right]: [Value<'_>; 2],
        first_level: usize,
        has_moved: bool,
    ) -> LevelWeight {
        match pairs {
            ValuePairs::Imported(pairs) => pairs.decide(left.index, right.index),
            ValuePairs::Tested(tests) => {
                let otherwise = match self.moved_level {
                    Some(moved) if has_moved => moved,
                    _ => self.weights.len() - 1,
                };
                let level = tests.first_level(left, right, first_level..otherwise).unwrap_or(otherwise);
                LevelWeight { level: Some(level), weight: self.weights[level] }
            }
        }
    }
}

/// What decides the levels between one list of left values and the right values.
pub enum ValuePairs {
    Tested(PairTests),
    Imported(Box<dyn ImportedPairs>),
}

impl NearLevels {
    /// Takes levels from the strictest on, as long as each has an index and holds for few values.
    fn choose(comparison: &Comparison, tests: &LevelTests, weights: &[i32], is_rare: impl Fn(usize) -> bool) -> Self {
        let is_measured = |&level: &usize| comparison.levels[level].test.kind != TestKind::Moved;
        let mut indexed: Vec<(usize, Box<dyn LevelIndex>)> = (1..weights.len() - 1)
            .take_while(|&level| is_rare(level))
            .filter(is_measured)
            .map_while(|level| Some((level, tests.index(level)?)))
            .collect();
        let matters = |level: usize| weight::to_bits(weights[level].into()) >= MIN_NEAR_BITS;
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

fn import(
    definition: &str,
    position: usize,
    inputs: &ScoringInputs,
    left: Option<&Rows>,
    memory: &Memory,
) -> Result<Arc<dyn ImportedScorer>> {
    let attribute = &inputs.attributes[position];
    let left_column = left.map(|rows| attribute.column(rows, Side::Left));
    let left_counts = left_column.iter().flat_map(|column| column.counted()).collect();
    let import_inputs = ImportInputs {
        kinds: Side::BOTH.map(|side| attribute.columns.iter().map(|(_, column)| column.kind(side)).collect()),
        right_values: inputs.right.values(position).texts,
        counts: [left_counts, inputs.frequencies(position).counted().collect()],
        memory,
    };
    (inputs.importer)(definition, import_inputs)
}
