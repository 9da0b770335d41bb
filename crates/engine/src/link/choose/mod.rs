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
mod field_kind;
mod filters;
mod forms;
mod full_names;
mod inputs;
mod pair_columns;
mod paired;
mod placeholders;
mod profile;
mod scripts;
mod second_columns;
mod separators;
mod short_forms;
mod sure_pairs;
mod union;
mod unused;
mod vocabulary;

pub use cell::Cell;
pub use choice::{Choice, choose_comparisons};
pub use field_kind::{FieldKind, has_month_first};
pub use inputs::Inference;
pub use union::{SAMPLED_SOURCE_ROWS, Source, SourceColumn, UnionColumn, pair_sources};
