//! Tests rows such as `(a, b)` field by field. DataFusion makes a struct of them, in which NULL counts as a value.

use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, FunctionArguments};

use super::expressions::{function_name, positional};

/// Returns `None` if the expression is no test of a row.
pub fn by_field(test: &Expr) -> Option<Expr> {
    let each = |row: &Expr, test: fn(Box<Expr>) -> Expr| {
        joined(fields_of(row)?.into_iter().map(|field| test(Box::new(field))).collect(), &BinaryOperator::And)
    };
    match test {
        Expr::IsNull(row) => each(row, Expr::IsNull),
        Expr::IsNotNull(row) => each(row, Expr::IsNotNull),
        Expr::BinaryOp { left, op: op @ (BinaryOperator::Eq | BinaryOperator::NotEq), right } => {
            let (left, right) =
                fields_of(left).zip(fields_of(right)).filter(|(left, right)| left.len() == right.len())?;
            let tests = left.into_iter().zip(right).map(|(left, right)| binary(left, op, right)).collect();
            joined(tests, if *op == BinaryOperator::Eq { &BinaryOperator::And } else { &BinaryOperator::Or })
        }
        _ => None,
    }
}

fn fields_of(row: &Expr) -> Option<Vec<Expr>> {
    match row {
        Expr::Tuple(fields) => Some(fields.clone()),
        Expr::Function(call) => match &call.args {
            FunctionArguments::List(list) if function_name(&call.name)? == "row" => positional(&list.args),
            _ => None,
        },
        _ => None,
    }
}

fn binary(left: Expr, op: &BinaryOperator, right: Expr) -> Expr {
    Expr::BinaryOp { left: Box::new(left), op: op.clone(), right: Box::new(right) }
}

fn joined(tests: Vec<Expr>, op: &BinaryOperator) -> Option<Expr> {
    Some(Expr::Nested(Box::new(tests.into_iter().reduce(|left, right| binary(left, op, right))?)))
}
