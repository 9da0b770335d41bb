//! Damage within a Parquet or Arrow file shows only when DataFusion reads its rows, in an error that names no file.

use std::collections::BTreeSet;

use arrow::error::ArrowError;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::source_as_provider;
use datafusion::error::DataFusionError;
use datafusion::logical_expr::LogicalPlan;

use super::FileTable;
use crate::error::Error;

/// The paths of the files in a plan that could cause such an error.
pub struct Suspects(BTreeSet<String>);

impl Suspects {
    /// Looks through views and subqueries.
    pub fn of(plan: &LogicalPlan) -> Self {
        let mut paths = BTreeSet::new();
        let _ = plan.apply_with_subqueries(|node| {
            if let LogicalPlan::TableScan(scan) = node {
                paths.extend(scan.source.get_logical_plan().into_iter().flat_map(|view| Self::of(&view).0));
                let table = source_as_provider(&scan.source).ok();
                let files = table.as_ref().and_then(|table| table.downcast_ref::<FileTable>());
                paths.extend(files.filter(|files| files.opened.is_columnar).map(|files| format!("'{}'", files.path)));
            }
            Ok(TreeNodeRecursion::Continue)
        });
        Self(paths)
    }

    /// Names them, if the error is of that kind.
    pub fn explain(&self, error: DataFusionError) -> DataFusionError {
        let is_damage = match error.find_root() {
            DataFusionError::ArrowError(cause, _) => {
                matches!(**cause, ArrowError::ParquetError(_) | ArrowError::IpcError(_))
            }
            other => matches!(other, DataFusionError::ParquetError(_)),
        };
        if !is_damage || self.0.is_empty() {
            return error;
        }
        let paths = self.0.iter().cloned().collect::<Vec<_>>().join(" or ");
        Error::Invalid(format!("cannot read {paths}: a file is damaged: {}", error.find_root().message())).into()
    }
}
