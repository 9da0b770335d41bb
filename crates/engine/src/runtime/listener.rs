//! How a running query speaks to the program around it.

/// Receives warnings, notices and progress from running queries. A session gets one through `set_listener`.
///
/// The methods are called from worker threads, and should return quickly.
pub trait Listener: Send + Sync {
    /// Something the user should know about the result or the run. By default it is logged.
    fn warning(&self, message: &str) {
        log::warn!("{message}");
    }

    /// Something that was decided for the user, such as the comparisons of a model. By default it is logged.
    fn notice(&self, message: &str) {
        log::info!("{message}");
    }

    /// An operator has got further. By default nothing happens.
    fn progress(&self, progress: &Progress) {
        let _ = progress;
    }
}

/// How far an operator has got.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// What it is doing, in a word, such as `"reading"` or `"matching"`.
    pub step: &'static str,
    /// The rows that this step has finished.
    pub done: u64,
    /// The rows that this step expects, where the input's statistics tell. It may be an estimate.
    pub total: Option<u64>,
}

impl Progress {
    #[doc(hidden)]
    pub fn new(step: &'static str, done: u64, total: Option<u64>) -> Self {
        Self { step, done, total }
    }
}

/// The listener of a session that has set none.
pub struct LogListener;

impl Listener for LogListener {}
