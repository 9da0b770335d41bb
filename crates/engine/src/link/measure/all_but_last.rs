//! Whether two texts are equal once their last few characters are cut off, as neighbouring postcodes are.

use super::contract::{IndexMethod, Measure, Operand};
use super::prefix::{prefix_signature, shared_prefix};

pub struct AllButLast;

/// Two texts of the same length, in characters.
#[derive(Clone, Copy)]
pub struct SameLength {
    length: usize,
    shared_prefix: usize,
}

impl Measure for AllButLast {
    /// The length in characters.
    type Prepared = usize;
    /// How many characters are cut off.
    type Threshold = usize;
    type Score = Option<SameLength>;

    fn prepare(text: &str) -> usize {
        text.chars().count()
    }

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, _: &[usize]) -> Option<SameLength> {
        let length = *left.prepared;
        (length == *right.prepared)
            .then(|| SameLength { length, shared_prefix: shared_prefix(left.text(), right.text()) })
    }

    /// Something must be left of the texts, so a longer cut does not cover a shorter one.
    fn passes(pair: Option<SameLength>, cut: usize) -> bool {
        pair.is_some_and(|pair| pair.length > cut && pair.shared_prefix >= pair.length - cut)
    }

    fn index(cut: usize) -> Option<IndexMethod<Self>> {
        Some(IndexMethod::<Self>::signatures(move |value, _, take| {
            if *value.prepared > cut {
                prefix_signature(value.text(), value.prepared - cut).into_iter().for_each(take);
            }
        }))
    }
}
