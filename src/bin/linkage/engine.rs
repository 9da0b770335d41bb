//! The session and the async runtime that every command starts from.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use datafusion::execution::memory_pool::GreedyMemoryPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_linkage::internal::build_runtime;
use futures::FutureExt;
use tokio::runtime::Runtime;

use crate::failure::Failure;

/// Without our functions yet.
pub fn plain_context(config: SessionConfig, memory_limit: Option<usize>) -> Result<SessionContext, Failure> {
    let mut environment = RuntimeEnvBuilder::new().with_max_temp_directory_size(u64::MAX);
    if let Some(bytes) = memory_limit {
        environment = environment.with_memory_pool(Arc::new(GreedyMemoryPool::new(bytes)));
    }
    Ok(SessionContext::new_with_config_rt(config.with_information_schema(true), environment.build_arc()?))
}

pub struct Engine(Option<Runtime>);

impl Engine {
    pub fn new() -> Result<Self, Failure> {
        Ok(Self(Some(build_runtime()?)))
    }

    /// Runs the work to its end, unless Ctrl-C comes first.
    pub fn run<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        self.0.as_ref().expect("the runtime is taken only on drop").block_on(async {
            tokio::select! {
                // First, so that the handler is in place before the work starts.
                biased;
                Ok(()) = tokio::signal::ctrl_c() => Err(Failure::Interrupted),
                result = AssertUnwindSafe(work).catch_unwind() => result.map_err(Failure::of_panic)?,
            }
        })
    }

    /// As [`Self::run`], for work after which the program ends. A request to terminate then cleans up too.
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

impl Drop for Engine {
    /// A cancelled search may be waiting for a driver to compile. The program need not.
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_timeout(Duration::from_millis(500));
        }
    }
}
