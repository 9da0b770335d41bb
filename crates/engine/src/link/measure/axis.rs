//! The line on which dates or numbers lie, for the tests that go by the distance between two of them.

use super::contract::ROUNDING;
use super::test_kind::{Test, TestKind};
use crate::text::date::day_number;
use crate::text::finite_number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    Days,
    Numbers,
}

impl Axis {
    pub fn of(test: Test) -> Option<Self> {
        match test.kind {
            TestKind::Days => Some(Self::Days),
            TestKind::Difference => Some(Self::Numbers),
            _ => None,
        }
    }

    /// A text without a position passes no test on this axis.
    pub fn position(self, text: &str) -> Option<f64> {
        match self {
            Self::Days => day_number(text).map(f64::from),
            Self::Numbers => finite_number(text),
        }
    }

    /// The least and the greatest position that can pass a test of this limit with the given one.
    pub fn reach(position: f64, limit: f64) -> [f64; 2] {
        let distance = limit * ROUNDING * ROUNDING;
        [(position - distance).next_down(), (position + distance).next_up()]
    }
}
