//! A listener that forwards each message only once. The build side may be built many times, and each build
//! repeats the same warnings and notices.

use std::collections::HashSet;
use std::sync::Arc;

use linkage_engine::runtime::{Listener, Progress};
use parking_lot::Mutex;

#[derive(Clone)]
pub struct OnceListener {
    inner: Arc<dyn Listener>,
    forwarded: Arc<Mutex<HashSet<String>>>,
    warnings: Arc<Mutex<Vec<String>>>,
    reports_progress: bool,
}

impl OnceListener {
    pub fn new(inner: Arc<dyn Listener>) -> Self {
        Self { inner, forwarded: Arc::default(), warnings: Arc::default(), reports_progress: true }
    }

    /// Returns a listener that drops progress reports. It shares this one's record of forwarded messages.
    pub fn without_progress(&self) -> Self {
        Self { reports_progress: false, ..self.clone() }
    }

    /// The warnings so far, in their order.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().clone()
    }
}

impl Listener for OnceListener {
    fn warning(&self, message: &str) {
        if self.forwarded.lock().insert(message.to_owned()) {
            self.warnings.lock().push(message.to_owned());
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
