//! An error with one of PostgreSQL's codes.

use std::fmt;

use datafusion::error::DataFusionError;

/// Its message may quote the query, but never a value of a row, so a client may be given it whole.
#[derive(Debug)]
pub struct SqlError {
    pub code: &'static str,
    pub message: String,
}

impl fmt::Display for SqlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for SqlError {}

pub fn sql_error(code: &'static str, message: impl Into<String>) -> DataFusionError {
    DataFusionError::External(Box::new(SqlError { code, message: message.into() }))
}

pub fn unsupported(feature: impl fmt::Display) -> DataFusionError {
    sql_error("0A000", format!("{feature} is not supported"))
}

pub fn out_of_range(kind: &str) -> DataFusionError {
    sql_error("22008", format!("{kind} out of range"))
}
