//! A model's thresholds as scores, with the defaults filled in.

use super::types::{Model, check_order};
use crate::error::Result;
use crate::link::weight;

#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    pub prior: f64,
    /// The lower and the upper threshold, in bits.
    pub bits: [f64; 2],
    /// The least scores for the two statuses, and for a pair to be returned at all.
    pub min_link: i64,
    pub min_possible_link: i64,
    pub min_returned: i64,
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
            min_link: weight::above(upper),
            min_possible_link: weight::at_least(lower),
            min_returned: weight::at_least(min_weight.unwrap_or(lower)),
        })
    }
}
