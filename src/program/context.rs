//! The DataFusion session that every command starts from.

use std::sync::Arc;

use datafusion::execution::memory_pool::GreedyMemoryPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};

use crate::program::failure::Failure;

/// Creates a session with the memory limit. The linkage functions are not yet registered in it.
pub fn base_context(config: SessionConfig, memory_limit: Option<usize>) -> Result<SessionContext, Failure> {
    let mut environment = RuntimeEnvBuilder::new().with_max_temp_directory_size(u64::MAX);
    if let Some(bytes) = memory_limit {
        environment = environment.with_memory_pool(Arc::new(GreedyMemoryPool::new(bytes)));
    }
    Ok(SessionContext::new_with_config_rt(config.with_information_schema(true), environment.build_arc()?))
}
