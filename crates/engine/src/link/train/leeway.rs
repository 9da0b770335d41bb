//! How far the weights may be from those that were learned without decisions, and in which ways.
//!
//! Weights seldom err one by one. All of them are too high, or a whole column counts too much. With that known, one
//! answer corrects many weights, and a hundred are enough.

use super::constants::*;
use super::fit::Fit;
use super::likeness::Likeness;
use super::matrix::Matrix;
use super::regression::{places_of, value_count};
use crate::link::weight::log_odds;

/// A value that cannot move has this variance, which keeps the matrix invertible.
const FIXED: f64 = 1e-6;

/// The covariance of the regression's values, before any decision. Each way to err adds its own.
pub fn leeway(fit: &Fit<'_>, likeness: &Likeness) -> Matrix {
    let places = places_of(&fit.curves);
    let mut covariance = Matrix::zero(value_count(&places));
    (0..value_count(&places)).for_each(|place| covariance[place][place] = FIXED);
    let (mut shift, mut stretch) = (Vec::new(), Vec::new());
    for (position, share) in likeness.shares().enumerate().filter(|&(position, _)| fit.chances[position].is_learned()) {
        let (own, levels) = (&places[position], &fit.curves[position].levels);
        let along = |change: &dyn Fn(usize) -> f64| Vec::from_iter(own.clone().zip((0..levels.len()).map(change)));
        // A column may only have seemed idle, so it keeps some leeway.
        let part = likeness.stability[position].max(MIN_LEEWAY_PART);
        let similarities = &likeness.traits[position].similarities;
        covariance.add_square(&along(&|level| COLUMN_STRETCH * levels[level]), 1.0);
        covariance.add_square(&along(&|level| part * COLUMN_TILT_BITS * (similarities[level] - 0.5)), 1.0);
        covariance.add_square(&along(&|_| part * COLUMN_SHIFT_BITS), 1.0);
        for step in 1..levels.len() {
            covariance.add_square(&along(&|level| part * STEP_BITS * (f64::from(level < step) - 0.5)), 1.0);
        }
        if fit.chances[position].rarity.is_some() {
            covariance.add_square(&[(own.end, RARITY_LEEWAY)], 1.0);
        }
        shift.extend(along(&|_| MODEL_SHIFT_BITS * share));
        // A pair at even odds stays there when all weights stretch.
        stretch.extend(along(&|level| MODEL_STRETCH * (levels[level] + share * log_odds(fit.estimate.prior))));
    }
    [shift, stretch].iter().for_each(|direction| covariance.add_square(direction, 1.0));
    covariance
}
