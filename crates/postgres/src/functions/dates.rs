//! Functions of dates and timestamps.

use std::sync::Arc;

use arrow::datatypes::DataType;
use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, lit};
use postgres_types::Type;

use super::call::{Call, Function};
use super::casts::literal_text;
use super::comparisons::for_comparison;
use crate::error::{out_of_range, sql_error};
use crate::udf::{Typed, Udf, integer, text};
use crate::values::{Interval, TIMESTAMP, Zone, is_interval, map_moments, pg_type_of};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "now" | "current_timestamp" | "transaction_timestamp" | "statement_timestamp" => |call| Ok(now(call).expr),
        "current_date" | "today" => |call| Ok(call.scope.coerce(now(call), &Type::DATE)?.expr),
        "localtimestamp" => |call| Ok(call.scope.coerce(now(call), &Type::TIMESTAMP)?.expr),
        "localtime" | "current_time" => |call| Ok(call.scope.coerce(now(call), &Type::TIME)?.expr),
        "clock_timestamp" => |call| {
            let zone = call.scope.zone.clone();
            Ok(call.udf(zone.timestamp_type()).volatile().by_row(Vec::new(), move |_| Ok(instant(Utc::now(), &zone))))
        },
        "make_date" => {
            |call| call.datafusion_function(call.name, call.taking(&[Type::INT4, Type::INT4, Type::INT4], 0)?)
        }
        "make_time" => |call| {
            let day = [1970, 1, 1].map(|part: i32| Typed { expr: lit(part), data_type: DataType::Int32 });
            let arguments = day.into_iter().chain(call.exactly::<3>()?).collect();
            make_timestamp(&Call { arguments, ..*call }, &Type::TIME)
        },
        "make_timestamp" => |call| make_timestamp(call, &Type::TIMESTAMP),
        "make_timestamptz" => |call| make_timestamp(call, &Type::TIMESTAMPTZ),
        "date_bin" => date_bin,
        "age" => age,
        "timezone" => at_time_zone,
        _ => return None,
    })
}

pub fn instant(moment: DateTime<Utc>, zone: &Zone) -> ScalarValue {
    ScalarValue::TimestampMicrosecond(Some(moment.timestamp_micros()), Some(Arc::clone(zone.name())))
}

fn now(call: &Call) -> Typed {
    Typed { expr: lit(instant(call.scope.started, &call.scope.zone)), data_type: call.scope.zone.timestamp_type() }
}

fn make_timestamp(call: &Call, to: &Type) -> Result<Expr> {
    let parts = call.taking(&[Type::INT4, Type::INT4, Type::INT4, Type::INT4, Type::INT4, Type::FLOAT8], 0)?;
    let expr = Udf::new("make_timestamp", TIMESTAMP).by_row(parts, |row| {
        let part = |place: usize| u32::try_from(integer(&row[place])?).ok();
        let micros = (f64::try_from(row[5].clone())? * 1e6).round() as i64;
        let moment =
            || NaiveDate::from_ymd_opt(integer(&row[0])?, part(1)?, part(2)?)?.and_hms_opt(part(3)?, part(4)?, 0);
        let minute =
            moment().filter(|_| (0..=60_000_000).contains(&micros)).ok_or_else(|| out_of_range("timestamp"))?;
        Ok(ScalarValue::TimestampMicrosecond(Some(minute.and_utc().timestamp_micros() + micros), None))
    });
    Ok(call.scope.coerce(Typed { expr, data_type: TIMESTAMP }, to)?.expr)
}

/// An origin that is written as text is a time in the connection's zone.
fn date_bin(call: &Call) -> Result<Expr> {
    let mut arguments = call.arguments.clone();
    if let [_, value, origin] = &mut arguments[..] {
        *origin = for_comparison(call.scope, origin.clone(), &value.data_type)?;
    }
    call.datafusion_function(call.name, arguments)
}

fn age(call: &Call) -> Result<Expr> {
    let mut arguments = call.arguments.clone();
    if arguments.len() == 1 {
        arguments.insert(0, call.scope.coerce(now(call), &Type::DATE)?);
    }
    call.datafusion_function(call.name, arguments)
}

/// Returns a timestamp as it is. A date or a text becomes a timestamp with time zone, which PostgreSQL prefers.
pub fn as_timestamp(call: &Call, value: Typed) -> Result<Typed> {
    match pg_type_of(&value.data_type) {
        Type::TIMESTAMP => call.scope.coerce(value, &Type::TIMESTAMP),
        Type::TIMESTAMPTZ | Type::DATE | Type::TEXT => call.scope.coerce(value, &Type::TIMESTAMPTZ),
        _ => Err(call.mismatch()),
    }
}

pub fn has_zone(value: &Typed) -> bool {
    matches!(value.data_type, DataType::Timestamp(_, Some(_)))
}

/// Turns an instant into the time on the zone's clocks, or such a time into an instant.
fn at_time_zone(call: &Call) -> Result<Expr> {
    let [zones, value] = call.exactly()?;
    let value = as_timestamp(call, value)?;
    let (is_instant, zones) =
        (has_zone(&value), if is_interval(&zones.data_type) { zones } else { call.scope.coerce(zones, &Type::TEXT)? });
    let returns = if is_instant { TIMESTAMP } else { call.scope.zone.timestamp_type() };
    let shift = move |moment: NaiveDateTime, zone: &Zone| {
        if is_instant { Some(zone.at(moment).naive_local()) } else { zone.instant(moment) }
    };
    if let Some(name) = literal_text(&zones.expr) {
        let zone = named_zone(name)?;
        let udf = Udf::new(format!("at time zone {}", zone.name()), returns.clone());
        return Ok(udf
            .by_column(vec![value], move |columns| map_moments(&columns[0], &returns, |moment| shift(moment, &zone))));
    }
    Ok(call.udf(returns.clone()).by_row(vec![value, zones], move |row| {
        let zone = match row[1].try_as_str() {
            Some(_) => Zone::named(text(&row[1])),
            None => Interval::all_of(&row[1].to_array()?)?[0]
                .and_then(|east| Zone::fixed((east.length() / 1_000_000).try_into().ok()?)),
        };
        let zone = zone.ok_or_else(|| sql_error("22023", "a time zone is not known"))?;
        ScalarValue::try_from_array(&map_moments(&row[0].to_array()?, &returns, |moment| shift(moment, &zone))?, 0)
    }))
}

pub fn named_zone(name: &str) -> Result<Zone> {
    Zone::named(name).ok_or_else(|| sql_error("22023", format!("the time zone {name} is not known")))
}
