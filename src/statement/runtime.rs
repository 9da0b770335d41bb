//! The async runtime on which statements are planned, and their results awaited.

use tokio::runtime::{Builder, Runtime};

use crate::blocking::STACK_BYTES;

/// Starts a runtime whose threads have stacks of `STACK_BYTES`.
pub fn build_runtime() -> std::io::Result<Runtime> {
    Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build()
}
