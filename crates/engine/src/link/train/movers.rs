//! Matches of people who have moved.
//!
//! A move changes the street, the town and the postcode at once. Their weights would count that one event several times,
//! so a match is taken to be of two kinds: it stayed, and those columns weigh as usual, or it moved, and they tell nothing.

use super::constants::{START_MATCHES, START_MOVERS};
use super::pairs::{Pair, Pairs};
use crate::link::attribute_set::AttributeSet;
use crate::link::score::Curve;

pub struct Movers {
    /// The comparisons that a move changes.
    changed: AttributeSet,
    /// The share of the matches that have moved.
    share: f64,
}

impl Movers {
    pub fn start(changed: AttributeSet) -> Self {
        Self { changed, share: START_MOVERS }
    }

    /// The weight of a pair that may be of either kind.
    pub fn weight(&self, pair: &Pair, curves: &[Curve]) -> f64 {
        if self.changed == 0 {
            return pair.weight(curves);
        }
        pair.weight(curves) + (1.0 - self.share + self.share * self.gain(pair, curves)).log2()
    }

    /// Sets the share to that of the expected matches.
    pub fn count(&mut self, pairs: &Pairs, probabilities: &[f64], curves: &[Curve]) {
        if self.changed == 0 {
            return;
        }
        let (mut moved, mut all) = (START_MOVERS * START_MATCHES, START_MATCHES);
        for (pair, matches) in pairs.limited_by_row(probabilities, 1.0) {
            moved += matches / (1.0 + (1.0 - self.share) / (self.share * self.gain(pair, curves)));
            all += matches;
        }
        self.share = moved / all;
    }

    /// How many times as likely a pair's levels are after a move as without one.
    fn gain(&self, pair: &Pair, curves: &[Curve]) -> f64 {
        (-pair.weight_in(self.changed, curves)).exp2()
    }
}
