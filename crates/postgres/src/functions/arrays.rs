//! Functions of arrays, and those that return rows. The latter make lists, which are then unnested.

use std::sync::Arc;

use arrow::array::TimestampMicrosecondArray;
use arrow::datatypes::DataType;
use datafusion::common::{ScalarValue, internal_err};
use datafusion::error::Result;
use datafusion::functions::core::expr_fn::{greatest, nullif};
use datafusion::functions_nested::expr_fn::{array_length, gen_series};
use datafusion::logical_expr::{Expr, cast, lit, when};
use postgres_types::Type;

use super::call::{Call, Function};
use crate::error::{out_of_range, sql_error};
use crate::result_column::ResultColumn;
use crate::udf::{Typed, Udf};
use crate::values::{Interval, Zone, array_of, list, moments, pg_type_of};

/// The name of the call that stands for `ARRAY(subquery)` until the rule for subqueries replaces it.
pub const ARRAY_OF_ROWS: &str = "array of rows";
/// A series of timestamps is held whole, outside the memory limit.
const MAX_SERIES_LENGTH: usize = 1 << 24;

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

fn series(call: &Call) -> Result<Expr> {
    let types: Vec<_> = call.arguments.iter().map(|argument| pg_type_of(&argument.data_type)).collect();
    let to = match &types[..] {
        [first, last, _]
            if *first != Type::TIMESTAMPTZ && *last != Type::TIMESTAMPTZ && types.contains(&Type::TIMESTAMP) =>
        {
            Type::TIMESTAMP
        }
        [_, _, _] if types.contains(&Type::DATE) || types.contains(&Type::TIMESTAMPTZ) => Type::TIMESTAMPTZ,
        _ => return call.in_datafusion(),
    };
    let arguments = call.taking(&[to.clone(), to.clone(), Type::INTERVAL], 0)?;
    let data_type = arguments[0].data_type.clone();
    let zone = if to == Type::TIMESTAMPTZ { call.scope.zone.clone() } else { Zone::utc() };
    Ok(call.udf(DataType::new_list(data_type.clone(), true)).by_row(arguments, move |row| {
        let bounds = moments(&ScalarValue::iter_to_array(row[..2].to_vec())?)?.collect::<Result<Option<Vec<_>>>>()?;
        let (Some(&[first, last]), Some(step)) = (bounds.as_deref(), Interval::all_of(&row[2].to_array()?)?[0]) else {
            return Ok(ScalarValue::Null);
        };
        if step.length() == 0 {
            return Err(sql_error("22023", "the step of a series cannot be zero"));
        }
        let after = |moment| step.added_to(moment, &zone).ok_or_else(|| out_of_range("timestamp"));
        let (is_rising, mut next, mut micros) = (step.length() > 0, first, Vec::new());
        while if is_rising { next <= last } else { next >= last } {
            if micros.len() == MAX_SERIES_LENGTH {
                return Err(sql_error("54000", "the series is too long for a server"));
            }
            micros.push(next.and_utc().timestamp_micros());
            next = after(next)?;
        }
        Ok(list(Arc::new(TimestampMicrosecondArray::from(micros).with_data_type(data_type.clone()))))
    }))
}
