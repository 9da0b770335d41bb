//! The number of errors that a model's probabilities lead one to expect.

use std::fmt;

/// 95% of a normal distribution lies within this many standard deviations.
const DEVIATIONS: f64 = 1.96;

/// A sum of independent errors, each with its own chance.
#[derive(Clone, Copy, Default)]
pub struct Expected {
    pub mean: f64,
    variance: f64,
}

impl Expected {
    pub fn add(&mut self, chance: f64) {
        self.mean += chance;
        self.variance += chance * (1.0 - chance);
    }

    /// The whole numbers between which the count lies with a chance of about 95% or more.
    pub fn interval(self) -> [usize; 2] {
        let reach = DEVIATIONS * self.variance.sqrt();
        [(self.mean - reach).floor() as usize, (self.mean + reach).ceil() as usize]
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] = self.interval();
        write!(f, "{:.1} ({low} to {high})", self.mean)
    }
}
