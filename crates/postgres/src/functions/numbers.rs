//! Rounding, sums and means.

use std::sync::Arc;

use arrow::array::{AsArray, Float64Array};
use arrow::compute::binary;
use arrow::datatypes::{DataType, Float64Type, Int32Type};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, cast, lit};
use postgres_types::Type;

use super::call::{Call, Function};
use crate::udf::{Typed, Udf};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "round" => |call| rounded(call, f64::round),
        "trunc" => |call| rounded(call, f64::trunc),
        "floor" => |call| rounded(call, f64::floor),
        "ceil" => |call| rounded(call, f64::ceil),
        "sum" | "avg" => aggregate,
        _ => return None,
    })
}

/// `to_whole` is how PostgreSQL rounds a `numeric` in this function.
fn rounded(call: &Call, to_whole: fn(f64) -> f64) -> Result<Expr> {
    let (number, places) = match &call.arguments[..] {
        [number] => (number, None),
        [number, places] => (number, Some(call.scope.if_open(places.clone(), &Type::INT4)?)),
        _ => return Err(call.mismatch()),
    };
    let number = call.scope.if_open(number.clone(), &Type::FLOAT8)?;
    let is_floating = number.data_type.is_floating();
    match places {
        _ if number.data_type == DataType::Float64 && call.is_exact(&number) => {
            let places = places.map(|places| call.scope.coerce(places, &Type::INT4)).transpose()?;
            Ok(as_decimal_would(number, places, call.name, to_whole))
        }
        // Half of a floating-point number goes to the even neighbour.
        None if call.name == "round" && (is_floating || number.data_type.is_integer()) => {
            let udf = Udf::new("round to even", DataType::Float64);
            Ok(udf.by_column(vec![call.scope.coerce(number, &Type::FLOAT8)?], |columns| {
                Ok(Arc::new(columns[0].as_primitive::<Float64Type>().unary(f64::round_ties_even) as Float64Array))
            }))
        }
        // The scale of the result follows the places only if DataFusion need not cast them.
        Some(Typed { expr: Expr::Literal(places, _), .. })
            if call.name == "round" && places.data_type().is_integer() =>
        {
            let places = Typed { expr: lit(places.cast_to(&DataType::Int32)?), data_type: DataType::Int32 };
            call.datafusion_function(call.name, vec![number, places])
        }
        _ => call.datafusion_function(call.name, [number].into_iter().chain(places).collect()),
    }
}

/// Rounds a float that stands for a `numeric`. As a float, 4.35 * 100 is a little less than 435, so a value that misses
/// a whole or half unit only in its last digit is moved onto it first.
pub fn as_decimal_would(number: Typed, places: Option<Typed>, name: &str, to_whole: fn(f64) -> f64) -> Expr {
    let round = move |number: f64, places: i32| {
        let unit = 10_f64.powi(places.clamp(-300, 300).abs());
        let scaled = if places < 0 { number / unit } else { number * unit };
        // A float this large has no fraction to speak of.
        if scaled.abs() >= (1_u64 << f64::MANTISSA_DIGITS) as f64 {
            return number;
        }
        let half = (scaled * 2.0).round() / 2.0;
        let is_near = (scaled - half).abs() <= (scaled.abs() * 4.0 * f64::EPSILON).min(1e-3);
        // Adding zero turns a negative zero into zero, as `numeric` has only one.
        let whole = to_whole(if is_near { half } else { scaled }) + 0.0;
        if places < 0 { whole * unit } else { whole / unit }
    };
    let places = places.unwrap_or(Typed { expr: lit(0_i32), data_type: DataType::Int32 });
    Udf::new(format!("{name} as decimal"), DataType::Float64).by_column(vec![number, places], move |columns| {
        let (numbers, places) = (columns[0].as_primitive::<Float64Type>(), columns[1].as_primitive::<Int32Type>());
        let results: Float64Array = binary(numbers, places, round)?;
        Ok(Arc::new(results))
    })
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
