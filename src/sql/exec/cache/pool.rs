//! Ties a cache to a session's memory pool, so that any query that lacks memory takes it from the cache.

use std::fmt;
use std::sync::{Arc, Weak};

use datafusion::error::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::execution::{SessionStateBuilder, TaskContext};
use datafusion::prelude::SessionContext;

use super::entries::BuildCache;

#[derive(Debug)]
struct EvictingPool {
    inner: Arc<dyn MemoryPool>,
    /// The session owns the cache. A strong reference would make a circle, through the entries' reservations.
    cache: Weak<BuildCache>,
}

/// Gives the session this cache, or a new one, unless its memory pool has one. Setting a memory limit replaces the pool.
pub fn install_cache(context: &SessionContext, cache: Option<Arc<BuildCache>>) {
    let state = context.state_ref();
    let mut state = state.write();
    if let Some(shared) = cache_in(&state.runtime_env().memory_pool) {
        state.config_mut().set_extension(shared);
        return;
    }
    let (cache, mut runtime) = (cache.unwrap_or_default(), RuntimeEnv::clone(state.runtime_env()));
    runtime.memory_pool = Arc::new(EvictingPool { inner: runtime.memory_pool, cache: Arc::downgrade(&cache) });
    let builder = SessionStateBuilder::new_from_existing(state.clone()).with_session_id(state.session_id().to_owned());
    *state = builder.with_runtime_env(Arc::new(runtime)).build();
    state.config_mut().set_extension(cache);
}

fn cache_in(pool: &Arc<dyn MemoryPool>) -> Option<Arc<BuildCache>> {
    pool.downcast_ref::<EvictingPool>()?.cache.upgrade()
}

pub fn cache_of(context: &TaskContext) -> Option<Arc<BuildCache>> {
    cache_in(context.memory_pool())
}

impl fmt::Display for EvictingPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.inner, f)
    }
}

impl MemoryPool for EvictingPool {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.inner.register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.inner.unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        self.inner.grow(reservation, additional);
    }

    fn shrink(&self, reservation: &MemoryReservation, shrink: usize) {
        self.inner.shrink(reservation, shrink);
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> Result<()> {
        loop {
            let result = self.inner.try_grow(reservation, additional);
            if result.is_ok() || !self.cache.upgrade().is_some_and(|cache| cache.drop_oldest()) {
                return result;
            }
        }
    }

    fn reserved(&self) -> usize {
        self.inner.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        self.inner.memory_limit()
    }
}
