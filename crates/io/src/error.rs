//! Our errors, and how they pass between the engine and DataFusion.
//!
//! A lack of memory keeps its kind in every direction, because execution reacts to it by spilling.

use std::fmt;

use arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use datafusion::sql::sqlparser::parser::ParserError;
use linkage_engine::error::Error as EngineError;
pub use linkage_engine::error::{count_in, list};
use linkage_engine::runtime::Code;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Rust allows no `From` between the errors of two other crates, so `?` goes through this type.
#[derive(Debug)]
pub enum Error {
    /// The arguments, the data or a device are at fault. The text names the cause.
    Invalid(String),
    /// The same, for a cause that has a code of its own.
    Coded(Code, String),
    /// The memory pool refused a reservation.
    Memory(String),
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
            Self::Invalid(text) | Self::Coded(_, text) | Self::Memory(text) => f.write_str(text),
            Self::Cancelled => EngineError::Cancelled.fmt(f),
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

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Other(Box::new(error))
    }
}

impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        Self::Other(Box::new(error))
    }
}

impl From<EngineError> for Error {
    fn from(error: EngineError) -> Self {
        match error {
            EngineError::Invalid(reason) | EngineError::Device(reason) => Self::Invalid(reason),
            EngineError::Memory(reason) => Self::Memory(reason),
            EngineError::Cancelled => Self::Cancelled,
            EngineError::Other(other) => Self::Other(other),
            EngineError::TooManyHits => Self::Other(Box::new(error)),
        }
    }
}

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        to_engine(error).into()
    }
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        match error {
            Error::Memory(reason) => Self::ResourcesExhausted(reason),
            Error::Other(other) => other.downcast().map_or_else(Self::External, |own: Box<Self>| *own),
            other => Self::External(Box::new(other)),
        }
    }
}

pub fn from_engine(error: EngineError) -> DataFusionError {
    Error::from(error).into()
}

/// For the errors of what the engine calls back, such as the memory pool. [`from_engine`] restores them.
pub fn to_engine(error: DataFusionError) -> EngineError {
    match error {
        DataFusionError::ResourcesExhausted(reason) => EngineError::Memory(reason),
        other => EngineError::Other(Box::new(other)),
    }
}

/// Returns the message of the error's root cause, without the prefixes of the layers that it came through.
pub fn message_of(error: &DataFusionError) -> String {
    match error.find_root() {
        DataFusionError::Plan(reason)
        | DataFusionError::Execution(reason)
        | DataFusionError::Configuration(reason)
        | DataFusionError::ResourcesExhausted(reason) => reason.clone(),
        DataFusionError::External(reason) => reason.to_string(),
        DataFusionError::SQL(cause, _)
            if let ParserError::ParserError(reason) | ParserError::TokenizerError(reason) = &**cause =>
        {
            reason.clone()
        }
        DataFusionError::ExecutionJoin(task) if task.is_panic() => {
            format!("an internal error stopped the query. Please report it: {task}")
        }
        _ => error.strip_backtrace(),
    }
}

/// Returns the lasting code of an error, which follows from the type of its root cause.
pub fn code_of(error: &DataFusionError) -> Code {
    use DataFusionError::*;
    match error.find_root() {
        SQL(..) => Code::Syntax,
        Plan(_) | SchemaError(..) | NotImplemented(_) | Configuration(_) => Code::InvalidQuery,
        ResourcesExhausted(_) => Code::OutOfMemory,
        ArrowError(..) | Execution(_) => Code::InvalidData,
        External(cause) => match cause.downcast_ref() {
            Some(Error::Coded(code, _)) => *code,
            Some(Error::Invalid(_)) => Code::InvalidData,
            Some(Error::Cancelled) => Code::Cancelled,
            _ => Code::Failed,
        },
        _ => Code::Failed,
    }
}

/// Returns whether we wrote the error's message. Such a message quotes no value of a row.
pub fn is_own(error: &DataFusionError) -> bool {
    matches!(error.find_root(), DataFusionError::External(reason)
        if matches!(reason.downcast_ref(), Some(Error::Invalid(_) | Error::Coded(..) | Error::Cancelled)))
}
