//! What decides one comparison's levels between some left values and the right values.

use std::sync::Arc;

use super::imported::ImportedPairs;
use crate::link::measure::{Cosines, Lists, PairTests, Value};
use crate::side::Side;

pub struct ValuePairs {
    pub(super) decider: Decider,
    /// Each left value's rarity. It is empty if that does not count.
    pub(super) rarities: Vec<f32>,
}

pub(super) enum Decider {
    Tests(PairTests),
    /// The tests are for an alias, which comes before any cosine.
    Cosines(Cosines, PairTests),
    Imported(Box<dyn ImportedPairs>),
    Lists(Box<ListPairs>),
}

/// Two lists go by their best pair of elements.
pub struct ListPairs {
    pub lists: [Arc<Lists>; 2],
    pub elements: ValuePairs,
    /// For each left element, the number of the same one on the right, or 0.
    pub codes: Vec<u32>,
    /// For each left element, the share of the right rows that hold it.
    pub shares: Vec<f64>,
}

impl ValuePairs {
    pub fn cosines(&self) -> Option<&Cosines> {
        if let Decider::Cosines(cosines, _) = &self.decider { Some(cosines) } else { None }
    }

    pub fn prefetch(&self, codes: &[u32]) {
        if let Decider::Tests(tests) = &self.decider {
            tests.prefetch(codes);
        }
    }

    pub fn imported(&self) -> Option<&dyn ImportedPairs> {
        if let Decider::Imported(pairs) = &self.decider { Some(&**pairs) } else { None }
    }

    pub fn lists(&self) -> Option<&ListPairs> {
        if let Decider::Lists(lists) = &self.decider { Some(lists) } else { None }
    }

    #[inline]
    pub(super) fn rarity(&self, left: Value<'_>) -> f32 {
        self.rarities.get(left.index as usize).copied().unwrap_or(0.0)
    }
}

impl ListPairs {
    /// Lists every pair of elements of a left and a right value.
    pub fn of(&self, [left, right]: [Value<'_>; 2]) -> impl Iterator<Item = [Value<'_>; 2]> {
        let ([own, other], right) = (&self.lists, right.index);
        own.of_value(left.index).flat_map(move |x| other.of_value(right).map(move |y| [x, y]))
    }

    pub fn of_left(&self, left: Value<'_>) -> impl Iterator<Item = Value<'_>> {
        self.lists[Side::Left].of_value(left.index)
    }

    pub fn are_equal(&self, [left, right]: [Value<'_>; 2]) -> bool {
        self.codes[left.index as usize] == right.index
    }
}
