//! The difference between two numbers.

use std::ops::RangeInclusive;

use super::contract::{IndexMethod, Measure, Operand, ROUNDING};
use crate::side::Side;
use crate::text::finite_number;

pub struct Difference;

impl Measure for Difference {
    /// `None` for a text that is no number. It is close to nothing.
    type Prepared = Option<f64>;
    type Threshold = f64;
    type Score = Option<f64>;

    fn prepare(text: &str) -> Option<f64> {
        finite_number(text)
    }

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, _: &[f64]) -> Option<f64> {
        Some(((*left.prepared)? - (*right.prepared)?).abs())
    }

    fn passes(difference: Option<f64>, max_difference: f64) -> bool {
        difference.is_some_and(|difference| difference <= max_difference * ROUNDING)
    }

    fn index(max_difference: f64) -> Option<IndexMethod<Self>> {
        Some(IndexMethod::<Self>::signatures(move |number, side, take| {
            if let Some(number) = *number.prepared {
                grid_cells(number, max_difference, side).for_each(|cell| take(cell as u64));
            }
        }))
    }

    fn covers(looser: f64, stricter: f64) -> bool {
        looser >= stricter
    }
}

/// Cuts a line into cells a little wider than `distance`, so that positions within it are in the same cell or in
/// neighbouring ones. A right position gets its own cell, and a left one its neighbours too.
pub fn grid_cells(position: f64, distance: f64, side: Side) -> RangeInclusive<i64> {
    let cell = (position / (distance * 1.001 + 1e-6)).floor() as i64;
    let neighbours = i64::from(side == Side::Left);
    cell.saturating_sub(neighbours)..=cell.saturating_add(neighbours)
}
