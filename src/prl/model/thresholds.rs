//! A model's limits as scores, with the defaults filled in.

use super::Model;
use crate::error::{Result, invalid};
use crate::prl::weight;

#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    pub prior: f64,
    /// The lower and the upper one.
    pub bits: [f64; 2],
    pub least_link: i64,
    pub least_possible_link: i64,
    pub least_returned: i64,
}

impl Thresholds {
    pub fn of(model: &Model, right_rows: usize, min_weight: Option<f64>) -> Result<Self> {
        let prior = model.prior.unwrap_or(1.0 / right_rows.max(2) as f64);
        let weight_of = |probability: f64| weight::log_odds(probability) - weight::log_odds(prior);
        let (lower, upper) = (model.lower.unwrap_or(weight_of(0.1)), model.upper.unwrap_or(weight_of(0.9)));
        // With no pair to classify, defaults that follow the row count contradict nothing.
        if right_rows > 0 {
            check_order(lower, upper)?;
        }
        Ok(Self {
            prior,
            bits: [lower, upper],
            least_link: weight::above(upper),
            least_possible_link: weight::at_least(lower),
            least_returned: weight::at_least(min_weight.unwrap_or(lower)),
        })
    }
}

pub fn check_order(lower: f64, upper: f64) -> Result<()> {
    if lower > upper {
        invalid!("lower ({lower:.2}) is above upper ({upper:.2}); give both, with lower at most upper");
    }
    Ok(())
}
