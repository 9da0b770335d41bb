//! Runs one SQL statement for the program, the report and the Python package.
//!
//! Beyond what DataFusion does, planning can be cancelled, `COPY` is all or nothing, and errors name the
//! files that they concern. The server shares only the planning: it writes nothing, and it words its own errors.

mod error_context;
mod execution;
mod planning;
mod runtime;
mod staged_copy;

#[cfg(feature = "report")]
pub use self::execution::PlannedStatement;
pub use self::execution::{collect_statement, stream_statement};
pub use self::planning::plan_statement;
pub use self::runtime::{STACK_BYTES, build_runtime};
