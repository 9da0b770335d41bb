//! The measures that decide a comparison's levels, one in each file.
//!
//! [`Measure`](contract::Measure) is what each implements, and [`TestKind`] ties them to the names in model files.
//! [`LevelTests`] applies the tests of one comparison to pairs of values.

mod aliases;
mod all_but_last;
mod axis;
mod bloom;
mod character_index;
mod close_texts;
mod contract;
mod cosine;
mod date_typo;
mod days;
mod difference;
mod edits;
mod email_user;
mod jaro_winkler;
mod kilometres;
mod level_tests;
mod lists;
mod name;
mod ngram;
mod overlap;
mod partial_date;
mod postings;
mod prefix;
mod prepared;
mod proper_name;
mod signature_table;
mod similarity_index;
mod test_kind;
mod token_set;
mod token_vectors;
mod words;

pub use aliases::Aliases;
pub use axis::Axis;
pub use close_texts::CloseTexts;
pub use contract::{MAX_CHARACTERS, Value};
pub use cosine::{Cosines, Nearest, Wanted};
pub use level_tests::{LevelTests, PairTests};
pub use lists::{ELEMENT_SEPARATOR, Lists, MAX_ELEMENTS, elements};
pub use overlap::SEPARATOR;
pub use prepared::{MeasureCache, OwnedValues, ValueList};
pub use similarity_index::LevelIndex;
pub use test_kind::{Test, TestKind, level_tests};
pub use token_vectors::Tokens;
