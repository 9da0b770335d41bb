//! Decides whether a plan's subqueries can be left to DataFusion, which turns them into joins.
//!
//! It cannot, for example, run EXISTS in a select list, or a correlated subquery that has a LIMIT or no aggregate, and
//! catalog queries are full of these. If a plan has one, all its subqueries are run row by row.

use std::sync::Arc;

use datafusion::common::Column;
use datafusion::common::tree_node::TreeNode;
use datafusion::error::Result;
use datafusion::logical_expr::utils::{split_binary, split_conjunction};
use datafusion::logical_expr::{Expr, LogicalPlan, Operator, Subquery};

use super::subqueries::without_subqueries;
use super::walk::subquery_of;
use crate::functions::ARRAY_OF_ROWS;
use crate::scope::Scope;

pub fn make_executable(plan: LogicalPlan, scope: &Arc<Scope>) -> Result<LogicalPlan> {
    let is_left_over = |part: &Expr| match part {
        Expr::ScalarSubquery(_) => false,
        _ => matches!(part, Expr::OuterReferenceColumn(..)) || subquery_of(part).is_some(),
    };
    if !contains(&plan, &|part| subquery_of(part).is_some())? {
        return Ok(plan);
    }
    let is_for_datafusion = is_planned_rightly(&plan)?
        && scope.base.optimize(&plan).is_ok_and(|optimized| {
            !contains(&optimized, &is_left_over).unwrap_or(true) && !optimized.exists(lacks_columns).unwrap_or(true)
        });
    if is_for_datafusion { Ok(plan) } else { without_subqueries(plan, scope) }
}

/// Returns whether each subquery has a form that DataFusion either refuses or gives the right result for.
fn is_planned_rightly(plan: &LogicalPlan) -> Result<bool> {
    let is_wrong = |part: &Expr, is_condition: bool| match part {
        Expr::ScalarFunction(call) => Ok(call.name() == ARRAY_OF_ROWS),
        // As a join, IN is false where it should be NULL. Only a filter takes both alike.
        Expr::InSubquery(_) if !is_condition => Ok(true),
        Expr::ScalarSubquery(Subquery { subquery, .. }) => {
            Ok(subquery.exists(pads_rows)? || !is_planned_rightly(subquery)?)
        }
        _ => subquery_of(part).map_or(Ok(false), |Subquery { subquery, .. }| {
            Ok(subquery.exists(counts_rows)? || subquery.exists(pads_rows)? || !is_planned_rightly(subquery)?)
        }),
    };
    let has_wrong = |node: &LogicalPlan| {
        let conditions =
            if let LogicalPlan::Filter(filter) = node { filtering_parts(&filter.predicate) } else { Vec::new() };
        let mut is_found = false;
        for expr in node.expressions() {
            is_found = is_found || expr.exists(|part| is_wrong(part, conditions.contains(&part)))?;
        }
        Ok(is_found)
    };
    Ok(!plan.exists(has_wrong)?)
}

/// Returns the uses of IN for which the join that DataFusion makes keeps the right rows.
fn filtering_parts(predicate: &Expr) -> Vec<&Expr> {
    let parts = split_conjunction(predicate).into_iter().flat_map(|condition| match condition {
        Expr::InSubquery(within) if within.negated && within.subquery.outer_ref_columns.is_empty() => vec![condition],
        _ => {
            let alternatives = split_binary(condition, Operator::Or).into_iter().flat_map(split_conjunction);
            alternatives.filter(|part| matches!(part, Expr::InSubquery(within) if !within.negated)).collect()
        }
    });
    parts.collect()
}

/// Returns whether the node's rows depend on how many rows an outer row has. A join loses that.
fn counts_rows(node: &LogicalPlan) -> Result<bool> {
    let counts = match node {
        LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.is_empty(),
        LogicalPlan::Limit(limit) => limit.skip.is_some(),
        _ => matches!(node, LogicalPlan::Window(_)),
    };
    Ok(counts && !node.all_out_ref_exprs().is_empty())
}

/// Returns whether the node is an outer join that depends on the outer row. DataFusion pulls such a condition above the
/// join, where it removes the rows that the join should fill with NULL.
fn pads_rows(node: &LogicalPlan) -> Result<bool> {
    Ok(matches!(node, LogicalPlan::Join(join) if join.join_type.is_outer()) && !node.all_out_ref_exprs().is_empty())
}

/// DataFusion leaves such a join behind when a subquery reads a column from two levels further out.
fn lacks_columns(node: &LogicalPlan) -> Result<bool> {
    let LogicalPlan::Join(join) = node else { return Ok(false) };
    let is_missing =
        |column: &&Column| !join.left.schema().has_column(column) && !join.right.schema().has_column(column);
    Ok(node.expressions().iter().any(|expr| expr.column_refs().iter().any(is_missing)))
}

/// Returns whether the plan or one of its subqueries has such an expression, or a lateral join.
fn contains(plan: &LogicalPlan, is_wanted: &dyn Fn(&Expr) -> bool) -> Result<bool> {
    let in_part = |part: &Expr| {
        Ok(is_wanted(part) || subquery_of(part).map_or(Ok(false), |inner| contains(&inner.subquery, is_wanted))?)
    };
    plan.exists(|node| {
        let mut is_found = matches!(node, LogicalPlan::Subquery(_));
        for expr in node.expressions() {
            is_found = is_found || expr.exists(in_part)?;
        }
        Ok(is_found)
    })
}
