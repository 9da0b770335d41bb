//! `extract` and `date_trunc`. A unit that PostgreSQL does not have is left to DataFusion.

use std::sync::Arc;

use arrow::array::Float64Array;
use arrow::datatypes::DataType;
use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, SubsecRound, TimeDelta, Timelike};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, cast};
use postgres_types::Type;

use super::call::{Call, Function};
use super::casts::literal_text;
use super::dates::{as_timestamp, has_zone, named_zone};
use crate::udf::Udf;
use crate::values::{Interval, Zone, is_interval, map_moments, moments, pg_type_of};

pub fn find(name: &str) -> Option<Function> {
    match name {
        "date_part" | "datepart" => Some(extract),
        "date_trunc" | "datetrunc" => Some(truncate),
        _ => None,
    }
}

/// Returns the unit that is the call's first argument, in the singular.
fn unit(call: &Call) -> String {
    let written = call.arguments.first().and_then(|unit| literal_text(&unit.expr)).unwrap_or_default();
    written.to_lowercase().trim_end_matches('s').to_owned()
}

fn extract(call: &Call) -> Result<Expr> {
    let ([_, value], unit) = (call.exactly()?, unit(call));
    let udf = Udf::new(format!("extract {unit}"), DataType::Float64);
    // A time of day has the parts of the interval since midnight.
    if (is_interval(&value.data_type) || pg_type_of(&value.data_type) == Type::TIME)
        && let Some(part) = part_of_interval(&unit)
    {
        return Ok(udf.by_column(vec![value], move |columns| {
            Ok(Arc::new(
                Interval::all_of(&columns[0])?.into_iter().map(|interval| interval.map(part)).collect::<Float64Array>(),
            ))
        }));
    }
    let value = match pg_type_of(&value.data_type) {
        Type::DATE => call.scope.coerce(value, &Type::TIMESTAMP)?,
        Type::TIMESTAMP | Type::TIMESTAMPTZ | Type::TEXT => as_timestamp(call, value)?,
        _ => return Ok(cast(call.in_datafusion()?, DataType::Float64)),
    };
    let Some(part) = part_of_moment(&unit) else { return Ok(cast(call.in_datafusion()?, DataType::Float64)) };
    let zone = if has_zone(&value) { call.scope.zone.clone() } else { Zone::utc() };
    Ok(udf.by_column(vec![value], move |columns| {
        let parts = moments(&columns[0])?.map(|moment| Ok(moment?.map(|moment| part(zone.at(moment)))));
        Ok(Arc::new(parts.collect::<Result<Float64Array>>()?))
    }))
}

fn part_of_moment(unit: &str) -> Option<fn(DateTime<FixedOffset>) -> f64> {
    fn micros(moment: DateTime<FixedOffset>) -> f64 {
        (moment.second() * 1_000_000 + moment.nanosecond() / 1000).into()
    }
    Some(match unit {
        "millennium" => |moment| ((moment.year() + 999) / 1000).into(),
        "century" => |moment| ((moment.year() + 99) / 100).into(),
        "decade" => |moment| (moment.year() / 10).into(),
        "year" => |moment| moment.year().into(),
        "isoyear" => |moment| moment.iso_week().year().into(),
        "quarter" => |moment| moment.quarter().into(),
        "month" => |moment| moment.month().into(),
        "week" => |moment| moment.iso_week().week().into(),
        "day" => |moment| moment.day().into(),
        "doy" => |moment| moment.ordinal().into(),
        "dow" => |moment| moment.weekday().num_days_from_sunday().into(),
        "isodow" => |moment| moment.weekday().number_from_monday().into(),
        "hour" => |moment| moment.hour().into(),
        "minute" => |moment| moment.minute().into(),
        "second" => |moment| micros(moment) / 1e6,
        "millisecond" => |moment| micros(moment) / 1e3,
        "microsecond" => micros,
        "epoch" => |moment| moment.timestamp_micros() as f64 / 1e6,
        "timezone" => |moment| moment.offset().local_minus_utc().into(),
        "timezone_hour" => |moment| (moment.offset().local_minus_utc() / 3600).into(),
        "timezone_minute" => |moment| (moment.offset().local_minus_utc() / 60 % 60).into(),
        _ => return None,
    })
}

fn part_of_interval(unit: &str) -> Option<fn(Interval) -> f64> {
    Some(match unit {
        "decade" => |interval| (interval.months / 120).into(),
        "year" => |interval| (interval.months / 12).into(),
        "month" => |interval| (interval.months % 12).into(),
        "day" => |interval| interval.days.into(),
        "hour" => |interval| (interval.micros / 3_600_000_000) as f64,
        "minute" => |interval| (interval.micros / 60_000_000 % 60) as f64,
        "second" => |interval| (interval.micros % 60_000_000) as f64 / 1e6,
        "millisecond" => |interval| (interval.micros % 60_000_000) as f64 / 1e3,
        "microsecond" => |interval| (interval.micros % 60_000_000) as f64,
        // Here a year has 365.25 days, which is 5.25 more than twelve months have.
        "epoch" => |interval| interval.length() as f64 / 1e6 + f64::from(interval.months / 12) * 5.25 * 86_400.0,
        _ => return None,
    })
}

fn truncate(call: &Call) -> Result<Expr> {
    let (value, zone) = match &call.arguments[..] {
        [_, value] if !matches!(pg_type_of(&value.data_type), Type::TIME | Type::INTERVAL) => {
            (as_timestamp(call, value.clone())?, call.scope.zone.clone())
        }
        [_, value, zone] => {
            let zone = named_zone(literal_text(&zone.expr).ok_or_else(|| call.mismatch())?)?;
            (call.scope.coerce(value.clone(), &Type::TIMESTAMPTZ)?, zone)
        }
        _ => return call.in_datafusion(),
    };
    let (unit, returns) = (unit(call), value.data_type.clone());
    let Some(start) = start_of(&unit) else {
        return call.datafusion_function(call.name, vec![call.arguments[0].clone(), value]);
    };
    // Within a day the offset stays, so that an hour which the clocks repeat remains two hours.
    let keeps_offset = unit == "hour" || unit == "minute" || unit.ends_with("second");
    let zone = if has_zone(&value) { zone } else { Zone::utc() };
    Ok(Udf::new(format!("date_trunc {unit} in {}", zone.name()), returns.clone()).by_column(
        vec![value],
        move |columns| {
            map_moments(&columns[0], &returns, |moment| {
                let local = zone.at(moment);
                let start = start(local.naive_local())?;
                if keeps_offset { start.checked_sub_offset(*local.offset()) } else { zone.instant(start) }
            })
        },
    ))
}

fn start_of(unit: &str) -> Option<fn(NaiveDateTime) -> Option<NaiveDateTime>> {
    fn first_day(year: i32, month: u32) -> Option<NaiveDateTime> {
        NaiveDate::from_ymd_opt(year, month, 1).map(Into::into)
    }
    Some(match unit {
        "millennium" => |clock| first_day((clock.year() - 1) / 1000 * 1000 + 1, 1),
        "century" => |clock| first_day((clock.year() - 1) / 100 * 100 + 1, 1),
        "decade" => |clock| first_day(clock.year() / 10 * 10, 1),
        "year" => |clock| first_day(clock.year(), 1),
        "quarter" => |clock| first_day(clock.year(), clock.month0() / 3 * 3 + 1),
        "month" => |clock| first_day(clock.year(), clock.month()),
        "week" => |clock| {
            clock
                .date()
                .checked_sub_signed(TimeDelta::days(clock.weekday().num_days_from_monday().into()))
                .map(Into::into)
        },
        "day" => |clock| Some(clock.date().into()),
        "hour" => |clock| clock.date().and_hms_opt(clock.hour(), 0, 0),
        "minute" => |clock| clock.date().and_hms_opt(clock.hour(), clock.minute(), 0),
        "second" => |clock| Some(clock.trunc_subsecs(0)),
        "millisecond" => |clock| Some(clock.trunc_subsecs(3)),
        "microsecond" => Some,
        _ => return None,
    })
}
