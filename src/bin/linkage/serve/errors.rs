//! Errors as a client gets them. They end up in logs and screenshots, so none holds a value of a row.

use arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use datafusion_linkage::internal::is_own;
use datafusion_postgres::pgwire::error::{ErrorInfo, PgWireError};

use crate::failure::explain;

pub fn refusal(code: &str, message: impl Into<String>) -> PgWireError {
    PgWireError::UserError(Box::new(ErrorInfo::new("ERROR".to_owned(), code.to_owned(), message.into())))
}

pub fn read_only() -> PgWireError {
    refusal("25006", "this server only reads. It runs SELECT, EXPLAIN, SHOW and SET")
}

/// No row has been read yet, so the message can quote only the query.
pub fn of_planning(error: DataFusionError) -> PgWireError {
    let code = match error.find_root() {
        DataFusionError::SQL(..) => "42601",
        DataFusionError::SchemaError(..) => "42703",
        DataFusionError::NotImplemented(_) => "0A000",
        DataFusionError::Plan(reason) if reason.starts_with("table ") && reason.ends_with("not found") => "42P01",
        _ => "42000",
    };
    refusal(code, explain(&error))
}

pub fn of_running(error: DataFusionError) -> PgWireError {
    let cause = match error.find_root() {
        DataFusionError::ResourcesExhausted(_) => return refusal("53200", explain(&error)),
        _ if is_own(&error) => return refusal("22000", explain(&error)),
        DataFusionError::ArrowError(error, _) => match **error {
            ArrowError::DivideByZero => return refusal("22012", "division by zero"),
            ArrowError::CastError(_) | ArrowError::ParseError(_) => {
                "a value cannot be converted to the type that the query needs; TRY_CAST gives NULL instead"
            }
            ArrowError::ParquetError(_) | ArrowError::IpcError(_) => "a file is damaged",
            ArrowError::ArithmeticOverflow(_) => "a number is out of range",
            _ => "a value cannot be computed",
        },
        DataFusionError::ParquetError(_) | DataFusionError::ObjectStore(_) | DataFusionError::IoError(_) => {
            "a file cannot be read"
        }
        _ => "the query failed while it ran",
    };
    withheld(cause)
}

pub fn withheld(cause: &str) -> PgWireError {
    refusal(
        "22000",
        format!("{cause}. The details could hold values of rows. To see them, run the query with linkage -c"),
    )
}
