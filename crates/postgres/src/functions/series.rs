//! `generate_series`, as a stream of rows or as a list.

use std::sync::Arc;

use arrow::array::TimestampMicrosecondArray;
use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::TreeNode;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, Volatility, cast};
use postgres_types::Type;

use super::call::Call;
use crate::error::{out_of_range, sql_error};
use crate::udf::Typed;
use crate::values::{Interval, Zone, list, moments, pg_type_of};

/// A series of timestamps that is not streamed is held whole, outside the memory limit, and cannot be cancelled.
const MAX_SERIES_LENGTH: usize = 1 << 20;

/// Returns the arguments with which DataFusion's table function streams this series, and the type of its values. That
/// function takes only constants, and cannot step over the changes of a zone's clocks.
pub fn streamed_series(call: &Call) -> Result<Option<(Vec<Expr>, DataType)>> {
    if !call.arguments.iter().all(|argument| is_constant(&argument.expr)) {
        return Ok(None);
    }
    if call.arguments.iter().all(|argument| argument.data_type.is_integer()) {
        let bounds = call.arguments.iter().map(|bound| cast(bound.expr.clone(), DataType::Int64));
        return Ok(Some((bounds.collect(), DataType::Int64)));
    }
    let Some(to) = timestamp_type(call).filter(|to| *to == Type::TIMESTAMP || call.scope.zone.is_utc()) else {
        return Ok(None);
    };
    let arguments = call.taking(&[to.clone(), to, Type::INTERVAL], 0)?;
    let in_nanoseconds = |bound: &Typed| cast(bound.expr.clone(), DataType::Timestamp(TimeUnit::Nanosecond, None));
    let bounds = vec![in_nanoseconds(&arguments[0]), in_nanoseconds(&arguments[1]), arguments[2].expr.clone()];
    Ok(Some((bounds, arguments[0].data_type.clone())))
}

fn is_constant(expr: &Expr) -> bool {
    let varies = |part: &Expr| {
        Ok(match part {
            Expr::ScalarFunction(call) => call.func.signature().volatility == Volatility::Volatile,
            Expr::OuterReferenceColumn(..) | Expr::ScalarSubquery(_) | Expr::Placeholder(_) => true,
            _ => false,
        })
    };
    !expr.exists(varies).unwrap_or(true)
}

/// Returns the type of a series' values, if they are timestamps.
fn timestamp_type(call: &Call) -> Option<Type> {
    let types: Vec<_> = call.arguments.iter().map(|argument| pg_type_of(&argument.data_type)).collect();
    Some(match &types[..] {
        [first, last, _]
            if *first != Type::TIMESTAMPTZ && *last != Type::TIMESTAMPTZ && types.contains(&Type::TIMESTAMP) =>
        {
            Type::TIMESTAMP
        }
        [_, _, _] if types.contains(&Type::DATE) || types.contains(&Type::TIMESTAMPTZ) => Type::TIMESTAMPTZ,
        _ => return None,
    })
}

pub fn series(call: &Call) -> Result<Expr> {
    let Some(to) = timestamp_type(call) else { return call.in_datafusion() };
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
