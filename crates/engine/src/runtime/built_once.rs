//! Structures that are built on demand, with the help of the thread pool, and then shared.

use std::any::Any;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use crate::error::Result;

/// Lets threads take turns at building something, so that the later ones find it ready. It guards no data.
#[derive(Default)]
pub struct BuildTurn(Mutex<()>);

impl BuildTurn {
    /// A thread of a pool never waits, because the thread that has the turn may be waiting for it. It goes on without
    /// the turn, and so at worst does the same work again.
    pub fn take(&self) -> Option<MutexGuard<'_, ()>> {
        if rayon::current_thread_index().is_some() { self.0.try_lock() } else { Some(self.0.lock()) }
    }
}

/// Entries of any type. Any thread may ask for them.
#[derive(Default)]
pub struct BuiltOnce {
    entries: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
    turn: BuildTurn,
}

impl BuiltOnce {
    /// A failure is not kept, because a later query may find the memory that this one lacked.
    pub fn get_or_build<T: Any + Send + Sync>(
        &self,
        is_wanted: impl Fn(&T) -> bool,
        build: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let find = |entries: &[Arc<dyn Any + Send + Sync>]| {
            entries.iter().filter_map(|entry| Arc::clone(entry).downcast::<T>().ok()).find(|entry| is_wanted(entry))
        };
        let _turn = self.turn.take();
        if let Some(entry) = find(&self.entries.lock()) {
            return Ok(entry);
        }
        let (entry, mut entries) = (Arc::new(build()?), self.entries.lock());
        Ok(find(&entries).unwrap_or_else(|| {
            entries.push(entry.clone());
            entry
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_of_the_pool_can_ask_for_what_it_is_helping_to_build() {
        let cache = BuiltOnce::default();
        let from_the_pool = || rayon::join(|| cache.get_or_build(|_| true, || Ok(1)), || ()).0;
        let outer = cache.get_or_build(|_| true, || from_the_pool().map(|inner| *inner + 1));
        assert_eq!(*outer.unwrap(), 1, "the entry that was ready first stays");
    }
}
