//! Starts async runtimes, and ends them without waiting.

use std::time::Duration;

use linkage_io::block_on::io_runtime;
use parking_lot::{Condvar, Mutex};
use tokio::runtime::{Builder, Runtime};

use crate::stack::STACK_BYTES;

/// The number of runtimes that were retired, and still have threads.
static ENDING: (Mutex<usize>, Condvar) = (Mutex::new(0), Condvar::new());

/// Starts the runtime on which statements are planned, and their results awaited.
pub fn build_runtime() -> std::io::Result<Runtime> {
    Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build()
}

/// Ends a runtime, and has another thread join its threads, which may still be computing.
///
/// tokio's own ways not to wait detach the threads as they end. glibc before 2.43 may then read a thread whose stack is
/// gone (its bug 19951), and the process crashes.
pub fn retire(runtime: Runtime) {
    let Ok(joiner) = io_runtime() else { return std::mem::forget(runtime) };
    *ENDING.0.lock() += 1;
    joiner.spawn_blocking(move || {
        drop(runtime);
        *ENDING.0.lock() -= 1;
        ENDING.1.notify_all();
    });
}

/// A program calls this before it ends, because the threads of a cancelled statement still clean up after it.
pub fn wait_for_retired(timeout: Duration) {
    ENDING.1.wait_while_for(&mut ENDING.0.lock(), |ending| *ending > 0, timeout);
}
