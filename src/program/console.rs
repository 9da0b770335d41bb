//! Messages and the progress bar, on standard error.

use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use linkage_io::error::list;
use parking_lot::Mutex;
use serde_json::json;

use crate::program::failure::Failure;
use crate::statement::FatalWarning;
use crate::{Code, Level, Listener, Message, Progress};

/// The bar appears only after this time, so that quick statements show none.
const BAR_DELAY: Duration = Duration::from_millis(500);
const WITH_TOTAL: &str = "{msg:9} {wide_bar} {human_pos}/{human_len} rows, {eta} left";
const WITHOUT_TOTAL: &str = "{msg:9} {spinner} {human_pos} rows, {elapsed}";

#[derive(Args, Clone, Default)]
pub struct MessageArgs {
    /// How to write warnings and errors to standard error
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    pub messages: MessageFormat,

    /// Take a warning for an error, so that its COPY leaves nothing
    #[arg(long)]
    strict: bool,

    /// Under --strict, let the warnings with this code pass; may be repeated
    #[arg(long, value_name = "CODE", value_parser = parse_code, value_delimiter = ',')]
    allow: Vec<Code>,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum MessageFormat {
    #[default]
    Text,
    /// One object a line, with level, code and message
    Json,
}

fn parse_code(name: &str) -> Result<Code, String> {
    let mut codes = Code::ALL.iter().copied().filter(|code| code.level() == Level::Warning);
    let all = list(codes.clone());
    codes.find(|code| code.to_string() == name).ok_or_else(|| format!("the codes of warnings are: {all}"))
}

#[derive(Default)]
pub struct Console {
    args: MessageArgs,
    pub fatal_warning: Arc<FatalWarning>,
    state: Mutex<ConsoleState>,
}

#[derive(Default)]
struct ConsoleState {
    /// The time at which the running statement started. It is `None` if none runs, or no bar is to be shown.
    started: Option<Instant>,
    /// The statement's warnings so far. Each is shown once, though a file that is named twice gives it twice.
    warnings: Vec<String>,
    /// The left and right columns that the statement's last linkage compares.
    compared: Vec<[String; 2]>,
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
        self.0.state.lock().started = None;
        self.0.without_bar(|| ());
    }
}

impl Console {
    pub fn new(args: MessageArgs) -> Self {
        Self { args, ..Self::default() }
    }

    pub fn compared(&self) -> Vec<[String; 2]> {
        self.state.lock().compared.clone()
    }

    /// This is an error even if its code is that of a warning.
    pub fn report(&self, failure: &Failure) {
        self.write(&failure.message(), "error", Some(failure.to_string()));
    }

    /// `line` is what a person sees of the message.
    fn write(&self, message: &Message, level: &str, line: Option<String>) {
        let mut object = json!({"level": level, "code": message.code, "message": message.text});
        message.fields.iter().for_each(|(name, value)| object[name] = value.clone());
        if let Some(line) = if self.args.messages == MessageFormat::Json { Some(object.to_string()) } else { line } {
            // There is nowhere to report that standard error is closed.
            let _ = self.without_bar(|| writeln!(std::io::stderr(), "{line}"));
        }
    }

    pub fn start_statement(&self) -> StatementGuard<'_> {
        let mut state = self.state.lock();
        state.started =
            (std::io::stderr().is_terminal() && self.args.messages == MessageFormat::Text).then(Instant::now);
        state.warnings.clear();
        state.compared.clear();
        self.fatal_warning.clear();
        StatementGuard(self)
    }

    /// Removes the bar while something else is written.
    pub fn without_bar<T>(&self, write: impl FnOnce() -> T) -> T {
        let mut state = self.state.lock();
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
    fn message(&self, message: &Message) {
        let Message { code, text, fields, .. } = message;
        if *code == Code::Compared {
            self.state.lock().compared = serde_json::from_value(fields["columns"].clone()).unwrap_or_default();
        }
        match code.level() {
            Level::Warning if self.args.strict && !self.args.allow.contains(code) => self.fatal_warning.raise(message),
            Level::Warning if !self.state.lock().record_warning(text) => {}
            Level::Warning => self.write(message, "warning", Some(format!("Warning: {text}"))),
            Level::Notice => self.write(message, "notice", Some(text.clone())),
            _ => self.write(message, "info", None),
        }
    }

    fn progress(&self, progress: &Progress) {
        let mut state = self.state.lock();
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
