//! Planning is synchronous, and looking up an input is not.

use std::cell::RefCell;
use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

use crate::error::{Error, Result};
use crate::run::Cancel;

const CANCEL_CHECK_TIME: Duration = Duration::from_millis(50);

thread_local! {
    /// DataFusion's planner has no way to hand it down.
    static CANCEL: RefCell<Cancel> = RefCell::default();
}

/// Lets `cancel` end the waits of `plan`.
pub fn cancellable<T>(cancel: Cancel, plan: impl FnOnce() -> T) -> T {
    CANCEL.set(cancel);
    let planned = plan();
    CANCEL.take();
    planned
}

/// The caller may be on its runtime's only thread. So the future gets a thread of its own, and a
/// runtime that outlives it, as connections to a store do.
pub fn wait_for<T: Send>(future: impl Future<Output = T> + Send) -> Result<T> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build());
    let runtime = RUNTIME.as_ref().map_err(|error| Error::Other(error.to_string().into()))?;
    let cancel = CANCEL.with_borrow(Cancel::clone);
    let unless_cancelled = async {
        tokio::pin!(future);
        loop {
            match tokio::time::timeout(CANCEL_CHECK_TIME, &mut future).await {
                Ok(found) => return Ok(found),
                Err(_) => cancel.check()?,
            }
        }
    };
    std::thread::scope(|scope| scope.spawn(|| runtime.block_on(unless_cancelled)).join())
        .map_err(|_| Error::Other("looking up an input failed".into()))?
}
