//! Turns subqueries into functions that run them for one row at a time.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::expr::SetQuantifier;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, Subquery, lit};

use super::lateral::without_lateral;
use super::row_by_row::RowByRow;
use super::walk::{rewrite_expressions, subquery_of};
use crate::error::sql_error;
use crate::functions::{ARRAY_OF_ROWS, quantified_comparison};
use crate::scope::Scope;
use crate::udf::Typed;
use crate::values::{list, strict_cast};

pub fn without_subqueries(plan: LogicalPlan, scope: &Arc<Scope>) -> Result<LogicalPlan> {
    let converted = plan.transform_down(|node| {
        let node = without_lateral(node, &|right, left| runner_for(right, left, scope))?;
        // An array's subquery must be taken before it is mistaken for one that gives a single value.
        let node = rewrite_expressions(node, |expr, schema| array(expr, schema, scope))?.data;
        rewrite_expressions(node, |expr, schema| as_function(expr, schema, scope))
            .map(|node| Transformed::yes(node.data))
    })?;
    Ok(converted.data.transform_up(|node| node.recompute_schema().map(Transformed::yes))?.data)
}

fn runner_for(subquery: &LogicalPlan, schema: &DFSchema, scope: &Arc<Scope>) -> Result<RowByRow> {
    RowByRow::new(without_subqueries(subquery.clone(), scope)?, schema, scope)
}

fn array(expr: Expr, schema: &DFSchema, scope: &Arc<Scope>) -> Result<Transformed<Expr>> {
    let argument = match &expr {
        Expr::ScalarFunction(call) if call.name() == ARRAY_OF_ROWS => &call.args[0],
        _ => return Ok(Transformed::no(expr)),
    };
    let subquery = if let Expr::Cast(cast) = argument { subquery_of(&cast.expr) } else { subquery_of(argument) };
    let Some(subquery) = subquery else { return Ok(Transformed::no(expr)) };
    let (returns, item) = (expr.get_type(schema)?, argument.get_type(schema)?);
    let runner = runner_for(&subquery.subquery, schema, scope)?;
    Ok(Transformed::yes(runner.value(returns, move |columns| Ok(list(strict_cast(&columns[0], &item)?)))))
}

fn as_function(expr: Expr, schema: &DFSchema, scope: &Arc<Scope>) -> Result<Transformed<Expr>> {
    let Some(Subquery { subquery: plan, .. }) = subquery_of(&expr) else { return Ok(Transformed::no(expr)) };
    let typed = |value: &Expr| Typed::new(value.clone(), schema);
    let first_rows = |count: usize| LogicalPlanBuilder::from(Arc::clone(plan)).limit(0, Some(count));
    let negated_if = |is_negated: bool, condition: Expr| if is_negated { !condition } else { condition };
    Ok(Transformed::yes(match &expr {
        Expr::Exists(exists) => {
            let runner = runner_for(&first_rows(1)?.project([lit(true)])?.build()?, schema, scope)?;
            negated_if(exists.negated, runner.value(DataType::Boolean, |columns| Ok((!columns[0].is_empty()).into())))
        }
        Expr::InSubquery(within) => {
            let as_set = |columns: &[ArrayRef]| -> Result<HashSet<ScalarValue>> {
                (0..columns[0].len()).map(|row| ScalarValue::try_from_array(&columns[0], row)).collect()
            };
            let runner = runner_for(plan, schema, scope)?;
            negated_if(
                within.negated,
                runner.test(typed(&within.expr)?, as_set, |value, set| {
                    let is_open = !set.is_empty()
                        && (value.is_null() || set.contains(&ScalarValue::try_from(value.data_type())?));
                    let is_found = !value.is_null() && set.contains(value);
                    Ok(ScalarValue::Boolean((is_found || !is_open).then_some(is_found)))
                }),
            )
        }
        Expr::SetComparison(comparison) => {
            let (op, is_all) = (comparison.op, comparison.quantifier == SetQuantifier::All);
            runner_for(plan, schema, scope)?.test(
                typed(&comparison.expr)?,
                |columns| Ok(Arc::clone(&columns[0])),
                move |value, items| quantified_comparison(value, op, Arc::clone(items), is_all),
            )
        }
        _ => {
            runner_for(&first_rows(2)?.build()?, schema, scope)?.value(expr.get_type(schema)?, |columns| match columns
                [0]
            .len()
            {
                0 => Ok(ScalarValue::Null),
                1 => ScalarValue::try_from_array(&columns[0], 0),
                _ => Err(sql_error("21000", "a subquery that stands for a value gave more than one row")),
            })
        }
    }))
}
