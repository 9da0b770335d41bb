//! Rounding, sums and means.

use std::sync::Arc;

use arrow::array::{AsArray, Float64Array};
use arrow::datatypes::{DataType, Float64Type};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, cast, lit};
use postgres_types::Type;

use super::call::{Call, Function};
use crate::udf::Typed;

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "round" => round,
        "sum" | "avg" => aggregate,
        _ => return None,
    })
}

/// A half goes to the even number if it is floating point, and away from zero otherwise.
fn round(call: &Call) -> Result<Expr> {
    match &call.arguments[..] {
        [number] if number.data_type.is_integer() || (number.data_type.is_floating() && !call.is_exact(number)) => {
            Ok(call.udf(DataType::Float64).by_column(call.taking(&[Type::FLOAT8], 0)?, |columns| {
                Ok(Arc::new(columns[0].as_primitive::<Float64Type>().unary(f64::round_ties_even) as Float64Array))
            }))
        }
        // The scale of the result follows the places only if DataFusion need not cast them.
        [number, Typed { expr: Expr::Literal(places, _), .. }] if places.data_type().is_integer() => {
            let places = Typed { expr: lit(places.cast_to(&DataType::Int32)?), data_type: DataType::Int32 };
            call.datafusion_function(call.name, vec![number.clone(), places])
        }
        _ => call.in_datafusion(),
    }
}

/// The call's argument is DataFusion's aggregate, whose own argument is widened here.
fn aggregate(call: &Call) -> Result<Expr> {
    let [Typed { mut expr, .. }] = call.exactly()?;
    let arguments = match &mut expr {
        Expr::AggregateFunction(aggregate) => &mut aggregate.params.args[..],
        Expr::WindowFunction(window) => &mut window.params.args[..],
        _ => &mut [],
    };
    if let [argument] = arguments {
        let wider = match (call.name, Typed::new(argument.clone(), call.schema)?.data_type) {
            // The sum of bigints is numeric: it does not overflow, and keeps the fraction when it is divided.
            ("sum", DataType::Int64) if call.has_source(argument, |source| *source == DataType::Int64) => {
                Some(DataType::Decimal128(28, 0))
            }
            // DataFusion cuts a mean off four places after those of its argument.
            ("avg", DataType::Decimal128(_, ..10)) => Some(DataType::Decimal128(38, 10)),
            _ => None,
        };
        wider.into_iter().for_each(|wider| *argument = cast(argument.clone(), wider));
    }
    Ok(expr)
}
