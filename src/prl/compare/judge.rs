//! One comparison's weights.

use std::sync::Arc;

use super::Value;
use crate::prl::dictionary::Dictionary;
use crate::prl::frequencies::GivenFrequencies;
use crate::prl::model::{Comparison, Frequency, Test, TestKind};
use crate::prl::splink::SplinkJudge;
use crate::prl::weight;

/// A level that weighs less than this hardly loosens the search's bound, so its pairs are not looked up.
const LEAST_TIGHT_BITS: f64 = 1.5;
/// Nor are those of a level that is expected to hold for more of the right side's values.
const MOST_TIGHT_VALUES: f64 = 4000.0;

/// A level and its weight. There is no level for a missing value.
#[derive(Clone, Copy)]
pub struct Verdict {
    pub level: Option<usize>,
    pub weight: i32,
}

pub struct Judge {
    tests: Vec<Test>,
    /// By level. Those that go by the value's frequency are replaced.
    weights: Vec<i32>,
    /// Of the first and the last level.
    m: [f64; 2],
    u: [f64; 2],
    frequency: Frequency,
    given: Arc<GivenFrequencies>,
    /// The pairs of levels `1..=tight` are looked up, and so are moved values.
    pub tight: usize,
    /// The most that any other pair of different values weighs.
    pub loose_weight: i32,
    splink: Option<SplinkJudge>,
}

impl Judge {
    /// The comparison has all its `m`, and the `u` of the levels in between. Of the dictionaries, one is
    /// searched and the other gives the frequencies.
    pub fn new(
        comparison: &Comparison,
        [dictionary, counted]: [&Dictionary; 2],
        given: Arc<GivenFrequencies>,
        splink: Option<SplinkJudge>,
    ) -> Self {
        let (levels, last) = (&comparison.levels, comparison.levels.len() - 1);
        let exact_u = levels[0].u.unwrap_or_else(|| counted.chance_of_agreement());
        let m = |level: usize| levels[level].m.unwrap_or(0.5);
        let u = |level: usize| levels[level].u.unwrap_or(if level == 0 { exact_u } else { 1.0 - exact_u });
        let tests: Vec<Test> = levels.iter().map(|level| level.test).collect();
        let weights: Vec<i32> = (0..=last).map(|level| weight::of_ratio(m(level), u(level))).collect();

        let can_be_found = |&level: &usize| {
            (tests[level].has_keys() || tests[level].kind == TestKind::Ngram)
                && u(level) * dictionary.len() as f64 <= MOST_TIGHT_VALUES
        };
        let matters = |&level: &usize| {
            weight::to_bits(weights[level].into()) >= LEAST_TIGHT_BITS && tests[level].kind != TestKind::Moved
        };
        let tight = (1..last).take_while(can_be_found).filter(matters).last().unwrap_or(0);
        let loose = (tight + 1..=last).filter(|&level| tests[level].kind != TestKind::Moved);
        Self {
            loose_weight: loose.map(|level| weights[level]).max().unwrap_or(0),
            tests,
            weights,
            m: [m(0), m(last)],
            u: [u(0), u(last)],
            frequency: comparison.frequency,

            given,
            tight,
            splink,
        }
    }

    /// Whether a kernel's weight for different values is only a bound.
    pub fn is_fuzzy(&self) -> bool {
        self.tests.len() > 2 || self.splink.is_some()
    }

    /// Whether [`super::Near`] can tell the search more than that bound.
    pub fn has_neighbours(&self) -> bool {
        self.splink.is_none() && (self.tight > 0 || self.tests.iter().any(|test| test.kind == TestKind::Moved))
    }

    pub fn tight_tests(&self) -> &[Test] {
        &self.tests[1..=self.tight]
    }

    /// The chance that a stranger has this left value, which so many right rows hold.
    pub fn chance_of_agreement(&self, value: &str, counted: f64) -> f64 {
        if self.frequency == Frequency::Off {
            self.u[0]
        } else {
            self.given.get(value).map_or(counted, |given| given.u)
        }
    }

    /// The weight of agreement with this left value, and the most that a different value weighs.
    pub fn weigh(&self, value: Value<'_>, counted: f64) -> (i32, i32) {
        if let Some(splink) = &self.splink {
            return splink.weigh(value);
        }
        let [m, other_m] = self.given.get(value.text).and_then(|given| given.m).map_or(self.m, |m| [m, 1.0 - m]);
        let u = self.chance_of_agreement(value.text, counted).min(m);
        let differ = match self.frequency {
            _ if self.is_fuzzy() => self.weights[1..].iter().copied().max().unwrap_or(0),
            Frequency::Both => weight::of_ratio(other_m, 1.0 - u),
            _ => weight::of_ratio(other_m, self.u[1].max(other_m)),
        };
        (weight::of_ratio(m, u), differ)
    }

    /// For a fuzzy comparison of different values, or any two under Splink's conditions.
    pub fn decide(&self, left: Value<'_>, right: Value<'_>, has_moved: bool) -> Verdict {
        if let Some(splink) = &self.splink {
            return splink.decide(left, right);
        }
        let holds = |test: &Test| (has_moved && test.kind == TestKind::Moved) || test.holds(left, right);
        let level = self.tests.iter().position(holds).unwrap_or(self.tests.len() - 1);
        Verdict { level: Some(level), weight: self.weights[level] }
    }

    /// The weight of different values, if one of the tight levels holds.
    pub fn tight_weight(&self, left: Value<'_>, right: Value<'_>) -> Option<i32> {
        self.tight_tests().iter().position(|test| test.holds(left, right)).map(|index| self.weights[index + 1])
    }

    pub fn is_splink(&self) -> bool {
        self.splink.is_some()
    }
}
