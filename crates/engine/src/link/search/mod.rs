//! Finds each left row's best right rows: through indexes where they prove that no other row can
//! matter, and by a scan where they cannot. `ARCHITECTURE.md` works the proof through on three columns.

mod batch;
mod costs;
mod index_selection;
mod job;
mod model_search;
mod next_step;
mod probe;
mod scan;
mod searcher;
mod segments;
mod stages;
mod upper_bound;

pub use job::SelfJoin;
pub use model_search::{LeftSide, ModelSearch};
#[cfg(test)]
pub use searcher::Searcher;
pub use segments::{PREPARED_VALUE_BYTES, segment_row_bytes};
