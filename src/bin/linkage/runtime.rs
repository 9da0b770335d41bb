//! The async runtime on which commands run, and the signals that interrupt them.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use datafusion_linkage::internal::build_runtime;
use futures::FutureExt;
use tokio::runtime::Runtime;

use crate::failure::Failure;

pub struct InterruptibleRuntime(Option<Runtime>);

impl InterruptibleRuntime {
    pub fn new() -> Result<Self, Failure> {
        Ok(Self(Some(build_runtime()?)))
    }

    /// Runs the work to its end, unless Ctrl-C comes first.
    pub fn run<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        self.0.as_ref().expect("the runtime is taken only on drop").block_on(async {
            tokio::select! {
                // The signal is polled first, so that its handler is in place before the work starts.
                biased;
                Ok(()) = tokio::signal::ctrl_c() => Err(Failure::Interrupted),
                result = AssertUnwindSafe(work).catch_unwind() => result.map_err(Failure::from_panic)?,
            }
        })
    }

    /// Like [`Self::run`], but SIGTERM interrupts the work too, so that it cleans up. Use it only for work after
    /// which the program ends.
    pub fn run_last<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        self.run(async {
            tokio::select! {
                biased;
                () = terminated() => Err(Failure::Interrupted),
                result = work => result,
            }
        })
    }
}

async fn terminated() {
    #[cfg(unix)]
    if let Ok(mut requests) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        requests.recv().await;
        return;
    }
    std::future::pending().await
}

impl Drop for InterruptibleRuntime {
    /// Waits only briefly for the threads, because a cancelled search may still be waiting for a driver to compile.
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_timeout(Duration::from_millis(500));
        }
    }
}
