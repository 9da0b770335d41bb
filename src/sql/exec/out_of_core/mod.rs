//! Searches a build side that does not fit in memory, one segment of its rows at a time.
//!
//! First the global statistics of the whole right side are computed, so that a pair scores the same in any
//! segment. Then each segment is searched, and the rows that are among some left row's best go on a
//! shortlist. The shortlisted rows make a small build table, on which the ordinary search gives the same
//! result as it would on the whole right side.

mod build_side;
mod search;
mod segment;
mod shortlist;

pub use self::build_side::SpilledBuildSide;
