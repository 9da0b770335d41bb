//! The async runtime on which statements run.

use tokio::runtime::{Builder, Runtime};

/// The stack size of every thread that plans or runs a statement. It is large because DataFusion recurses
/// through long expressions. Only the part of a stack that is used takes memory.
pub const STACK_BYTES: usize = 256 << 20;

/// Starts a runtime whose threads have stacks of [`STACK_BYTES`].
pub fn build_runtime() -> std::io::Result<Runtime> {
    Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build()
}
