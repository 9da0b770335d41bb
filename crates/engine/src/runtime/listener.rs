//! How a running query speaks to the program around it.

use super::message::{Code, Level, Message};

/// Receives warnings, notices and progress from running queries. A session gets one through `set_listener`.
///
/// The methods are called from worker threads, and should return quickly.
pub trait Listener: Send + Sync {
    /// Any message, with its code. By default its text goes to one of the next two methods.
    fn message(&self, message: &Message) {
        match message.code.level() {
            Level::Error | Level::Warning => self.warning(&message.text),
            Level::Notice => self.notice(&message.text),
            Level::Info => {}
        }
    }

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

    #[doc(hidden)]
    fn tell(&self, code: Code, text: &str) {
        self.message(&Message::new(code, text));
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
