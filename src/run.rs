//! What all parts of one running operator share.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use datafusion::common::runtime::SpawnedTask;
use datafusion::error::DataFusionError;

use crate::device::Dispatcher;
use crate::device::simd::Simd;
use crate::error::{Error, Result};
use crate::findings::Findings;
use crate::listener::{Listener, Progress};

/// The setting `linkage.search`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Search {
    #[default]
    Auto,
    Exhaustive,
}

impl Search {
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Exhaustive => "exhaustive",
        }
    }
}

/// Asks the memory pool for so many more bytes, until the run ends.
pub type Reserve = Box<dyn Fn(usize) -> Result<()> + Send + Sync>;

pub struct Run {
    pub search: Search,
    pub dispatcher: Dispatcher,
    pub listener: Arc<dyn Listener>,
    pub findings: Findings,
    reserve: Reserve,
    /// Reserved, and not yet used.
    spare_bytes: AtomicUsize,
    /// From statistics, until the rows have been counted. Zero is unknown.
    expected_left_rows: AtomicU64,
    finished_left_rows: AtomicU64,
    pairs_scored: AtomicU64,
    matching_since: OnceLock<Instant>,
}

impl Run {
    pub fn new(search: Search, dispatcher: Dispatcher, listener: Arc<dyn Listener>, reserve: Reserve) -> Self {
        Self {
            search,
            dispatcher,
            listener,
            findings: Findings::default(),
            reserve,
            spare_bytes: AtomicUsize::new(0),
            expected_left_rows: AtomicU64::new(0),
            finished_left_rows: AtomicU64::new(0),
            pairs_scored: AtomicU64::new(0),
            matching_since: OnceLock::new(),
        }
    }

    /// For a search that serves this one. It runs on the CPU and shares the memory, but its pairs do not count.
    pub fn side_run(self: &Arc<Self>) -> Arc<Self> {
        let parent = Arc::clone(self);
        let reserve = move |bytes| parent.reserve(bytes);
        let dispatcher = Dispatcher::with_workers(Some(Simd::widest()), Vec::new());
        Arc::new(Self::new(Search::Auto, dispatcher, Arc::clone(&self.listener), Box::new(reserve)))
    }

    pub fn reserve(&self, bytes: usize) -> Result<()> {
        match self.spare_bytes.fetch_update(Relaxed, Relaxed, |spare| spare.checked_sub(bytes)) {
            Ok(_) => Ok(()),
            Err(_) => (self.reserve)(bytes),
        }
    }

    /// Reserves now for later calls of [`Self::reserve`].
    pub fn set_aside(&self, bytes: usize) -> Result<()> {
        (self.reserve)(bytes)?;
        self.spare_bytes.fetch_add(bytes, Relaxed);
        Ok(())
    }

    pub fn expect_left_rows(&self, rows: usize) {
        self.expected_left_rows.store(rows as u64, Relaxed);
    }

    /// The left rows still to come. Past the estimate, as many again as were seen.
    pub fn left_rows_to_come(&self) -> u64 {
        let finished = self.finished_left_rows.load(Relaxed);
        match self.expected_left_rows.load(Relaxed) {
            expected if expected > finished => expected - finished,
            _ => finished,
        }
    }

    pub fn finish_left_rows(&self, rows: usize) {
        let done = self.finished_left_rows.fetch_add(rows as u64, Relaxed) + rows as u64;
        // The clock starts after the first rows, which also paid for indexes and kernels.
        self.matching_since.get_or_init(Instant::now);
        let total = Some(self.expected_left_rows.load(Relaxed)).filter(|&total| total >= done);
        self.listener.progress(&Progress { step: "matching", done, total });
    }

    /// The time still needed at the pace so far, once there has been time to measure it.
    pub fn seconds_to_come(&self) -> Option<f64> {
        let spent = self.matching_since.get()?.elapsed().as_secs_f64();
        let finished = self.finished_left_rows.load(Relaxed).max(1);
        (spent >= 0.5).then(|| spent * self.left_rows_to_come() as f64 / finished as f64)
    }

    pub fn count_pairs(&self, pairs: usize) {
        self.pairs_scored.fetch_add(pairs as u64, Relaxed);
    }

    /// The pairs scored since the last call.
    pub fn take_pairs_scored(&self) -> u64 {
        self.pairs_scored.swap(0, Relaxed)
    }
}

/// A flag that long loops look at, so that work stops soon after its result is dropped.
#[derive(Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn check(&self) -> Result<()> {
        if self.0.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub fn on_drop(&self) -> CancelOnDrop {
        CancelOnDrop(self.clone())
    }
}

pub struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.0.store(true, Relaxed);
    }
}

/// Searches wait for devices and for the thread pool, which must not stall DataFusion's async workers.
pub async fn off_the_runtime<T: Send + 'static, E: From<DataFusionError> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, E> {
    SpawnedTask::spawn_blocking(work).await.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))?
}
