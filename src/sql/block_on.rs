//! Runs futures from synchronous code. DataFusion plans synchronously, but looking up a table or
//! opening a file is asynchronous.

use std::cell::RefCell;
use std::sync::LazyLock;
use std::time::Duration;

use linkage_engine::runtime::Cancel;
use tokio::runtime::{Builder, Runtime};

use crate::error::{Error, Result};

const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(50);

thread_local! {
    /// The flag is thread-local because DataFusion's planner has no way to pass it down to us.
    static CANCEL: RefCell<Cancel> = RefCell::default();
}

/// Runs `plan`, and lets `cancel` interrupt any [`block_on`] that it calls on this thread.
pub fn cancellable<T>(cancel: Cancel, plan: impl FnOnce() -> T) -> T {
    CANCEL.set(cancel);
    let planned = plan();
    CANCEL.take();
    planned
}

/// Blocks until the future is ready or the planning is cancelled.
///
/// The caller may be on its runtime's only thread, so the future runs on another thread and runtime.
/// That runtime is never dropped, because connections to an object store outlive the future.
pub fn block_on<T: Send>(future: impl Future<Output = T> + Send) -> Result<T> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build());
    let runtime = RUNTIME.as_ref().map_err(|error| Error::Other(error.to_string().into()))?;
    let cancel = CANCEL.with_borrow(Cancel::clone);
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
