//! The async runtime on which commands run, and the signals that interrupt them.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use tokio::runtime::Runtime;
use tokio::sync::watch;

use crate::program::failure::{Failure, INTERRUPTED_STATUS};
use crate::statement::{build_runtime, retire, wait_for_retired};

/// Threads are waited for only briefly, because a cancelled search may still be waiting for a driver to compile.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(800);

pub struct InterruptibleRuntime {
    runtime: Option<Runtime>,
    /// Whether a signal has asked the program to end. Work that is under way holds a receiver.
    is_terminated: watch::Sender<bool>,
}

impl InterruptibleRuntime {
    pub fn new() -> Result<Self, Failure> {
        let (runtime, is_terminated) = (build_runtime()?, watch::Sender::new(false));
        let (signal, sender) = (runtime.block_on(async { termination() })?, is_terminated.clone());
        runtime.spawn(async move {
            signal.await;
            // Without work there is nothing to clean up, and the shell may be waiting for a line.
            if sender.send(true).is_err() {
                std::process::exit(INTERRUPTED_STATUS.into());
            }
        });
        Ok(Self { runtime: Some(runtime), is_terminated })
    }

    /// Runs the work to its end, unless a signal comes first. The work is then dropped, so that it cleans up.
    pub fn run<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let mut is_terminated = self.is_terminated.subscribe();
        self.runtime.as_ref().expect("the runtime is taken only on drop").block_on(async {
            tokio::select! {
                // The signal is polled first, so that its handler is in place before the work starts.
                biased;
                Ok(()) = tokio::signal::ctrl_c() => Err(Failure::Interrupted),
                _ = is_terminated.wait_for(|&is_terminated| is_terminated) => Err(Failure::Interrupted),
                result = AssertUnwindSafe(work).catch_unwind() => result.map_err(Failure::from_panic)?,
            }
        })
    }

    /// Whether a signal other than Ctrl-C has interrupted the work, so that the program must end.
    pub fn is_terminated(&self) -> bool {
        *self.is_terminated.borrow()
    }
}

/// Starts to listen for SIGTERM, and for the SIGHUP of a terminal that is closed.
#[cfg(unix)]
fn termination() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hang_up = ends_on(SignalKind::hangup()).then(|| signal(SignalKind::hangup())).transpose()?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            Some(()) = async { hang_up.as_mut()?.recv().await } => {}
        }
    })
}

#[cfg(not(unix))]
fn termination() -> std::io::Result<impl Future<Output = ()>> {
    Ok(std::future::pending())
}

/// Whether the signal is known not to be ignored. `nohup` ignores SIGHUP, which a handler would undo.
#[cfg(unix)]
fn ends_on(signal: tokio::signal::unix::SignalKind) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|ignored| ignored >> (signal.as_raw_value() - 1) & 1 == 0)
}

impl Drop for InterruptibleRuntime {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            retire(runtime);
            wait_for_retired(SHUTDOWN_TIMEOUT);
        }
    }
}
