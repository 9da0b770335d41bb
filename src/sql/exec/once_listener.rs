//! A listener that forwards each message only once. The build side may be built many times, and each build
//! repeats the same warnings and notices.

use std::collections::HashSet;
use std::sync::Arc;

use linkage_engine::runtime::{Listener, Progress};
use parking_lot::Mutex;

pub struct OnceListener {
    inner: Arc<dyn Listener>,
    forwarded: Arc<Mutex<HashSet<String>>>,
    reports_progress: bool,
}

impl OnceListener {
    pub fn new(inner: Arc<dyn Listener>) -> Self {
        Self { inner, forwarded: Arc::default(), reports_progress: true }
    }

    /// Returns a listener that drops progress reports. It shares this one's record of forwarded messages.
    pub fn without_progress(&self) -> Self {
        Self { inner: Arc::clone(&self.inner), forwarded: Arc::clone(&self.forwarded), reports_progress: false }
    }
}

impl Listener for OnceListener {
    fn warning(&self, message: &str) {
        if self.forwarded.lock().insert(message.to_owned()) {
            self.inner.warning(message);
        }
    }

    fn notice(&self, message: &str) {
        if self.forwarded.lock().insert(message.to_owned()) {
            self.inner.notice(message);
        }
    }

    fn progress(&self, progress: &Progress) {
        if self.reports_progress {
            self.inner.progress(progress);
        }
    }
}
