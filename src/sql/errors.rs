//! Converts between the engine's errors and DataFusion's.
//!
//! A lack of memory keeps its kind in both directions, because execution reacts to it by spilling.

use datafusion::error::DataFusionError;

use crate::error::Error;

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        match error {
            Error::Memory(reason) => Self::ResourcesExhausted(reason),
            Error::Other(other) => other.downcast().map_or_else(Self::External, |own: Box<Self>| *own),
            other => Self::External(Box::new(other)),
        }
    }
}

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        match error {
            DataFusionError::ResourcesExhausted(reason) => Self::Memory(reason),
            other => Self::Other(Box::new(other)),
        }
    }
}
