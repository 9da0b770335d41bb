//! The `linkage` program. It is a part of the library so that the Python package can install it too.

mod command_line;
mod console;
mod context;
mod devices;
#[cfg(feature = "cluster")]
mod distributed;
mod failure;
mod memory_limit;
mod output;
mod report;
mod review;
mod runner;
mod runtime;
mod sample;
mod script;
#[cfg(feature = "server")]
mod serve;
mod shell;
mod table_layout;

pub use self::command_line::run_program;
pub use self::memory_limit::restart_with_frugal_allocator;
