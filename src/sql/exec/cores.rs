//! Chooses the thread pool on which a plan's parallel work runs.
//!
//! A pool finishes one piece of work before it turns to the next, so a short search would wait for a long one. Only one
//! plan at a time therefore uses rayon's global pool. Any other gets its own, and the system shares out the cores.

use std::sync::{Arc, Weak};

use datafusion::error::{DataFusionError, Result};
use linkage_engine::runtime::Cancel;
use linkage_io::blocking::spawn_blocking;
use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::stack::on_large_stack;

/// The plan that has work on the global pool. Each piece of that work holds a strong reference.
static GLOBAL_POOL_USER: Mutex<Weak<Cores>> = Mutex::new(Weak::new());

#[derive(Clone, Default)]
pub struct Cores {
    /// It is locked for each piece of work. Otherwise a thread that waits in one piece's parallel loop would pick
    /// up another piece, and hold up the first until that is done.
    own_pool: Arc<Mutex<Option<ThreadPool>>>,
}

impl Cores {
    /// Runs work that blocks, and may use rayon. Its thread's [`Cancel`] is set when the future is dropped.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let (cores, cancel) = (self.clone(), Cancel::default());
        let _guard = cancel.on_drop();
        let work = move || cancel.during(work);
        spawn_blocking(move || {
            if let Some(_turn) = cores.take_global_pool() {
                return work();
            }
            let mut own_pool = cores.own_pool.lock();
            let pool = own_pool.take().map_or_else(|| ThreadPoolBuilder::new().build(), Ok);
            let pool = own_pool.insert(pool.map_err(|error| DataFusionError::External(Box::new(error)))?);
            // The work leaves the statement's threads here, and may evaluate a long `only_if`.
            pool.install(|| on_large_stack(work))
        })
        .await
    }

    fn take_global_pool(&self) -> Option<Arc<Self>> {
        let mut user = GLOBAL_POOL_USER.lock();
        let turn = user.upgrade().unwrap_or_else(|| Arc::new(self.clone()));
        *user = Arc::downgrade(&turn);
        Arc::ptr_eq(&turn.own_pool, &self.own_pool).then_some(turn)
    }
}
