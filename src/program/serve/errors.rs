//! Turns errors into what a client gets. They end up in logs and screenshots, so none holds a value of a row.

use arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use linkage_io::error::is_own;
use linkage_postgres::SqlError;
use pgwire::error::{ErrorInfo, PgWireError};

use crate::program::failure::user_message;

pub fn client_error(code: &str, message: impl Into<String>) -> PgWireError {
    PgWireError::UserError(Box::new(ErrorInfo::new("ERROR".to_owned(), code.to_owned(), message.into())))
}

pub fn read_only() -> PgWireError {
    client_error("25006", "this server only reads. It runs SELECT, COPY TO STDOUT, EXPLAIN, SHOW and SET")
}

/// An error that ends the connection.
pub fn fatal(error: PgWireError) -> ErrorInfo {
    let mut error = ErrorInfo::from(error);
    error.severity = "FATAL".to_owned();
    error
}

fn sql_error(error: &DataFusionError) -> Option<&SqlError> {
    if let DataFusionError::External(cause) = error.find_root() { cause.downcast_ref() } else { None }
}

/// Passes on the message of a planning error. No row has been read yet, so it can quote only the query.
pub fn planning_error(error: DataFusionError) -> PgWireError {
    let code = match error.find_root() {
        DataFusionError::SQL(..) => "42601",
        DataFusionError::SchemaError(..) => "42703",
        DataFusionError::NotImplemented(_) => "0A000",
        DataFusionError::Plan(reason) if reason.starts_with("table ") && reason.ends_with("not found") => "42P01",
        _ => sql_error(&error).map_or("42000", |error| error.code),
    };
    client_error(code, user_message(&error))
}

/// Passes on a message only if it is known to quote no value. Any other is replaced by the kind of its cause.
pub fn execution_error(error: DataFusionError) -> PgWireError {
    if let Some(error) = sql_error(&error) {
        return client_error(error.code, &error.message);
    }
    let cause = match error.find_root() {
        DataFusionError::ResourcesExhausted(_) => return client_error("53200", user_message(&error)),
        _ if is_own(&error) => return client_error("22000", user_message(&error)),
        DataFusionError::ArrowError(error, _) => match **error {
            ArrowError::DivideByZero => return client_error("22012", "division by zero"),
            ArrowError::CastError(_) | ArrowError::ParseError(_) => {
                "a value cannot be converted to the type that the query needs; TRY_CAST gives NULL instead"
            }
            ArrowError::ParquetError(_) | ArrowError::IpcError(_) => "a file is damaged",
            ArrowError::ArithmeticOverflow(_) => return client_error("22003", "a number is out of range"),
            _ => "a value cannot be computed",
        },
        DataFusionError::ParquetError(_) | DataFusionError::ObjectStore(_) | DataFusionError::IoError(_) => {
            "a file cannot be read"
        }
        _ => "the query failed while it ran",
    };
    redacted_error(cause)
}

/// Reports a cause without its details, and tells the user how to see them.
pub fn redacted_error(cause: &str) -> PgWireError {
    client_error(
        "22000",
        format!("{cause}. The details could hold values of rows. To see them, run the query with linkage -c"),
    )
}
