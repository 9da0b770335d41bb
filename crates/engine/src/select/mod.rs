//! Drives searches until the result is known: `top_k`, `only_if` and `one_to_one`, for every operator.

mod one_to_one;
mod selector;

pub use one_to_one::one_to_one;
pub use selector::{Condition, Pace, Selector};
