//! The engine's errors, and helpers for their messages.

use std::fmt;

use arrow::error::ArrowError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Error {
    /// The arguments or the data are at fault. The text names the cause.
    Invalid(String),
    /// A device failed. Another one may still do the job.
    Device(String),
    /// The memory pool refused a reservation.
    Memory(String),
    /// A search found more pairs than its budget. It is repeated with fewer left rows.
    TooManyHits,
    Cancelled,
    Other(Box<dyn std::error::Error + Send + Sync>),
}

/// Returns early with [`Error::Invalid`].
#[macro_export]
macro_rules! invalid {
    ($($message:tt)*) => {
        return Err($crate::error::Error::Invalid(format!($($message)*)).into())
    };
}
pub use invalid;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(text) | Self::Device(text) | Self::Memory(text) => f.write_str(text),
            Self::TooManyHits => f.write_str("too many matching pairs"),
            Self::Cancelled => f.write_str("the query was cancelled"),
            Self::Other(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self::Other(Box::new(error))
    }
}

/// Lists what would have been valid, for a message.
pub fn list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "none".to_owned() } else { items.join(", ") }
}

/// Spells a range for a message, as "2" or "1 to 16".
pub fn count_in(range: &std::ops::RangeInclusive<usize>) -> String {
    if range.start() == range.end() { range.end().to_string() } else { format!("{} to {}", range.start(), range.end()) }
}
