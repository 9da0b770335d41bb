//! Percentiles. DataFusion lacks the discrete one, and interpolates the continuous one to six digits only.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{SortOptions, sort};
use arrow::datatypes::{DataType, Float64Type};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::Expr;
use postgres_types::Type;

use super::call::{Call, Function};
use crate::error::sql_error;
use crate::udf::Typed;

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "percentile_cont" => |call| {
            let [values, fraction, is_descending] = call.exactly()?;
            let values = call.scope.coerce(values, &Type::FLOAT8_ARRAY)?;
            percentile(call, [values, fraction, is_descending], |sorted, fraction| {
                let numbers = sorted.as_primitive::<Float64Type>();
                let place = fraction * (numbers.len() - 1) as f64;
                let [below, above] = [place.floor(), place.ceil()].map(|place| numbers.value(place as usize));
                Ok(if below == above { below } else { below + place.fract() * (above - below) }.into())
            })
        },
        "percentile_disc" => |call| {
            percentile(call, call.exactly()?, |sorted, fraction| {
                ScalarValue::try_from_array(sorted, ((fraction * sorted.len() as f64).ceil() as usize).max(1) - 1)
            })
        },
        _ => return None,
    })
}

/// The arguments are the list of a group's values, the fraction, and whether the order is descending. `pick`
/// gets at least one value, and no NULL.
fn percentile(call: &Call, arguments: [Typed; 3], pick: fn(&ArrayRef, f64) -> Result<ScalarValue>) -> Result<Expr> {
    let [values, fraction, is_descending] = arguments;
    let DataType::List(item) = &values.data_type else { return Err(call.mismatch()) };
    let udf = call.udf(item.data_type().clone());
    Ok(udf.by_row(vec![values, call.scope.coerce(fraction, &Type::FLOAT8)?, is_descending], move |row| {
        let fraction = f64::try_from(row[1].clone())?;
        if !(0.0..=1.0).contains(&fraction) {
            return Err(sql_error("22003", "a percentile must be between 0 and 1"));
        }
        let options = SortOptions { descending: bool::try_from(row[2].clone())?, nulls_first: false };
        let sorted = sort(&row[0].to_array()?.as_list::<i32>().value(0), Some(options))?;
        match sorted.len() - sorted.logical_null_count() {
            0 => Ok(ScalarValue::Null),
            count => pick(&sorted.slice(0, count), fraction),
        }
    }))
}
