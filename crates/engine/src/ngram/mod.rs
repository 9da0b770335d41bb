//! Matching texts by the n-grams that they share, after Hartung et al. (2013).
//!
//! Kernels work on *gram sets*, one for each distinct normalised text or Bloom filter. They only filter, in floating
//! point and with a safety margin. The host decides every similarity from integers.

mod elements;
mod global_statistics;
mod gram_index;
mod kernel;
mod left_texts;
mod matcher;
mod operator;
mod options;
mod pairwise;
mod search;
mod similarity;
mod texts;
mod tiles;
mod vocabulary;

pub use kernel::{BITS_KERNEL, FILTER_KERNEL, MERGE_KERNEL};
pub use options::NgramMatch;
pub use pairwise::{default_grams, default_similarities, dice};
pub use similarity::{Aggregate, Coefficient, check_threshold};
