//! The work of one output partition: left rows go in, and result batches come out.
//!
//! The `reader` chooses and reads the left rows, the `driver` searches them, and `output` sends the result.
//! `completion` reports the warnings when the last partition is done. `running` puts these together.

mod completion;
mod driver;
mod output;
mod reader;
mod running;
mod scope;

pub use self::running::RunningPlan;
pub use self::scope::ProbeScope;
