//! Matching texts by the n-grams that they share, after Hartung et al. (2013).
//!
//! Kernels work on *gram sets*, one for each distinct normalised text. They only filter, in floating
//! point and with a safety margin. The host decides every similarity from integers.

mod census;
mod kernel;
mod matching;
mod measure;
mod pairwise;
mod right;
mod search;
mod texts;
mod tiles;
mod vocabulary;

pub use kernel::{FILTER_KERNEL, MERGE_KERNEL};
pub use matching::NgramMatch;
pub use measure::{Aggregate, Measure, check_threshold};
pub use pairwise::{default_grams, default_similarities, dice};
