//! Everything that looks at the characters of a value.

pub mod date;
mod edits;
mod fold;
mod grams;
mod hash;
mod number;
mod phonetic;
mod words;

pub use edits::{Edits, edit_distance, for_each_deletion};
pub use fold::fold_into;
pub use grams::{Gram, MAX_N, Padding, Tokenizer};
pub use hash::stable_hash;
pub use number::{canonical_number, finite_number};
pub use phonetic::{cologne, soundex};
pub use words::{numbers, words};
