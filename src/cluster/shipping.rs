//! Makes a plan mean the same on another machine.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{ScalarValue, exec_err};
use datafusion::datasource::{MemTable, provider_as_source, source_as_provider};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, LogicalPlan, TableScan, lit};
use datafusion::physical_plan::collect_partitioned;

use crate::files::{FileTable, Root};
use crate::sql::plan::without_work_stealing;

/// Whether every reading of the plan gives the same rows, which shares rely on.
pub fn is_repeatable(plan: &LogicalPlan) -> Result<bool> {
    let depends_on_order = |plan: &LogicalPlan| {
        let is_ordered_aggregate = |expr: &Expr| matches!(expr, Expr::AggregateFunction(call) if !["count", "min", "max"].contains(&call.func.name()));
        let has_doubtful_expression = plan
            .expressions()
            .iter()
            .any(|expr| expr.is_volatile() || expr.exists(|expr| Ok(is_ordered_aggregate(expr))).unwrap_or(true));
        Ok(matches!(plan, LogicalPlan::Window(_))
            || plan.fetch()?.is_some()
            || plan.skip()?.is_some()
            || has_doubtful_expression)
    };
    Ok(!plan.exists(depends_on_order)?)
}

/// Replaces subqueries by their values, paths by absolute ones, and other tables by their rows.
pub async fn self_contained(plan: LogicalPlan, state: &SessionState) -> Result<LogicalPlan> {
    let (mut subqueries, mut scans) = (Vec::new(), Vec::new());
    plan.apply(|node| {
        scans.extend(if let LogicalPlan::TableScan(scan) = node { Some(scan.clone()) } else { None });
        node.apply_expressions(|expr| {
            expr.apply(|expr| {
                subqueries.extend(if let Expr::ScalarSubquery(subquery) = expr {
                    Some(subquery.clone())
                } else {
                    None
                });
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    let mut values = HashMap::new();
    for subquery in subqueries {
        let batches = run(&subquery.subquery, state).await?;
        let value = match batches.iter().filter(|batch| batch.num_rows() > 0).collect::<Vec<_>>()[..] {
            [] => ScalarValue::try_from(subquery.subquery.schema().field(0).data_type())?,
            [only] if only.num_rows() == 1 => ScalarValue::try_from_array(only.column(0), 0)?,
            _ => return exec_err!("a scalar subquery gave more than one row"),
        };
        values.insert(Expr::ScalarSubquery(subquery), lit(value));
    }
    // Two table functions have the same name, and scans are equal by name. So they are told apart by their order.
    let mut sendable = Vec::new();
    for scan in scans {
        sendable.push(sendable_scan(scan, state).await?);
    }
    let mut sendable = sendable.into_iter();
    let replace = |node: LogicalPlan| {
        let node = match node {
            LogicalPlan::TableScan(scan) => LogicalPlan::TableScan(sendable.next().unwrap_or(scan)),
            other => other,
        };
        let names = NamePreserver::new(&node);
        node.map_expressions(|expr| {
            let name = names.save(&expr);
            let replaced = expr.transform_down(|expr| {
                Ok(values.get(&expr).cloned().map_or(Transformed::no(expr), Transformed::yes))
            })?;
            Ok(replaced.update_data(|expr| name.restore(expr)))
        })
        .map(|node| Transformed::yes(node.data))
    };
    plan.transform_down(replace).data()
}

async fn sendable_scan(scan: TableScan, state: &SessionState) -> Result<TableScan> {
    if let Some(files) = source_as_provider(&scan.source)?.downcast_ref::<FileTable>() {
        let path = if files.path.contains("://") {
            files.path.clone()
        } else {
            std::path::absolute(&files.path)?.to_string_lossy().into_owned()
        };
        return Ok(TableScan {
            source: provider_as_source(Arc::new(FileTable::open(&path, Root::default(), state).await?)),
            ..scan
        });
    }
    let batches = run(&LogicalPlan::TableScan(scan.clone()), state).await?;
    let table = MemTable::try_new(Arc::clone(scan.projected_schema.inner()), vec![batches])?;
    Ok(TableScan {
        source: provider_as_source(Arc::new(table)),
        projection: None,
        filters: Vec::new(),
        fetch: None,
        ..scan
    })
}

/// In the order of the input, which breaks ties.
async fn run(plan: &LogicalPlan, state: &SessionState) -> Result<Vec<arrow::array::RecordBatch>> {
    let mut state = state.clone();
    state.config_mut().options_mut().execution.target_partitions = 1;
    let plan = state.query_planner().create_physical_plan(plan, &state).await?;
    Ok(collect_partitioned(plan, without_work_stealing(&state.task_ctx())).await?.concat())
}
