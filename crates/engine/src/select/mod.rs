//! Drives searches until the result is known: `top_k`, `only_if`, `one_to_one` and rivals, for every operator.

mod candidates;
mod listed;
mod one_to_one;
mod outcomes;
mod selector;

pub use candidates::Candidates;
pub use outcomes::Wanted;
pub use selector::{Condition, Pace, Selector};
