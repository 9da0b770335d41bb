//! Adds paths to errors that lack them.
//!
//! Damage within a Parquet or Arrow file shows only when DataFusion reads its rows, and that error names no file.

use std::collections::BTreeSet;
use std::io;

use arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use datafusion::logical_expr::LogicalPlan;
use linkage_engine::runtime::Code;
use linkage_io::error::Error;
use linkage_io::files::FileTable;

use super::scans::scanned_tables;

pub struct ErrorContext {
    /// The quoted paths of the plan's Parquet and Arrow inputs, any of which may be the damaged one.
    paths: BTreeSet<String>,
}

impl ErrorContext {
    pub fn of(plan: &LogicalPlan) -> Self {
        let tables = scanned_tables(plan);
        let files = tables.iter().filter_map(|table| table.downcast_ref::<FileTable>());
        Self { paths: files.filter(|files| files.is_columnar()).map(|files| format!("'{}'", files.path)).collect() }
    }

    /// Adds the files' paths to an error that reports a damaged file, and the temporary folder to one about a full disk.
    /// Any other error is returned as it is.
    pub fn add_to(&self, error: DataFusionError) -> DataFusionError {
        if lacks_room(&error) {
            return Error::Coded(
                Code::CannotWrite,
                format!("cannot write a temporary file: {}", full_temporary_folder()),
            )
            .into();
        }
        let is_damage = match error.find_root() {
            DataFusionError::ArrowError(cause, _) => {
                matches!(**cause, ArrowError::ParquetError(_) | ArrowError::IpcError(_))
            }
            other => matches!(other, DataFusionError::ParquetError(_)),
        };
        if !is_damage || self.paths.is_empty() {
            return error;
        }
        let paths = self.paths.iter().cloned().collect::<Vec<_>>().join(" or ");
        Error::Coded(
            Code::CannotRead,
            format!("cannot read {paths}: a file is damaged: {}", error.find_root().message()),
        )
        .into()
    }
}

pub fn lacks_room(error: &DataFusionError) -> bool {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    let mut causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    causes.any(|cause| {
        cause
            .downcast_ref::<io::Error>()
            .is_some_and(|own| matches!(own.kind(), FileTooLarge | QuotaExceeded | StorageFull))
    })
}

pub fn full_temporary_folder() -> String {
    format!(
        "the temporary folder '{}' is full. Make room there, or name another in TMPDIR",
        std::env::temp_dir().display()
    )
}
