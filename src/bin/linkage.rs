//! The `linkage` program: record linkage and fuzzy text matching from a SQL shell.

use std::process::ExitCode;

use datafusion_linkage::internal::{restart_with_frugal_allocator, run_program};

/// Arrow allocates and frees large buffers all the time, which the system allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    run_program(std::env::args_os().collect(), restart_with_frugal_allocator).into()
}
