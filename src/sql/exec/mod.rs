//! The execution plan that all operators share.
//!
//! It works like a hash join. The right input is the build side: it is read and indexed once, for all
//! partitions. The left input is the probe side: each partition streams its rows past that index. A build
//! side that does not fit in memory is spilled to disk, and searched out of core.

mod build_side;
mod build_table;
mod cache;
mod candidate_batch;
mod cores;
mod execution;
mod guard;
mod input;
mod input_plan;
mod kept_left;
mod match_exec;
mod memory;
mod model_batch;
mod once_listener;
mod out_of_core;
mod params;
mod partition;
mod probe_batch;
mod right_source;
mod share;
mod summary;

pub use self::cache::{BuildCache, install_cache};
pub use self::guard::add_guards;
pub use self::input_plan::is_row_wise;
#[cfg(feature = "cluster")]
pub use self::input_plan::{only_scans, without_work_stealing};
pub use self::match_exec::MatchExec;
pub use self::right_source::RightSource;
#[cfg(feature = "cluster")]
pub use self::share::{Share, Step};
#[cfg(feature = "cluster")]
pub use self::summary::Summary;
