//! Keeping each left row's best right rows, and the result rows that come of them.

mod outcome;
mod top_k;

pub use outcome::{Match, Outcome, matches, outcomes_of, rank_columns, rank_fields, returned_count};
pub use top_k::{Hit, Margin, TopK};
