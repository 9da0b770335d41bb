//! Functions of arrays, and those that return rows. The latter make lists, which are then unnested.

use arrow::datatypes::DataType;
use datafusion::common::internal_err;
use datafusion::error::Result;
use datafusion::functions::core::expr_fn::{greatest, nullif};
use datafusion::functions_nested::expr_fn::{array_length, gen_series};
use datafusion::logical_expr::{Expr, cast, lit, when};

use super::call::{Call, Function};
use super::series::series;
use crate::result_column::ResultColumn;
use crate::udf::{Typed, Udf};
use crate::values::array_of;

/// The name of the call that stands for `ARRAY(subquery)` until the rule for subqueries replaces it.
pub const ARRAY_OF_ROWS: &str = "array of rows";

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "array" => array_of_rows,
        "array_length" | "array_upper" => length,
        "array_lower" => |call| when(length(call)?.is_not_null(), lit(1_i32)).end(),
        "array_position" | "cardinality" | "array_ndims" => |call| Ok(cast(call.in_datafusion()?, DataType::Int32)),
        "generate_subscripts" => |call| Ok(cast(up_to(length(call)?), DataType::new_list(DataType::Int32, true))),
        "ordinality" => |call| {
            let lengths = call.arguments.iter().map(|list| cast(array_length(list.expr.clone()), DataType::Int64));
            Ok(up_to(greatest(lengths.collect())))
        },
        "array_remove" => remove,
        "array_replace" => |call| call.datafusion_function("array_replace_all", call.arguments.clone()),
        "generate_series" => series,
        _ => return None,
    })
}

fn up_to(last: Expr) -> Expr {
    gen_series(lit(1_i64), cast(last, DataType::Int64), lit(1_i64))
}

fn array_of_rows(call: &Call) -> Result<Expr> {
    let [rows] = call.exactly()?;
    let Expr::ScalarSubquery(subquery) = &rows.expr else { return call.in_datafusion() };
    let item = ResultColumn::all_of(&subquery.subquery, call.scope).swap_remove(0);
    let udf = Udf::new(ARRAY_OF_ROWS, DataType::new_list(item.data_type.clone(), true)).volatile();
    let udf = array_of(&item.pg_type).into_iter().fold(udf, Udf::of_type);
    let rows = Typed { data_type: item.data_type, ..rows };
    Ok(udf.by_column(vec![rows], |_| internal_err!("ARRAY of a subquery is not supported here")))
}

/// An empty array has no dimensions, and so no length. With one argument the function is DataFusion's.
fn length(call: &Call) -> Result<Expr> {
    if call.arguments.len() == 1 {
        return call.in_datafusion();
    }
    let length = call.datafusion_function("array_length", call.arguments.clone())?;
    Ok(nullif(cast(length, DataType::Int32), lit(0_i32)))
}

/// DataFusion's function removes only the first match, and no NULL.
fn remove(call: &Call) -> Result<Expr> {
    let [array, item] = call.exactly()?;
    let without_nulls = call.datafusion_function("array_compact", vec![array.clone()])?;
    if item.data_type.is_null() {
        return Ok(without_nulls);
    }
    when(item.expr.clone().is_null(), without_nulls)
        .otherwise(call.datafusion_function("array_remove_all", vec![array, item])?)
}
