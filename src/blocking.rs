//! Runs work that blocks, such as a search, without stalling DataFusion's async workers.

use datafusion::common::runtime::SpawnedTask;
use datafusion::error::DataFusionError;

/// The stack size of every thread that plans or runs a statement. It is large because DataFusion recurses
/// through long expressions. Only the part of a stack that is used takes memory.
pub const STACK_BYTES: usize = 256 << 20;

pub async fn spawn_blocking<T: Send + 'static, E: From<DataFusionError> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, E> {
    SpawnedTask::spawn_blocking(work).await.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))?
}
