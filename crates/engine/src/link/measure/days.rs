//! The days between two dates.

use super::contract::{IndexMethod, Measure, Operand, ROUNDING};
use super::difference::grid_cells;
use crate::text::date::day_number;

pub struct Days;

impl Measure for Days {
    /// The day's number, or `None` for a text that is no date. Such a text is close to nothing.
    type Prepared = Option<i32>;
    type Threshold = f64;
    type Score = Option<u32>;

    fn prepare(text: &str) -> Option<i32> {
        day_number(text)
    }

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, _: &[f64]) -> Option<u32> {
        Some((*left.prepared)?.abs_diff((*right.prepared)?))
    }

    fn passes(days: Option<u32>, max_days: f64) -> bool {
        days.is_some_and(|days| f64::from(days) <= max_days * ROUNDING)
    }

    fn index(max_days: f64) -> Option<IndexMethod<Self>> {
        Some(IndexMethod::<Self>::signatures(move |date, side, take| {
            if let Some(day) = *date.prepared {
                grid_cells(day.into(), max_days, side).for_each(|cell| take(cell as u64));
            }
        }))
    }

    fn covers(looser: f64, stricter: f64) -> bool {
        looser >= stricter
    }
}
