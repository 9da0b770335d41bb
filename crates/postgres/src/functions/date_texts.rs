//! `to_char`, `to_date` and `to_timestamp`. A pattern with a `%` in it is DataFusion's.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, StringArray, TimestampMicrosecondArray};
use arrow::datatypes::{DataType, Date32Type, Float64Type, Int64Type};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, cast, lit, when};
use postgres_types::Type;

use super::call::{Call, Function};
use super::casts::literal_text;
use super::dates::{as_timestamp, has_zone, instant};
use crate::error::{out_of_range, sql_error};
use crate::udf::{LastCompiled, Typed, text};
use crate::values::{Pattern, moments, strict_cast};

pub fn find(name: &str) -> Option<Function> {
    match name {
        "to_char" => Some(to_char),
        "to_date" | "to_timestamp" => Some(from_text),
        _ => None,
    }
}

/// Plans the call for the style of its pattern. `own` plans it for PostgreSQL's.
fn by_style(call: &Call, returns: &DataType, own: impl FnOnce(Typed, Typed) -> Result<Expr>) -> Result<Expr> {
    let [value, pattern] = &call.arguments[..] else { return call.in_datafusion() };
    let pattern = call.scope.coerce(pattern.clone(), &Type::TEXT)?;
    match literal_text(&pattern.expr) {
        Some(written) if written.contains('%') => call.in_datafusion(),
        Some(_) => own(value.clone(), pattern),
        None => {
            let in_datafusion = call.datafusion_function(call.name, vec![value.clone(), pattern.clone()])?;
            let is_datafusions = pattern.expr.clone().like(lit(r"%\%%"));
            when(is_datafusions, cast(in_datafusion, returns.clone())).otherwise(own(value.clone(), pattern)?)
        }
    }
}

fn to_char(call: &Call) -> Result<Expr> {
    by_style(call, &DataType::Utf8, |value, pattern| {
        let value = as_timestamp(call, value)?;
        let (patterns, zone) = (LastCompiled::new(Pattern::new), has_zone(&value).then(|| call.scope.zone.clone()));
        Ok(call.udf(DataType::Utf8).by_column(vec![value, pattern], move |columns| {
            let written = strict_cast(&columns[1], &DataType::Utf8)?;
            let write = |(moment, written)| Ok(patterns.get(written)?.write(moment, zone.as_ref()));
            let rows = moments(&columns[0])?.zip(written.as_string::<i32>());
            let texts = rows.map(|(moment, written)| moment?.zip(written).map(write).transpose());
            Ok(Arc::new(texts.collect::<Result<StringArray>>()?))
        }))
    })
}

fn from_text(call: &Call) -> Result<Expr> {
    let (zone, is_date) = (call.scope.zone.clone(), call.name == "to_date");
    let returns = if is_date { DataType::Date32 } else { zone.timestamp_type() };
    if let ([seconds], false) = (&call.arguments[..], is_date)
        && (seconds.data_type.is_numeric() || seconds.data_type.is_null())
    {
        return Ok(call
            .udf(returns.clone())
            .by_column(call.taking(&[Type::FLOAT8], 0)?, move |columns| from_epoch(&columns[0], &returns)));
    }
    by_style(call, &returns, |value, pattern| {
        let patterns = LastCompiled::new(Pattern::new);
        let misfit = format!("a text does not fit the pattern of {}, or is no date", call.name);
        Ok(call.udf(returns.clone()).by_row(vec![call.scope.coerce(value, &Type::TEXT)?, pattern], move |row| {
            let (clock, own_zone) =
                patterns.get(text(&row[1]))?.read(text(&row[0])).ok_or_else(|| sql_error("22007", &misfit))?;
            if is_date {
                return Ok(ScalarValue::Date32(Some(Date32Type::from_naive_date(clock.date()))));
            }
            let moment = own_zone.as_ref().unwrap_or(&zone).instant(clock).ok_or_else(|| out_of_range("timestamp"))?;
            Ok(instant(moment.and_utc(), &zone))
        }))
    })
}

fn from_epoch(seconds: &ArrayRef, returns: &DataType) -> Result<ArrayRef> {
    let micros: Float64Array = seconds.as_primitive::<Float64Type>().unary(|seconds| (seconds * 1e6).round());
    let micros: TimestampMicrosecondArray =
        strict_cast(&micros, &DataType::Int64)?.as_primitive::<Int64Type>().reinterpret_cast();
    Ok(Arc::new(micros.with_data_type(returns.clone())))
}
