//! Runs searches on Ballista executors.
//!
//! The client plans a query as usual. Each topmost operator that searches becomes one Ballista job, which
//! carries that operator's logical plan and has one task for each share of the left rows. An executor
//! plans the job once, and so prepares the build side once, from the same whole inputs as every other executor. If a
//! model must be learned, a job before that one does so on one executor, while the others index the right side. Where
//! left rows compete, the shares return only their candidates, and a last job resolves those on one executor.
//! Everything above the operator runs on the client.

mod cancellation;
mod client;
mod collector;
mod executor;
mod handover;
mod heartbeat;
mod job;
mod logical_codec;
mod physical_codec;
mod planner;
mod portable;
mod processes;
mod scheduler;
mod shares_exec;
mod shares_table;
mod token;

pub use self::planner::use_cluster;
pub use self::processes::{ExecutorOptions, run_executor, run_scheduler};
