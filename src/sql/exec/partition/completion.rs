//! Reports the warnings that rest on counts over all partitions, once the last partition has added its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::AcqRel};

use arrow::array::RecordBatch;
use linkage_engine::runtime::Subject;
use parking_lot::Mutex;

use super::scope::ProbeScope;
use crate::sql::exec::execution::Execution;
use crate::sql::exec::input::KeyChecker;

pub struct CompletionTracker {
    execution: Arc<Execution>,
    left_keys: Mutex<KeyChecker>,
    /// The number of partitions that have not read all their left rows.
    still_reading: AtomicUsize,
    /// The number of partitions that have not sent all their results.
    still_running: AtomicUsize,
}

impl CompletionTracker {
    pub fn new(execution: Arc<Execution>) -> Self {
        Self {
            left_keys: Mutex::new(KeyChecker::new(&execution)),
            still_reading: AtomicUsize::new(execution.params.partitions),
            still_running: AtomicUsize::new(execution.params.partitions),
            execution,
        }
    }

    /// All partitions check their keys here, because a key may be repeated in another partition.
    pub fn check_left_keys(&self, batch: &RecordBatch) {
        self.left_keys.lock().add(batch);
    }

    /// Records that a stream has read its last left row. After the last partition, the warnings about the left
    /// side are reported, without waiting for the search to end.
    pub fn finish_reading(&self, scope: &ProbeScope) {
        self.count_down(scope, &self.still_reading, &[Subject::Left]);
    }

    /// Records that a stream has sent its last result. After the last partition, all remaining warnings are reported.
    /// Returns whether it was the last.
    pub fn finish(&self, scope: &ProbeScope) -> bool {
        self.count_down(scope, &self.still_running, &[Subject::Left, Subject::Result])
    }

    fn count_down(&self, scope: &ProbeScope, remaining: &AtomicUsize, subjects: &[Subject]) -> bool {
        if scope.share().is_some() {
            // A share leaves its counts in the diagnostics, because only the client can add up all shares.
            self.add_key_violations();
            return false;
        }
        let is_last = remaining.fetch_sub(1, AcqRel) == 1;
        if is_last {
            self.add_key_violations();
            for &subject in subjects {
                self.execution.diagnostics.report(subject, &*self.execution.listener);
            }
        }
        is_last
    }

    fn add_key_violations(&self) {
        let violations = self.left_keys.lock().take_violations();
        violations.report(&self.execution, Subject::Left);
    }
}
