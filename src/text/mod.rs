//! Everything that looks at the characters of a value.

mod fold;
mod grams;
mod number;

pub use fold::fold_into;
pub use grams::{Gram, MAX_N, Padding, Tokenizer};
pub use number::canonical_number;
