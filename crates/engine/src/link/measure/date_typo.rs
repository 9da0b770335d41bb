//! Whether two dates differ in one digit, or by a swap of day and month. A time of day does not count.

use super::contract::{IndexMethod, Measure, Operand};
use crate::text::{date, for_each_deletion, stable_hash};

/// The length of `1970-03-02`.
const DATE_LENGTH: usize = 10;

pub struct DateTypo;

impl Measure for DateTypo {
    /// The date's digits and dashes. A text that is no date has none, and is compared as it is written.
    type Prepared = Option<[u8; DATE_LENGTH]>;
    type Threshold = ();
    type Score = bool;

    fn prepare(text: &str) -> Self::Prepared {
        date::parts(text)?;
        text.as_bytes().first_chunk().copied().filter(|date| date.is_ascii())
    }

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, _: &[()]) -> bool {
        match (left.prepared, right.prepared) {
            (Some(x), Some(y)) => differences(x.iter(), y.iter()) <= 1 || with_day_and_month_swapped(x) == *y,
            _ => {
                let (x, y) = (without_time(left.text()).chars(), without_time(right.text()).chars());
                x.clone().count() == y.clone().count() && differences(x, y) <= 1
            }
        }
    }

    fn passes(is_typo: bool, (): ()) -> bool {
        is_typo
    }

    fn index((): ()) -> Option<IndexMethod<Self>> {
        Some(IndexMethod::signatures(|value, _, take| {
            for_each_deletion(without_time(value.text()), 1, take);
            if let Some([year, month, day]) = date::parts(value.text()) {
                take(stable_hash(&[year, month.min(day), month.max(day)].concat()));
            }
        }))
    }
}

fn differences<T: PartialEq>(x: impl Iterator<Item = T>, y: impl Iterator<Item = T>) -> usize {
    x.zip(y).filter(|(x, y)| x != y).count()
}

fn with_day_and_month_swapped(date: &[u8; DATE_LENGTH]) -> [u8; DATE_LENGTH] {
    [0, 1, 2, 3, 4, 8, 9, 7, 5, 6].map(|position| date[position])
}

fn without_time(text: &str) -> &str {
    if date::parts(text).is_some() { &text[..DATE_LENGTH] } else { text }
}
