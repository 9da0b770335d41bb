//! Why the program stops, in words for its user.

use std::path::Path;
use std::{fmt, io};

use datafusion::error::DataFusionError;
use linkage_engine::runtime::{Code, Message};
use linkage_io::error::{code_of, message_of};

pub const INTERRUPTED_STATUS: u8 = 130;

pub enum Failure {
    Error(Code, String),
    Interrupted,
    /// The reader of our output has closed it early, as `head` does.
    ClosedPipe,
}

impl Failure {
    pub fn other(reason: String) -> Self {
        Self::Error(Code::Failed, reason)
    }

    pub fn message(&self) -> Message {
        match self {
            Self::Error(code, reason) => Message::new(*code, reason),
            Self::Interrupted | Self::ClosedPipe => Message::new(Code::Cancelled, self.to_string()),
        }
    }

    pub fn cannot_read(path: &Path, error: &dyn fmt::Display) -> Self {
        Self::Error(Code::CannotRead, format!("cannot read '{}': {error}", path.display()))
    }

    pub fn cannot_write(path: &Path, error: &dyn fmt::Display) -> Self {
        Self::Error(Code::CannotWrite, format!("cannot write '{}': {error}", path.display()))
    }

    pub fn from_panic(panic: Box<dyn std::any::Any + Send>) -> Self {
        let reason = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Self::other(format!(
            "an internal error stopped the work. If no input is damaged, please report it: {}",
            reason.unwrap_or("no reason given")
        ))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Error(_, reason) => write!(f, "Error: {reason}"),
            Self::Interrupted => f.write_str("Cancelled."),
            Self::ClosedPipe => f.write_str("The output was closed."),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe { Self::ClosedPipe } else { Self::other(error.to_string()) }
    }
}

impl From<DataFusionError> for Failure {
    fn from(error: DataFusionError) -> Self {
        Self::Error(code_of(&error), user_message(&error))
    }
}

impl From<linkage_io::error::Error> for Failure {
    fn from(error: linkage_io::error::Error) -> Self {
        DataFusionError::from(error).into()
    }
}

impl From<arrow::error::ArrowError> for Failure {
    fn from(error: arrow::error::ArrowError) -> Self {
        Self::other(error.to_string())
    }
}

/// Returns the error's cause, with advice on the flag `-m` if memory ran out.
pub fn user_message(error: &DataFusionError) -> String {
    match error.find_root() {
        DataFusionError::ResourcesExhausted(reason) => {
            format!("the query needs more memory than -m allows. Raise the limit, or select fewer columns. {reason}")
        }
        _ => message_of(error),
    }
}
