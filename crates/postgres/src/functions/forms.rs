//! The forms of SQL that are planned as calls, though they are not written as such.

use arrow::array::Array;
use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::functions::core::expr_fn::greatest;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::type_coercion::binary::comparison_coercion;
use datafusion::logical_expr::{Expr, Operator, cast, lit};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use postgres_types::Type;

use super::call::{Call, Function};
use super::casts::literal_text;
use super::comparisons::{compare, comparison, for_comparison, quantified_comparison};
use super::numbers::as_decimal_would;
use crate::error::sql_error;
use crate::udf::{Typed, Udf};
use crate::values::{built_in, parse_type, pg_type_of, read_array};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "cast" => written_cast,
        "case" => case,
        "between" => between,
        "not between" => |call| Ok(!between(call)?),
        "any" | "all" => quantified,
        "coalesce" | "nullif" | "greatest" | "least" => {
            |call| call.datafusion_function(call.name, alike(call, &call.arguments)?)
        }
        "in" | "not in" => |call| {
            let mut values = alike(call, &call.arguments)?.into_iter().map(|value| value.expr);
            Ok(values.next().ok_or_else(|| call.mismatch())?.in_list(values.collect(), call.name == "not in"))
        },
        "subscript" => subscript,
        "bool" | "int2" | "int4" | "int8" | "float4" | "float8" | "text" | "date" | "timestamptz" => {
            |call| Ok(call.taking(&[built_in(call.name).ok_or_else(|| call.mismatch())?], 0)?.swap_remove(0).expr)
        }
        _ => return None,
    })
}

fn written_cast(call: &Call) -> Result<Expr> {
    let [mut value, to] = call.exactly()?;
    let (to, modifier) = literal_text(&to.expr).and_then(parse_type).ok_or_else(|| call.mismatch())?;
    if value.data_type == DataType::Float64
        && matches!(to, Type::INT2 | Type::INT4 | Type::INT8)
        && call.is_exact(&value)
    {
        value.expr = as_decimal_would(value.clone(), None, "round", f64::round);
    }
    // PostgreSQL has no such cast, and DataFusion's own timestamps count nanoseconds.
    if let (Expr::Literal(..), DataType::Timestamp(_, zone), &Type::INT8) = (&value.expr, &value.data_type, &to) {
        return Ok(cast(
            cast(value.expr.clone(), DataType::Timestamp(TimeUnit::Nanosecond, zone.clone())),
            DataType::Int64,
        ));
    }
    let Typed { expr, data_type } = call.scope.cast(value, &to, modifier)?;
    // A bare literal would count as `numeric`.
    Ok(if data_type.is_floating() && matches!(expr, Expr::Literal(..)) { cast(expr, data_type) } else { expr })
}

/// DataFusion gives a CASE the type of its first branch until it coerces types, and that is too late for the planner.
fn case(call: &Call) -> Result<Expr> {
    let [Typed { expr: Expr::Case(mut case), .. }] = call.exactly()? else { return Err(call.mismatch()) };
    let (tested, mut results): (Vec<_>, Vec<_>) =
        case.when_then_expr.iter_mut().map(|(when, then)| (when, then)).unzip();
    results.extend(&mut case.else_expr);
    make_alike(call, results);
    if let Some(operand) = &mut case.expr {
        make_alike(call, [operand].into_iter().chain(tested).collect());
    }
    let case = Expr::Case(case);
    Ok(ExprSimplifier::new(SimplifyContext::default()).coerce(case.clone(), call.schema).unwrap_or(case))
}

/// Branches that PostgreSQL would refuse stay as they are, because DataFusion lets a word stand beside numbers.
fn make_alike(call: &Call, branches: Vec<&mut Box<Expr>>) {
    let values: Result<Vec<_>> = branches.iter().map(|branch| Typed::new(Expr::clone(branch), call.schema)).collect();
    if let Ok(values) = values.and_then(|values| alike(call, &values)) {
        branches.into_iter().zip(values).for_each(|(branch, value)| **branch = value.expr);
    }
}

/// There is nothing before an array's first item. DataFusion would count a negative subscript from the end.
fn subscript(call: &Call) -> Result<Expr> {
    let [index] = call.exactly()?;
    let index = call.scope.if_open(index, &Type::INT4)?;
    Ok(if index.data_type.is_integer() { greatest(vec![index.expr, lit(0_i64)]) } else { index.expr })
}

/// Returns values that are compared, or of which one is picked. A string literal and a parameter take the type of the
/// others. Among dates and timestamps, the type that says most is that of all.
fn alike(call: &Call, values: &[Typed]) -> Result<Vec<Typed>> {
    let typed = values.iter().filter(|value| literal_text(&value.expr).is_none() && !value.data_type.is_null());
    let precedence = |value: &&Typed| match pg_type_of(&value.data_type) {
        Type::TIMESTAMPTZ => 0,
        Type::TIMESTAMP => 1,
        _ => 2,
    };
    let Some(Typed { data_type: common, .. }) = typed.min_by_key(precedence) else { return Ok(values.to_vec()) };
    let convert =
        |value: &Typed| for_comparison(call.scope, call.scope.if_open(value.clone(), &pg_type_of(common))?, common);
    values.iter().map(convert).collect()
}

fn between(call: &Call) -> Result<Expr> {
    let [value, low, high] = call.exactly()?;
    if !value.data_type.is_temporal() {
        return Ok(value.expr.between(low.expr, high.expr));
    }
    Ok(compare(call.scope, value.clone(), Operator::GtEq, low)?.and(compare(call.scope, value, Operator::LtEq, high)?))
}

/// Plans `value op ANY (array)` or the same with ALL.
fn quantified(call: &Call) -> Result<Expr> {
    let [value, array, op] = call.exactly()?;
    let (op, is_all) = (comparison(literal_text(&op.expr).unwrap_or_default())?, call.name == "all");
    let written_items = match &array.expr {
        Expr::ScalarFunction(items) if items.name() == "make_array" => Some(items.args.clone()),
        Expr::Literal(ScalarValue::List(list), _) if list.is_valid(0) => {
            let items = list.value(0);
            Some(
                (0..items.len())
                    .map(|place| ScalarValue::try_from_array(&items, place).map(lit))
                    .collect::<Result<_>>()?,
            )
        }
        text => literal_text(text).map(items_of).transpose()?,
    };
    // As a list after IN, the items are hashed, and can prune a file.
    if let Some(items) = written_items.filter(|_| op == if is_all { Operator::NotEq } else { Operator::Eq }) {
        let items = Call::new(call.scope, call.name, items, call.schema)?.arguments.into_iter();
        let items: Vec<_> =
            items.map(|item| Ok(for_comparison(call.scope, item, &value.data_type)?.expr)).collect::<Result<_>>()?;
        return Ok(if items.is_empty() { lit(is_all) } else { value.expr.in_list(items, is_all) });
    }
    let list_of = |item: &DataType| DataType::new_list(item.clone(), true);
    let array = match array.expr {
        Expr::Placeholder(_) => call.scope.coerce(array, &pg_type_of(&list_of(&value.data_type)))?,
        _ if array.data_type.is_null() => return Ok(lit(ScalarValue::Boolean(None))),
        _ => for_comparison(call.scope, array, &list_of(&value.data_type))?,
    };
    let DataType::List(item) = &array.data_type else {
        return Err(sql_error("42809", "ANY and ALL need an array or a subquery"));
    };
    let common = comparison_coercion(&value.data_type, item.data_type()).ok_or_else(|| call.mismatch())?;
    let operands = [(value, common.clone()), (array, list_of(&common))];
    let operands =
        operands.map(|(operand, data_type)| Typed { expr: cast(operand.expr, data_type.clone()), data_type });
    let udf = Udf::new(format!("{op} {}", call.name), DataType::Boolean);
    Ok(udf.by_row_with_nulls(operands.into(), move |row| match &row[1] {
        ScalarValue::List(items) if !row[1].is_null() => quantified_comparison(&row[0], op, items.value(0), is_all),
        _ => Ok(ScalarValue::Null),
    }))
}

fn items_of(array: &str) -> Result<Vec<Expr>> {
    let items = read_array(array).ok_or_else(|| sql_error("22P02", format!("'{array}' is no valid array")))?;
    Ok(items.into_iter().map(|item| item.map_or(lit(ScalarValue::Null), lit)).collect())
}
