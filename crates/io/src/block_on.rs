//! Runs futures from synchronous code. DataFusion plans synchronously, but looking up a table or
//! opening a file is asynchronous.

use std::sync::LazyLock;
use std::time::Duration;

use linkage_engine::runtime::Cancel;
use tokio::runtime::{Builder, Runtime};

use crate::error::{Error, Result};

const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// A cancelled statement must end within a second, with all that it cleans up.
const CLEAN_UP_TIMEOUT: Duration = Duration::from_millis(700);
/// Its workers only move bytes, and a few keep up with a fast network.
const MAX_IO_WORKERS: usize = 4;

/// The runtime for what waits on the network. It is never dropped, because connections outlive a statement.
pub fn io_runtime() -> Result<&'static Runtime> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Builder::new_multi_thread().enable_all().worker_threads(cores.min(MAX_IO_WORKERS)).build()
    });
    RUNTIME.as_ref().map_err(|error| Error::Other(error.to_string().into()))
}

/// Blocks until the future is ready or this thread's work is cancelled.
///
/// The caller may be on its runtime's only thread, so the future runs on another thread and runtime.
pub fn block_on<T: Send>(future: impl Future<Output = T> + Send) -> Result<T> {
    let (runtime, cancel) = (io_runtime()?, Cancel::current());
    let unless_cancelled = async {
        tokio::pin!(future);
        loop {
            match tokio::time::timeout(CANCEL_CHECK_INTERVAL, &mut future).await {
                Ok(found) => return Ok(found),
                Err(_) => cancel.check()?,
            }
        }
    };
    std::thread::scope(|scope| scope.spawn(|| runtime.block_on(unless_cancelled)).join())
        .map_err(|_| Error::Other("looking up an input failed".into()))?
}

/// Waits briefly for a request that undoes something, even after a cancel. A task of its own would not do, because the
/// program may be about to end.
pub fn clean_up<T: Send>(request: impl Future<Output = T> + Send) {
    let briefly = async { tokio::time::timeout(CLEAN_UP_TIMEOUT, request).await };
    let _ = Cancel::default().during(|| block_on(briefly));
}
