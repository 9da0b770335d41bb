//! Accounting for memory. Each large structure owns a [`Reservation`], which gives the bytes back when the
//! structure is dropped.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error::{Error, Result};

/// The host's account of memory, which may have a limit.
pub trait MemoryPool: Send + Sync {
    /// Fails with [`Error::Memory`] if the bytes would exceed the limit.
    fn try_grow(&self, bytes: usize) -> Result<()>;

    fn shrink(&self, bytes: usize);

    /// The bytes that are reserved now, if the pool counts them.
    fn reserved(&self) -> usize {
        0
    }

    /// The bytes that could still be reserved, if the pool has a limit.
    fn free(&self) -> Option<usize> {
        None
    }
}

/// A shared handle to a pool. The default has no pool, and grants everything.
#[derive(Clone, Default)]
pub struct Memory(Option<Arc<dyn MemoryPool>>);

impl Memory {
    pub fn new(pool: Arc<dyn MemoryPool>) -> Self {
        Self(Some(pool))
    }

    /// A handle to the same pool that grants no more than this in all.
    pub(crate) fn at_most(&self, bytes: usize) -> Self {
        Self::new(Arc::new(Allowance { memory: self.clone(), free_bytes: bytes.into() }))
    }

    pub fn reserved(&self) -> usize {
        self.0.as_ref().map_or(0, |pool| pool.reserved())
    }

    pub fn free(&self) -> Option<usize> {
        self.0.as_ref()?.free()
    }

    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        let mut reservation = Reservation { memory: self.clone(), bytes: 0 };
        reservation.grow(bytes)?;
        Ok(reservation)
    }
}

struct Allowance {
    memory: Memory,
    free_bytes: AtomicUsize,
}

impl MemoryPool for Allowance {
    fn try_grow(&self, bytes: usize) -> Result<()> {
        let taken = self.free_bytes.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes));
        taken.map_err(|free| {
            Error::Memory(format!("{bytes} more bytes of memory are wanted, and only {free} are free"))
        })?;
        let granted = self.memory.0.as_ref().map_or(Ok(()), |pool| pool.try_grow(bytes));
        granted.inspect_err(|_| _ = self.free_bytes.fetch_add(bytes, Relaxed))
    }

    fn shrink(&self, bytes: usize) {
        self.free_bytes.fetch_add(bytes, Relaxed);
        self.memory.0.iter().for_each(|pool| pool.shrink(bytes));
    }

    fn free(&self) -> Option<usize> {
        Some(self.free_bytes.load(Relaxed))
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
