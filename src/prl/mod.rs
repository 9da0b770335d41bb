//! Probabilistic record linkage after Fellegi and Sunter.
//!
//! An *attribute* is what one comparison or one part of a blocking rule reads from a row. Its values
//! become integer codes, and weights become fixed-point integers, so every device sums alike.

mod attribute;
mod blocks;
mod census;
mod cluster;
mod compare;
mod dictionary;
mod doubts;
mod frequencies;
mod learn;
mod left;
mod link;
mod linker;
pub mod model;
mod output;
mod quality;
mod right;
mod score;
mod scoring;
mod search;
mod splink;
mod weight;

pub use attribute::InputColumn;
pub use cluster::Cluster;
pub use link::{Inference, Link, Rule, Task};
pub use quality::MatchQuality;
pub use score::{CANDIDATES_KERNEL, SCAN_KERNEL};
pub use splink::{parse_sql, split_sql};

/// A set of attributes, one bit each.
type Mask = u64;

pub const MAX_ATTRIBUTES: usize = Mask::BITS as usize;
pub const MAX_RULES: usize = 32;

// What the functions within one table ask of it.
const KEY_NOT_UNIQUE: &str = "the table's key is NULL or repeated in some rows. Name a unique column with id => ...";
const INPUT_CHANGED: &str =
    "the input gave other rows when it was read again. Store it first, with CREATE TABLE ... AS";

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
