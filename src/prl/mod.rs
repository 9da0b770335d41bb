//! Probabilistic record linkage after Fellegi and Sunter.
//!
//! An *attribute* is a pair of a left and a right column that is compared or blocked on. Its values
//! become integer codes, and weights become fixed-point integers, so every device sums alike.

mod dictionary;
mod frequencies;
mod left;
mod link;
mod model;
mod output;
pub mod preset;
mod right;
mod score;
mod search;
mod weight;

pub use dictionary::Domain;
pub use link::Link;
pub use model::{Comparison, Frequency, Model};
pub use score::{CANDIDATES_KERNEL, SCAN_KERNEL};

/// A set of attributes, one bit each.
type Mask = u64;

pub const MAX_ATTRIBUTES: usize = Mask::BITS as usize;
pub const MAX_RULES: usize = 32;

fn members(mut mask: Mask) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

fn mask_of(attributes: impl IntoIterator<Item = usize>) -> Mask {
    attributes.into_iter().fold(0, |mask, attribute| mask | 1 << attribute)
}
