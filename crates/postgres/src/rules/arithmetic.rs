//! Makes arithmetic fail where DataFusion would wrap an integer around, or divide a float by zero.

use arrow::array::{Array, AsArray};
use arrow::compute::kernels::numeric::{add, div, mul, sub};
use arrow::datatypes::{DataType, Float64Type};
use arrow::error::ArrowError;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, binary_expr, when};

use super::walk::subquery_of;
use crate::udf::{Typed, Udf};
use crate::values::strict_cast;

/// A float is divided unchecked in the condition of a filter or join. The optimizer merges and reorders conditions, so
/// the division can meet rows that another condition was written to keep from it.
pub fn checked(expr: Expr, schema: &DFSchema, is_condition: bool) -> Result<Transformed<Expr>> {
    use Operator::{Divide, Minus, Multiply, Plus};
    let Expr::BinaryExpr(BinaryExpr { left, op: op @ (Plus | Minus | Multiply | Divide), right }) = &expr else {
        return Ok(Transformed::no(expr));
    };
    // The operators of a linkage read several tables, whose columns are not all in the schema.
    let (Ok(data_type), Ok(other_type)) = (left.get_type(schema), right.get_type(schema)) else {
        return Ok(Transformed::no(expr));
    };
    let (op, is_guarded) =
        (*op, if *op == Divide { data_type.is_floating() && !is_condition } else { data_type.is_integer() });
    if !is_guarded || data_type != other_type {
        return Ok(Transformed::no(expr));
    }
    let operands = [left, right].map(|operand| Typed { expr: (**operand).clone(), data_type: data_type.clone() });
    let udf = Udf::new(format!("checked {op}"), data_type);
    Ok(Transformed::yes(udf.by_column(operands.into(), move |columns| {
        let (left, right) = (&columns[0], &columns[1]);
        Ok(match op {
            Plus => add(left, right),
            Minus => sub(left, right),
            Multiply => mul(left, right),
            _ => {
                let divisors = strict_cast(right, &DataType::Float64)?;
                let mut rows = divisors.as_primitive::<Float64Type>().iter().enumerate();
                if rows.any(|(row, divisor)| divisor == Some(0.0) && left.is_valid(row)) {
                    Err(ArrowError::DivideByZero)
                } else {
                    div(left, right)
                }
            }
        }?)
    })))
}

/// DataFusion evaluates both sides of an AND for all rows, so `b <> 0 AND a / b > 1` would fail. This makes the divisor
/// NULL in the rows that an earlier condition on its columns rejects.
pub fn guard_divisions(node: LogicalPlan) -> Result<LogicalPlan> {
    let LogicalPlan::Filter(mut filter) = node else { return Ok(node) };
    let conditions = split_conjunction(&filter.predicate);
    let guarded = conditions.iter().enumerate().map(|(place, &condition)| {
        condition.clone().transform_up(|part| match part {
            Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::Divide | Operator::Modulo), right }) => {
                let guards = conditions[..place].iter().copied().filter(|earlier| is_guard(earlier, &right));
                Ok(match conjunction(guards.cloned()) {
                    Some(guard) => Transformed::yes(binary_expr(*left, op, when(guard, *right).end()?)),
                    None => Transformed::no(binary_expr(*left, op, *right)),
                })
            }
            other => Ok(Transformed::no(other)),
        })
    });
    let guarded = guarded.collect::<Result<Vec<_>>>()?;
    if guarded.iter().any(|condition| condition.transformed) {
        filter.predicate = conjunction(guarded.into_iter().map(|condition| condition.data)).unwrap_or(filter.predicate);
    }
    Ok(LogicalPlan::Filter(filter))
}

fn is_guard(condition: &Expr, divisor: &Expr) -> bool {
    let has_subquery = condition.exists(|part| Ok(subquery_of(part).is_some())).unwrap_or(true);
    let columns = condition.column_refs();
    !columns.is_empty() && columns.is_subset(&divisor.column_refs()) && !condition.is_volatile() && !has_subquery
}
