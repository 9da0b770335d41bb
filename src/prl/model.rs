//! What decides a pair's weight and status.

use super::weight::{self, LEAST_PROBABILITY};
use crate::error::{Result, invalid};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// Comparison `i` reads attribute `i`.
    pub comparisons: Vec<Comparison>,
    pub upper: Option<f64>,
    pub lower: Option<f64>,
    pub prior: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Comparison {
    pub field: String,
    /// From exact agreement to anything else. The first that holds counts.
    pub levels: Vec<Level>,
    pub frequency: Frequency,
}

#[derive(Clone, Debug)]
pub struct Level {
    pub name: &'static str,
    pub m: f64,
    /// Counted in the right side, if it is not given.
    pub u: Option<f64>,
}

/// Which levels take their `u` from the left value's own frequency.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frequency {
    Off,
    Agreement,
    AgreementAndDisagreement,
}

impl Comparison {
    pub fn exact(field: &str, m: f64, u: Option<f64>, by_frequency: bool) -> Result<Self> {
        for (name, value) in [("m", Some(m)), ("u", u)] {
            check_probability(&format!("{name} of exact({field})"), value)?;
        }
        let levels = vec![Level { name: "exact", m, u }, Level { name: "else", m: 1.0 - m, u: u.map(|u| 1.0 - u) }];
        let frequency = match (by_frequency, u) {
            (false, _) => Frequency::Off,
            (true, Some(_)) => Frequency::Agreement,
            (true, None) => Frequency::AgreementAndDisagreement,
        };
        Ok(Self { field: field.to_owned(), levels, frequency })
    }
}

pub fn check_probability(name: &str, value: Option<f64>) -> Result<()> {
    match value {
        Some(value) if !(value > 0.0 && value < 1.0) => invalid!("{name} must be above 0 and below 1, but is {value}"),
        Some(value) if value < LEAST_PROBABILITY => {
            invalid!("{name} must be at least {LEAST_PROBABILITY:e}, but is {value:e}")
        }
        _ => Ok(()),
    }
}

/// The model's limits as scores, with the defaults filled in.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    pub prior: f64,
    pub least_link: i64,
    pub least_possible_link: i64,
    pub least_returned: i64,
}

impl Model {
    /// What can be checked before the right side has been counted.
    pub fn check(&self) -> Result<()> {
        check_probability("prior", self.prior)?;
        self.lower.zip(self.upper).map_or(Ok(()), |(lower, upper)| check_order(lower, upper))
    }

    pub fn thresholds(&self, right_rows: usize, min_weight: Option<f64>) -> Result<Thresholds> {
        let prior = self.prior.unwrap_or(1.0 / right_rows.max(2) as f64);
        let weight_of = |probability: f64| weight::log_odds(probability) - weight::log_odds(prior);
        let (lower, upper) = (self.lower.unwrap_or(weight_of(0.1)), self.upper.unwrap_or(weight_of(0.9)));
        // With no pair to classify, defaults that follow the row count contradict nothing.
        if right_rows > 0 {
            check_order(lower, upper)?;
        }
        Ok(Thresholds {
            prior,
            least_link: weight::above(upper),
            least_possible_link: weight::at_least(lower),
            least_returned: weight::at_least(min_weight.unwrap_or(lower)),
        })
    }
}

fn check_order(lower: f64, upper: f64) -> Result<()> {
    if lower > upper {
        invalid!("lower ({lower:.2}) is above upper ({upper:.2}); give both, with lower at most upper");
    }
    Ok(())
}
