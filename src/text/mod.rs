//! Everything that looks at the characters of a value.

mod fold;
mod number;

pub use fold::fold_into;
pub use number::canonical_number;
