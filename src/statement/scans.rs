//! The tables that a plan reads.

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::LogicalPlan;

/// Includes those in its views and subqueries.
pub fn scanned_tables(plan: &LogicalPlan) -> Vec<Arc<dyn TableProvider>> {
    let mut tables = Vec::new();
    let _ = plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node {
            tables.extend(scan.source.get_logical_plan().iter().flat_map(|view| scanned_tables(view)));
            tables.extend(source_as_provider(&scan.source));
        }
        Ok(TreeNodeRecursion::Continue)
    });
    tables
}
