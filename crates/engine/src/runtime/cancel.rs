//! Stopping work whose result nobody waits for any more.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::{Error, Result};

thread_local! {
    static OF_THREAD: RefCell<Option<Cancel>> = const { RefCell::new(None) };
}

/// A flag that long loops check, so that they stop soon after it is set.
#[derive(Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn check(&self) -> Result<()> {
        if self.0.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Yields the items until the flag is set. What was made of them is whole only if a later [`Self::check`] passes.
    pub fn until_set<T>(&self, items: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        items.into_iter().take_while(|_| !self.0.load(Relaxed))
    }

    /// Returns a guard that sets the flag when it is dropped.
    pub fn on_drop(&self) -> CancelOnDrop {
        CancelOnDrop(self.clone())
    }
}

/// A thread can hold the flag of its work, for code that nobody can pass it to: DataFusion's planners and scalar
/// functions, and what fills a cache on first use. A parallel loop must take it before it starts.
impl Cancel {
    pub fn of_thread() -> Option<Self> {
        OF_THREAD.with_borrow(Clone::clone)
    }

    /// This thread's flag, or else one that nobody sets.
    pub fn current() -> Self {
        Self::of_thread().unwrap_or_default()
    }

    /// Gives the flag to this thread for the rest of its life.
    pub fn give_to_thread(&self) {
        OF_THREAD.set(Some(self.clone()));
    }

    /// Gives the flag to this thread while it does the work.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        /// A thread of a pool goes on after a panic, and must not keep the flag then.
        struct Restore(Option<Cancel>);
        impl Drop for Restore {
            fn drop(&mut self) {
                OF_THREAD.set(self.0.take());
            }
        }
        let _restore = Restore(OF_THREAD.replace(Some(self.clone())));
        work()
    }
}

pub struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.0.store(true, Relaxed);
    }
}
