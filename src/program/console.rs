//! Warnings and the progress bar, on standard error.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use crate::{Listener, Progress};

/// The bar appears only after this time, so that quick statements show none.
const BAR_DELAY: Duration = Duration::from_millis(500);
const WITH_TOTAL: &str = "{msg:9} {wide_bar} {human_pos}/{human_len} rows, {eta} left";
const WITHOUT_TOTAL: &str = "{msg:9} {spinner} {human_pos} rows, {elapsed}";

#[derive(Default)]
pub struct Console(Mutex<ConsoleState>);

#[derive(Default)]
struct ConsoleState {
    /// The time at which the running statement started. It is `None` if none runs, or standard error is no terminal.
    started: Option<Instant>,
    /// The statement's warnings so far. Each is shown once, though a file that is named twice gives it twice.
    warnings: Vec<String>,
    /// The bar, with the step and the total that it was made for.
    bar: Option<(&'static str, Option<u64>, ProgressBar)>,
}

impl ConsoleState {
    /// Returns whether the warning is new.
    fn record_warning(&mut self, warning: &str) -> bool {
        let is_new = self.warnings.iter().all(|known| known != warning);
        if is_new {
            self.warnings.push(warning.to_owned());
        }
        is_new
    }

    fn remove_bar(&mut self) {
        if let Some((.., bar)) = self.bar.take() {
            bar.finish_and_clear();
        }
    }
}

/// Removes the bar when dropped. A cancelled search may still report progress, so the bar stays off until the
/// next statement starts.
pub struct StatementGuard<'a>(&'a Console);

impl Drop for StatementGuard<'_> {
    fn drop(&mut self) {
        self.0.0.lock().started = None;
        self.0.without_bar(|| ());
    }
}

impl Console {
    pub fn start_statement(&self) -> StatementGuard<'_> {
        let mut state = self.0.lock();
        state.started = std::io::stderr().is_terminal().then(Instant::now);
        state.warnings.clear();
        StatementGuard(self)
    }

    /// Removes the bar while something else is written.
    pub fn without_bar<T>(&self, write: impl FnOnce() -> T) -> T {
        let mut state = self.0.lock();
        match (&state.bar, state.started) {
            (Some((.., bar)), Some(_)) => bar.suspend(write),
            _ => {
                state.remove_bar();
                write()
            }
        }
    }
}

impl Listener for Console {
    fn warning(&self, message: &str) {
        if self.0.lock().record_warning(message) {
            // There is nowhere to report that standard error is closed.
            let _ = self.without_bar(|| writeln!(std::io::stderr(), "Warning: {message}"));
        }
    }

    fn notice(&self, message: &str) {
        let _ = self.without_bar(|| writeln!(std::io::stderr(), "{message}"));
    }

    fn progress(&self, progress: &Progress) {
        let mut state = self.0.lock();
        if state.started.is_none_or(|started| started.elapsed() < BAR_DELAY) {
            return;
        }
        match &state.bar {
            Some((step, total, bar)) if (*step, *total) == (progress.step, progress.total) => {
                bar.set_position(progress.done)
            }
            _ => {
                state.remove_bar();
                let template = if progress.total.is_some() { WITH_TOTAL } else { WITHOUT_TOTAL };
                let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
                let bar = progress.total.map_or_else(ProgressBar::no_length, ProgressBar::new);
                let bar = bar.with_style(style).with_message(progress.step).with_position(progress.done);
                bar.reset_eta();
                bar.enable_steady_tick(Duration::from_millis(200));
                state.bar = Some((progress.step, progress.total, bar));
            }
        }
    }
}
