//! How far the search of one query has got.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::listener::{Listener, Progress};

/// A pace that was measured over less time than this says little.
const MIN_MEASURED_SECONDS: f64 = 0.5;

/// Counts finished rows and scored pairs. The counts drive the progress bar, and tell whether an index or a
/// device will pay for itself.
pub struct SearchProgress {
    listener: Arc<dyn Listener>,
    /// Taken from the input's statistics until the rows have been counted. Zero means unknown.
    expected_left_rows: AtomicU64,
    finished_left_rows: AtomicU64,
    pairs_scored: AtomicU64,
    training_time: OnceLock<Duration>,
    matching_since: OnceLock<Instant>,
}

impl SearchProgress {
    pub fn new(listener: Arc<dyn Listener>) -> Self {
        Self {
            listener,
            expected_left_rows: AtomicU64::new(0),
            finished_left_rows: AtomicU64::new(0),
            pairs_scored: AtomicU64::new(0),
            training_time: OnceLock::new(),
            matching_since: OnceLock::new(),
        }
    }

    pub fn expect_left_rows(&self, rows: usize) {
        self.expected_left_rows.store(rows as u64, Relaxed);
    }

    /// Estimates the left rows still to come. Once the expected number is exceeded, it guesses as many again as
    /// have been seen.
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
        let expected = self.expected_left_rows.load(Relaxed);
        self.listener.progress(&Progress::new("matching", done, (expected >= done).then_some(expected)));
    }

    /// Estimates the time still needed at the pace so far, once there has been time to measure it.
    pub fn seconds_to_come(&self) -> Option<f64> {
        let spent = self.matching_since.get()?.elapsed().as_secs_f64();
        let finished = self.finished_left_rows.load(Relaxed).max(1);
        (spent >= MIN_MEASURED_SECONDS).then(|| spent * self.left_rows_to_come() as f64 / finished as f64)
    }

    pub fn finish_training(&self, time: Duration) {
        self.training_time.get_or_init(|| time);
    }

    pub fn training_time(&self) -> Duration {
        self.training_time.get().copied().unwrap_or_default()
    }

    pub fn count_pairs(&self, pairs: usize) {
        self.pairs_scored.fetch_add(pairs as u64, Relaxed);
    }

    /// Returns the number of pairs scored since the last call.
    pub fn take_pairs_scored(&self) -> u64 {
        self.pairs_scored.swap(0, Relaxed)
    }
}
