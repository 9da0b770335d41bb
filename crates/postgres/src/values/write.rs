//! Writes values in PostgreSQL's text forms, for results and for casts to text.

use std::fmt::{Display, LowerExp};

use arrow::array::{Array, AsArray, ListArray, StringArray};
use arrow::datatypes::{DataType, Field, Float32Type, Float64Type, Time64MicrosecondType, TimeUnit};
use arrow::json::writer::{EncoderOptions, make_encoder};
use chrono::{NaiveDateTime, Timelike};
use datafusion::error::Result;

use super::columns::{moments, strict_cast};
use super::interval::{Interval, clock_text};
use super::types::{UNCONSTRAINED_NUMERIC, sent_type};
use super::zone::{Zone, offset_text};

/// A timestamp with time zone is written in this zone.
pub fn write_text(column: &dyn Array, zone: &Zone) -> Result<StringArray> {
    let Some(data_type) = sent_type(column.data_type()) else { return json(column) };
    let column = strict_cast(column, &data_type)?;
    let by_arrow = |column: &dyn Array| Ok(strict_cast(column, &DataType::Utf8)?.as_string::<i32>().clone());
    Ok(match &data_type {
        DataType::Boolean => column.as_boolean().iter().map(|flag| Some(if flag? { "t" } else { "f" })).collect(),
        DataType::Float32 => {
            column.as_primitive::<Float32Type>().iter().map(|number| Some(float(number?, 1e6))).collect()
        }
        DataType::Float64 => {
            column.as_primitive::<Float64Type>().iter().map(|number| Some(float(number?, 1e15))).collect()
        }
        // The zeros at the end come from Arrow's fixed scale, not from the query.
        &UNCONSTRAINED_NUMERIC => {
            by_arrow(&column)?.iter().map(|number| Some(number?.trim_end_matches('0').trim_end_matches('.'))).collect()
        }
        DataType::Date64 => return by_arrow(&strict_cast(&column, &DataType::Date32)?),
        DataType::Time32(_) | DataType::Time64(_) => {
            let times = strict_cast(&column, &DataType::Time64(TimeUnit::Microsecond))?;
            times
                .as_primitive::<Time64MicrosecondType>()
                .iter()
                .map(|time| Some(clock_text(time?.unsigned_abs())))
                .collect()
        }
        DataType::Timestamp(_, own_zone) => {
            let write = |moment: NaiveDateTime| match own_zone.is_some().then(|| zone.at(moment)) {
                Some(local) => timestamp(local.naive_local()) + &offset_text(local.offset().local_minus_utc()),
                None => timestamp(moment),
            };
            moments(&column)?.map(|moment| Ok(moment?.map(write))).collect::<Result<_>>()?
        }
        DataType::Interval(_) | DataType::Duration(_) => {
            Interval::all_of(&column)?.into_iter().map(|interval| Some(interval?.to_string())).collect()
        }
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => {
            let hex = |row: usize| arrow::util::display::array_value_to_string(&column, row).ok();
            (0..column.len())
                .map(|row| column.is_valid(row).then(|| hex(row)).flatten().map(|hex| format!("\\x{hex}")))
                .collect()
        }
        DataType::List(_) => write_arrays(column.as_list(), &write_text(column.as_list::<i32>().values(), zone)?),
        _ => return by_arrow(&column),
    })
}

/// Writes the fewest digits that give the number back, with an exponent from `large` on.
fn float<F: Copy + Display + LowerExp + Into<f64>>(number: F, large: f64) -> String {
    let size = number.into().abs();
    if size.is_infinite() {
        return number.to_string().replace("inf", "Infinity");
    }
    if size.is_nan() || size == 0.0 || (f64::from(1e-4_f32)..large).contains(&size) {
        return number.to_string();
    }
    let text = format!("{number:e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default())
}

fn timestamp(moment: NaiveDateTime) -> String {
    let micros = u64::from(moment.num_seconds_from_midnight()) * 1_000_000 + u64::from(moment.nanosecond() / 1000);
    format!("{} {}", moment.date(), clock_text(micros))
}

/// Writes each list, given the texts of all items.
pub fn write_arrays(lists: &ListArray, items: &StringArray) -> StringArray {
    let item = |index: i32| {
        let Some(text) = items.is_valid(index as usize).then(|| items.value(index as usize)) else {
            return "NULL".to_owned();
        };
        let is_special = |letter: char| letter.is_ascii_whitespace() || "{},\"\\".contains(letter);
        if text.is_empty() || text.eq_ignore_ascii_case("null") || text.contains(is_special) {
            format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
        } else {
            text.to_owned()
        }
    };
    let array = |(row, ends): (usize, &[i32])| {
        lists.is_valid(row).then(|| format!("{{{}}}", (ends[0]..ends[1]).map(item).collect::<Vec<_>>().join(",")))
    };
    lists.offsets().windows(2).enumerate().map(array).collect()
}

fn json(column: &dyn Array) -> Result<StringArray> {
    let field = Field::new("", column.data_type().clone(), true).into();
    let options = EncoderOptions::default().with_explicit_nulls(true);
    let mut encoder = make_encoder(&field, column, &options)?;
    let text = |row: usize| {
        if encoder.is_null(row) {
            return None;
        }
        let mut text = Vec::new();
        encoder.encode(row, &mut text);
        Some(String::from_utf8_lossy(&text).into_owned())
    };
    Ok((0..column.len()).map(text).collect())
}
