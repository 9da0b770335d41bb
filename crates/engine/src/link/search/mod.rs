//! Finds each left row's best right rows: through indexes where they prove that no other row can
//! matter, and by a scan where they cannot. `ARCHITECTURE.md` works the proof through on three columns.

mod batch;
mod costs;
mod index_selection;
mod job;
mod next_step;
mod probe;
mod scan;
mod searcher;
mod stages;
mod upper_bound;

pub use job::SelfJoin;
pub use searcher::Searcher;
