//! A listener that forwards each message only once. The build side may be built many times, and each build
//! repeats the same warnings and notices.

use std::collections::HashSet;
use std::sync::Arc;

use linkage_engine::runtime::{Level, Listener, Message, Progress};
use parking_lot::Mutex;

#[derive(Clone)]
pub struct OnceListener {
    inner: Arc<dyn Listener>,
    forwarded: Arc<Mutex<HashSet<String>>>,
    warnings: Arc<Mutex<Vec<Message>>>,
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
    pub fn warnings(&self) -> Vec<Message> {
        self.warnings.lock().clone()
    }
}

impl Listener for OnceListener {
    fn message(&self, message: &Message) {
        if self.forwarded.lock().insert(message.text.clone()) {
            self.warnings.lock().extend((message.code.level() == Level::Warning).then(|| message.clone()));
            self.inner.message(message);
        }
    }

    fn progress(&self, progress: &Progress) {
        if self.reports_progress {
            self.inner.progress(progress);
        }
    }
}
