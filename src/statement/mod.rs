//! Runs one SQL statement for the program, the report and the Python package.
//!
//! Beyond what DataFusion does, a statement can be cancelled at any point, `COPY` is all or nothing, and errors name the
//! files that they concern. The server shares only the first: it writes nothing, and it words its own errors.

mod advice;
mod copy;
mod depth;
mod error_context;
mod execution;
mod function_list;
mod planning;
mod runtime;
mod scans;
mod strict;
mod threads;

#[cfg(feature = "report")]
pub use self::execution::PlannedStatement;
pub use self::execution::{collect_statement, stream_query, stream_statement};
pub use self::planning::plan_statement;
pub use self::runtime::{build_runtime, retire, wait_for_retired};
#[cfg(feature = "report")]
pub use self::scans::scanned_tables;
pub use self::strict::FatalWarning;
