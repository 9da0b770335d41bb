//! Whether two dates agree as far as both go. The century does not count, because a year of two digits has none.

use super::contract::{IndexMethod, Measure, Operand};
use crate::side::Side;
use crate::text::any_date::known_parts;

pub struct PartialDate;

/// The year within its century, the month and the day, of which the first `len` are known.
pub struct Parts {
    numbers: [u8; 3],
    len: usize,
}

impl Measure for PartialDate {
    /// A text that is no date has no parts.
    type Prepared = Parts;
    /// The least number of parts that both must have.
    type Threshold = usize;
    /// The number of parts that both have, or 0 if one of those differs.
    type Score = usize;

    fn prepare(text: &str) -> Parts {
        let mut parts = Parts { numbers: [0; 3], len: 0 };
        for number in known_parts(text).into_iter().flatten() {
            parts.numbers[parts.len] = (number % 100) as u8;
            parts.len += 1;
        }
        parts
    }

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, _: &[usize]) -> usize {
        let len = left.prepared.len.min(right.prepared.len);
        if left.prepared.numbers[..len] == right.prepared.numbers[..len] { len } else { 0 }
    }

    fn passes(shared: usize, min_shared: usize) -> bool {
        shared >= min_shared
    }

    fn index(min_shared: usize) -> Option<IndexMethod<Self>> {
        Some(IndexMethod::<Self>::signatures(move |date, side, take| {
            let Parts { numbers, len } = date.prepared;
            // All of one date must meet a beginning of the other. So a signature names the side that it is all of.
            let signature = |len: usize, whole_side: Side| {
                numbers[..len].iter().fold(whole_side as u64 + 1, |hash, &number| hash << 8 | u64::from(number))
            };
            take(signature(*len, side));
            (min_shared..=*len).for_each(|len| take(signature(len, side.other())));
        }))
    }

    fn covers(looser: usize, stricter: usize) -> bool {
        looser <= stricter
    }
}
