//! Everything that looks at the characters of a value.

pub mod any_date;
mod ascii;
pub mod cjk;
pub mod clock;
mod consonants;
pub mod date;
mod derivation;
mod digits;
mod edit_table;
mod edits;
mod fold;
mod grams;
mod hash;
mod identifier;
mod jaro;
pub mod names;
mod number;
mod phonetic;
mod positions;
mod script;
mod words;

pub use ascii::transliterate_into;
pub use consonants::consonants;
pub use derivation::{Derivation, digits};
pub use digits::western_digits;
pub use edit_table::{Edits, full_distance, stoppable_distance};
pub use edits::{edit_distance, edit_distance_by, for_each_deletion};
pub use fold::fold_into;
pub use grams::{Gram, MAX_N, Normalization, Padding, Tokenizer};
pub use hash::stable_hash;
pub use identifier::{canonical_identifier, is_email, national_number};
pub use jaro::{MAX_PREFIX, jaro, jaro_winkler, min_shared_for_jaro_winkler};
pub use number::{canonical_amount, canonical_number, finite_number};
pub use phonetic::{cologne, soundex};
pub use script::Script;
pub use words::{numbers, replace_words, words};
