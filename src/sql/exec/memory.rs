//! How execution divides a memory limit, and how the engine draws on DataFusion's memory pool.

use std::sync::Arc;

use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::{self, MemoryLimit, MemoryReservation};
use linkage_engine::runtime::MemoryPool;
use linkage_io::error::to_engine;
use parking_lot::Mutex;

/// Under a memory limit, the limit divided by this is kept for the left rows that are being searched.
pub const PROBE_MEMORY_DIVISOR: usize = 4;

pub fn is_out_of_memory(error: &DataFusionError) -> bool {
    matches!(error.find_root(), DataFusionError::ResourcesExhausted(_))
}

/// Returns how many bytes of the pool's limit are not reserved at this moment, if it has one.
pub fn free_bytes(pool: &dyn memory_pool::MemoryPool) -> Option<usize> {
    let MemoryLimit::Finite(limit) = pool.memory_limit() else { return None };
    Some(limit.saturating_sub(pool.reserved()))
}

/// Lets the engine's structures reserve their memory in DataFusion's pool.
pub struct EnginePool {
    /// It always covers both the bytes in use and those that were set aside.
    reservation: MemoryReservation,
    usage: Mutex<Usage>,
    pool: Arc<dyn memory_pool::MemoryPool>,
}

#[derive(Default)]
struct Usage {
    used: usize,
    /// The reservation never shrinks below this.
    set_aside: usize,
}

impl EnginePool {
    /// The reservation must be one in this pool.
    pub fn new(reservation: MemoryReservation, pool: &Arc<dyn memory_pool::MemoryPool>) -> Self {
        Self { reservation, usage: Mutex::default(), pool: Arc::clone(pool) }
    }

    /// Reserves this many more bytes now, so that the engine can take them later without failing.
    pub fn set_aside(&self, bytes: usize) -> Result<()> {
        let mut usage = self.usage.lock();
        let set_aside = usage.set_aside.max(usage.used + bytes);
        self.reservation.try_resize(set_aside)?;
        usage.set_aside = set_aside;
        Ok(())
    }
}

impl MemoryPool for EnginePool {
    fn try_grow(&self, bytes: usize) -> linkage_engine::error::Result<()> {
        let mut usage = self.usage.lock();
        self.reservation.try_resize(usage.set_aside.max(usage.used + bytes)).map_err(to_engine)?;
        usage.used += bytes;
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.reservation.size()
    }

    fn free(&self) -> Option<usize> {
        let usage = self.usage.lock();
        Some(free_bytes(&*self.pool)? + usage.set_aside.saturating_sub(usage.used))
    }

    fn shrink(&self, bytes: usize) {
        let mut usage = self.usage.lock();
        usage.used -= bytes;
        self.reservation.resize(usage.set_aside.max(usage.used));
    }
}
