//! Comparisons, and the types in which PostgreSQL makes them.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Decimal128Array};
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::{ColumnarValue, Expr, Operator, binary_expr};
use datafusion::physical_expr_common::datum::apply_cmp;
use postgres_types::Type;

use super::casts::literal_text;
use crate::error::unsupported;
use crate::scope::Scope;
use crate::udf::{Typed, Udf};
use crate::values::{Interval, is_interval, pg_type_of};

pub fn comparison(symbol: &str) -> Result<Operator> {
    Ok(match symbol {
        "=" => Operator::Eq,
        "<>" => Operator::NotEq,
        "<" => Operator::Lt,
        "<=" => Operator::LtEq,
        ">" => Operator::Gt,
        ">=" => Operator::GtEq,
        other => return Err(unsupported(format!("{other} as a comparison"))),
    })
}

pub fn compare(scope: &Arc<Scope>, left: Typed, op: Operator, right: Typed) -> Result<Expr> {
    let (left, right) =
        (for_comparison(scope, left.clone(), &right.data_type)?, for_comparison(scope, right, &left.data_type)?);
    // Arrow compares the months first, then the days, so that 36 hours would be less than a day.
    let by_length = is_interval(&left.data_type) && is_interval(&right.data_type);
    let key = |operand: Typed| match by_length {
        true => Udf::new("interval length", DataType::Decimal128(38, 10)).by_column(vec![operand], |columns| {
            let lengths = Interval::all_of(&columns[0])?.into_iter().map(|interval| Some(interval?.length()));
            Ok(Arc::new(lengths.collect::<Decimal128Array>()))
        }),
        false => operand.expr,
    };
    Ok(binary_expr(key(left), op, key(right)))
}

/// Returns an operand in the type in which it is compared with a value of the other type.
pub fn for_comparison(scope: &Arc<Scope>, operand: Typed, other: &DataType) -> Result<Typed> {
    let to = match (pg_type_of(&operand.data_type), pg_type_of(other)) {
        (_, Type::TEXT | Type::JSON) => return Ok(operand),
        (_, others) if literal_text(&operand.expr).is_some() => others,
        (Type::DATE, Type::TIMESTAMP) => Type::TIMESTAMP,
        (Type::DATE | Type::TIMESTAMP, Type::TIMESTAMPTZ) => Type::TIMESTAMPTZ,
        _ => return Ok(operand),
    };
    scope.coerce(operand, &to)
}

/// Compares a value with all or any of the items, which have its type. A NULL leaves the answer open unless another
/// item decides it.
pub fn quantified_comparison(value: &ScalarValue, op: Operator, items: ArrayRef, is_all: bool) -> Result<ScalarValue> {
    let count = items.len();
    let results =
        apply_cmp(op, &ColumnarValue::Scalar(value.clone()), &ColumnarValue::Array(items))?.into_array(count)?;
    let results: &BooleanArray = results.as_boolean();
    let is_decided = if is_all { results.false_count() > 0 } else { results.true_count() > 0 };
    Ok(ScalarValue::Boolean(if is_decided { Some(!is_all) } else { (results.null_count() == 0).then_some(is_all) }))
}
