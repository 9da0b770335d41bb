//! Rewrites a logical plan so that it can be encoded, and means the same on another machine.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, ScalarValue, TableReference, exec_err, internal_datafusion_err};
use datafusion::datasource::{MemTable, provider_as_source, source_as_provider};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, SubqueryAlias, TableScan, ident, lit};
use datafusion::physical_plan::collect_partitioned;
use linkage_io::files::{FileTable, Root, is_pipe};

use crate::sql::exec::without_work_stealing;

/// Returns whether every run of the plan gives the same rows. Only then can its left rows be split into shares.
pub fn is_repeatable(plan: &LogicalPlan) -> Result<bool> {
    let depends_on_order = |plan: &LogicalPlan| {
        let is_ordered_aggregate = |expr: &Expr| match expr {
            Expr::AggregateFunction(call) => !["count", "min", "max"].contains(&call.func.name()),
            _ => false,
        };
        let has_unstable_expression = plan
            .expressions()
            .iter()
            .any(|expr| expr.is_volatile() || expr.exists(|expr| Ok(is_ordered_aggregate(expr))).unwrap_or(true));
        Ok(matches!(plan, LogicalPlan::Window(_))
            || plan.fetch()?.is_some()
            || plan.skip()?.is_some()
            || has_unstable_expression)
    };
    Ok(!plan.exists(depends_on_order)?)
}

/// Replaces subqueries by their values, paths by absolute ones, and other sources by their rows.
pub async fn self_contained(plan: LogicalPlan, state: &SessionState) -> Result<LogicalPlan> {
    let (mut subqueries, mut sources) = (Vec::new(), Vec::new());
    plan.apply(|node| {
        if is_source(node) {
            sources.push(node.clone());
            return Ok(TreeNodeRecursion::Jump);
        }
        node.apply_expressions(|expr| {
            expr.apply(|expr| {
                if let Expr::ScalarSubquery(subquery) = expr {
                    subqueries.push(subquery.clone());
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    let mut values = HashMap::new();
    for subquery in subqueries {
        let batches = collect_in_order(&subquery.subquery, state).await?;
        let value = match batches.iter().filter(|batch| batch.num_rows() > 0).collect::<Vec<_>>()[..] {
            [] => ScalarValue::try_from(subquery.subquery.schema().field(0).data_type())?,
            [only] if only.num_rows() == 1 => ScalarValue::try_from_array(only.column(0), 0)?,
            _ => return exec_err!("a scalar subquery gave more than one row"),
        };
        values.insert(Expr::ScalarSubquery(subquery), lit(value));
    }
    // The scans of two table functions compare equal if their names do, so sources are told apart by their order.
    let mut sendable = Vec::new();
    for source in sources {
        sendable.push(sendable_source(source, state).await?);
    }
    let mut sendable = sendable.into_iter();
    let replace = |node: LogicalPlan| {
        if !is_source(&node) {
            return Ok(Transformed::no(node));
        }
        let source = sendable.next().ok_or_else(|| internal_datafusion_err!("a source was missed"))?;
        Ok(Transformed::new(source, true, TreeNodeRecursion::Jump))
    };
    plan.transform_down(replace)?.data.transform_up(|node| with_values_and_safe_names(node, &values)).data()
}

/// Returns whether the node must be replaced before it is sent. Besides scans, these are empty relations and
/// recursive queries, because DataFusion's encoding loses the columns of the one and the work table of the other.
fn is_source(node: &LogicalPlan) -> bool {
    match node {
        LogicalPlan::EmptyRelation(empty) => !empty.schema.fields().is_empty(),
        _ => matches!(node, LogicalPlan::TableScan(_) | LogicalPlan::RecursiveQuery(_)),
    }
}

/// Returns a scan of the same files by their absolute path, or else a table in memory with the rows of the source.
async fn sendable_source(source: LogicalPlan, state: &SessionState) -> Result<LogicalPlan> {
    if let LogicalPlan::TableScan(scan) = &source
        && let Some(files) = source_as_provider(&scan.source)?.downcast_ref::<FileTable>()
        && !is_pipe(&files.path)
    {
        let path = if files.path.contains("://") {
            files.path.clone()
        } else {
            std::path::absolute(&files.path)?.to_string_lossy().into_owned()
        };
        let reopened = FileTable::open_columns(&path, files.only_columns.clone(), Root::default(), state).await?;
        let source = provider_as_source(Arc::new(reopened));
        return Ok(LogicalPlan::TableScan(TableScan { source, ..scan.clone() }));
    }
    let numbered = source
        .schema()
        .fields()
        .iter()
        .enumerate()
        .map(|(index, field)| Field::clone(field).with_name(index.to_string()));
    let schema = Arc::new(Schema::new(numbered.collect::<Vec<_>>()));
    let renamed = |batch: RecordBatch| {
        RecordBatch::try_new_with_options(
            Arc::clone(&schema),
            batch.columns().to_vec(),
            &RecordBatchOptions::new().with_row_count(Some(batch.num_rows())),
        )
    };
    let batches = collect_in_order(&source, state).await?.into_iter().map(renamed).collect::<Result<_, _>>()?;
    let table = provider_as_source(Arc::new(MemTable::try_new(schema, vec![batches])?));
    let names = source.schema().columns().into_iter().enumerate();
    let names = names.map(|(index, column)| ident(index.to_string()).alias_qualified(column.relation, column.name));
    LogicalPlanBuilder::scan("rows", table, None)?.project(names)?.build()
}

fn with_values_and_safe_names(node: LogicalPlan, values: &HashMap<Expr, Expr>) -> Result<Transformed<LogicalPlan>> {
    let node = match node {
        LogicalPlan::TableScan(scan) => {
            LogicalPlan::TableScan(TableScan { table_name: safe_name(scan.table_name.clone()), ..scan })
        }
        LogicalPlan::SubqueryAlias(named) => {
            LogicalPlan::SubqueryAlias(SubqueryAlias::try_new(named.input, safe_name(named.alias))?)
        }
        other => other,
    };
    let rename = |expr: Expr| {
        Ok(Transformed::yes(match expr {
            Expr::Column(column) => Expr::Column(Column { relation: column.relation.map(safe_name), ..column }),
            Expr::Alias(mut alias) => {
                alias.relation = alias.relation.map(safe_name);
                Expr::Alias(alias)
            }
            Expr::ScalarSubquery(_) => values.get(&expr).cloned().unwrap_or(expr),
            other => other,
        }))
    };
    let names = NamePreserver::new(&node);
    let renamed = node.map_expressions(|expr| {
        if matches!(expr, Expr::Column(_) | Expr::Alias(_)) {
            return expr.transform_up(rename);
        }
        // A computed column keeps its name, which spells out the old table names, because the nodes above refer to it.
        let name = names.save(&expr);
        Ok(expr.transform_up(rename)?.update_data(|expr| name.restore(expr)))
    })?;
    Ok(Transformed::yes(renamed.data))
}

/// Puts `./` before a name that would be misread. A column's table is encoded as text, in which `people.csv`
/// would mean the table `csv` of the schema `people`.
fn safe_name(name: TableReference) -> TableReference {
    match name {
        TableReference::Bare { table } if table.contains(['.', '"']) && !table.contains('/') => {
            TableReference::bare(format!("./{table}"))
        }
        other => other,
    }
}

/// Runs the plan and returns its rows in the order of the input, because that order breaks ties.
async fn collect_in_order(plan: &LogicalPlan, state: &SessionState) -> Result<Vec<RecordBatch>> {
    let mut state = state.clone();
    state.config_mut().options_mut().execution.target_partitions = 1;
    let plan = state.query_planner().create_physical_plan(plan, &state).await?;
    Ok(collect_partitioned(plan, without_work_stealing(&state.task_ctx())).await?.concat())
}
