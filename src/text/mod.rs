//! Everything that looks at the characters of a value.

pub mod date;
mod edits;
mod fold;
mod grams;
mod number;
mod phonetic;

pub use edits::{Edits, for_each_deletion, within_edits};
pub use fold::fold_into;
pub use grams::{Gram, MAX_N, Padding, Tokenizer};
pub use number::canonical_number;
pub use phonetic::{cologne, soundex};

/// The runs of letters and digits.
pub fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// The same in every run, unlike the hash of a table.
pub fn stable_hash(text: &str) -> u64 {
    use std::hash::BuildHasher;
    foldhash::quality::FixedState::default().hash_one(text)
}
