//! Accounting for memory. Each large structure owns a [`Reservation`], which gives the bytes back when the
//! structure is dropped.

use std::sync::Arc;

use crate::error::Result;

/// The host's account of memory, which may have a limit.
pub trait MemoryPool: Send + Sync {
    /// Fails with [`Error::Memory`](crate::error::Error::Memory) if the bytes would exceed the limit.
    fn try_grow(&self, bytes: usize) -> Result<()>;

    fn shrink(&self, bytes: usize);
}

/// A shared handle to a pool. The default has no pool, and grants everything.
#[derive(Clone, Default)]
pub struct Memory(Option<Arc<dyn MemoryPool>>);

impl Memory {
    pub fn new(pool: Arc<dyn MemoryPool>) -> Self {
        Self(Some(pool))
    }

    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        let mut reservation = Reservation { memory: self.clone(), bytes: 0 };
        reservation.grow(bytes)?;
        Ok(reservation)
    }
}

#[must_use = "the bytes go back to the pool when the reservation is dropped"]
pub struct Reservation {
    memory: Memory,
    bytes: usize,
}

impl Reservation {
    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        if let Some(pool) = &self.memory.0 {
            pool.try_grow(bytes)?;
        }
        self.bytes += bytes;
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(pool) = &self.memory.0 {
            pool.shrink(self.bytes);
        }
    }
}
