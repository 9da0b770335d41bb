//! Reads the partitions of an input concurrently.

use std::sync::Arc;

use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};

/// Runs each future as a task, and returns their results in order.
///
/// When one fails, the others are stopped and awaited. Their memory is then free again by the time the
/// caller sees the error, so that it can try another way.
pub async fn spawn_all<T: Send + 'static>(
    jobs: impl Iterator<Item = impl Future<Output = Result<T>> + Send + 'static>,
) -> Result<Vec<T>> {
    let failed = Arc::new(tokio::sync::watch::Sender::new(false));
    let spawn = |job| {
        let (failed, mut other) = (Arc::clone(&failed), failed.subscribe());
        SpawnedTask::spawn(async move {
            tokio::select! {
                result = job => Some(Result::inspect_err(result, |_: &DataFusionError| _ = failed.send_replace(true))),
                _ = other.changed() => None,
            }
        })
    };
    let tasks: Vec<_> = jobs.map(spawn).collect();
    let joined = futures::future::join_all(tasks).await.into_iter();
    joined
        .filter_map(|task| task.unwrap_or_else(|error| Some(Err(DataFusionError::ExecutionJoin(Box::new(error))))))
        .collect()
}
