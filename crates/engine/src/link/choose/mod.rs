//! Choosing what to compare, when the user names no comparisons.
//!
//! Rows that share many rare words are found first, whatever columns those stand in. These *sure pairs* show which
//! columns hold the same thing, how their codes correspond, and which values are placeholders. Each pair of columns
//! then gets the comparison that suits its values.

mod best_call;
mod candidate;
mod cell;
mod choice;
mod codings;
mod evidence;
mod full_names;
mod pair_columns;
mod placeholders;
mod profile;
mod sure_pairs;
mod vocabulary;

pub use cell::Cell;
pub use choice::{Choice, Inference, choose_comparisons};
