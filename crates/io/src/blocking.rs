//! Runs work that blocks, such as a search, without stalling DataFusion's async workers.

use datafusion::common::runtime::SpawnedTask;
use datafusion::error::DataFusionError;

pub async fn spawn_blocking<T: Send + 'static, E: From<DataFusionError> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, E> {
    SpawnedTask::spawn_blocking(work).await.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))?
}
