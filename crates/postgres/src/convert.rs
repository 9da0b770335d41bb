//! Converts a column to one of PostgreSQL's types, as a cast does there.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, Float64Array, Int32Array, IntervalMonthDayNanoArray, ListArray, ListBuilder,
    StringArray, StringBuilder, TimestampMicrosecondArray,
};
use arrow::datatypes::{DataType, Field, Float64Type, TimeUnit};
use chrono::SubsecRound;
use datafusion::error::Result;
use postgres_types::Type;

use crate::error::{sql_error, unsupported};
use crate::scope::Scope;
use crate::values::{
    Interval, NO_MODIFIER, TIMESTAMP, arrow_type, element_of, is_name_of_oid, map_moments, max_length, read_array,
    read_bytes, read_moment, strict_cast, type_name, write_text,
};

/// Returns whether Arrow's cast gives PostgreSQL's result. The optimizer can see through such a cast.
pub fn is_plain_cast(from: &DataType, to: &Type, modifier: i32) -> bool {
    let is_date = matches!(from, DataType::Date32 | DataType::Date64);
    from.is_null()
        || match *to {
            Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME | Type::UNKNOWN => {
                modifier == NO_MODIFIER && (from.is_string() || from.is_integer() || *from == DataType::Boolean)
            }
            Type::FLOAT4 | Type::FLOAT8 => from.is_numeric(),
            Type::NUMERIC => from.is_integer() || from.is_decimal(),
            Type::DATE => is_date || matches!(from, DataType::Timestamp(_, None)),
            Type::TIMESTAMP => is_date || (*from == TIMESTAMP && modifier == NO_MODIFIER),
            Type::TIMESTAMPTZ => matches!(from, DataType::Timestamp(_, Some(_))) && modifier == NO_MODIFIER,
            Type::INT2 | Type::INT4 | Type::INT8 | Type::OID => from.is_integer(),
            _ => is_name_of_oid(to) && from.is_integer(),
        }
}

pub fn convert(column: &ArrayRef, to: &Type, modifier: i32, scope: &Scope) -> Result<ArrayRef> {
    let zone = &scope.zone;
    let target = arrow_type(to, modifier, zone).ok_or_else(|| unsupported(type_name(to, modifier)))?;
    let converted: ArrayRef = match (column.data_type(), &target) {
        (from, _) if is_plain_cast(from, to, modifier) => Arc::clone(column),
        (DataType::Dictionary(_, values), _) => return convert(&strict_cast(column, values)?, to, modifier, scope),
        (from, DataType::Utf8) => {
            let texts = match from {
                DataType::Boolean => strict_cast(column, &target)?.as_string().clone(),
                _ => write_text(column, zone)?,
            };
            let length = if *to == Type::CHAR { Some(1) } else { max_length(modifier) };
            let end = |text: &str| {
                length.and_then(|length| text.char_indices().nth(length)).map_or(text.len(), |(end, _)| end)
            };
            // The spaces that pad a `char(n)` have no meaning, so it is held without them.
            let padding: &[char] = if *to == Type::BPCHAR { &[' '] } else { &[] };
            let cut = texts.iter().map(|text| text.map(|text| text[..end(text)].trim_end_matches(padding)));
            Arc::new(cut.collect::<StringArray>())
        }
        (from, _) if from.is_string() => read(strict_cast(column, &DataType::Utf8)?.as_string(), to, modifier, scope)?,
        (DataType::List(_), DataType::List(_)) => convert_items(column.as_list(), to, modifier, scope)?,
        (from, _) if from.is_floating() && target.is_integer() => {
            let numbers = strict_cast(column, &DataType::Float64)?;
            Arc::new(numbers.as_primitive::<Float64Type>().unary(f64::round_ties_even) as Float64Array)
        }
        // The shortest digits are rounded, not the binary fraction: 1.005 is a little less as a float.
        (from, DataType::Decimal128(..)) if from.is_floating() => {
            let without_exponent = |number: &str| number.parse::<f64>().unwrap_or(f64::NAN).to_string();
            Arc::new(
                write_text(column, zone)?.iter().map(|number| number.map(without_exponent)).collect::<StringArray>(),
            )
        }
        // Arrow rounds when it lowers a decimal's scale, but not on the way to an integer.
        (from, _) if from.is_decimal() && target.is_integer() => strict_cast(column, &DataType::Decimal128(38, 0))?,
        (DataType::Timestamp(_, Some(_)), DataType::Timestamp(_, None) | DataType::Date32 | DataType::Time64(_)) => {
            map_moments(column, &TIMESTAMP, |utc| Some(zone.at(utc).naive_local()))?
        }
        (DataType::Timestamp(_, None) | DataType::Date32 | DataType::Date64, DataType::Timestamp(_, Some(_))) => {
            map_moments(column, &target, |clock| zone.instant(clock))?
        }
        // PostgreSQL has no such cast. DataFusion counts seconds.
        (DataType::Int64, DataType::Timestamp(_, own_zone)) => {
            strict_cast(&strict_cast(column, &DataType::Timestamp(TimeUnit::Second, own_zone.clone()))?, &target)?
        }
        (DataType::Duration(_), DataType::Interval(_)) => {
            let intervals = Interval::all_of(column)?.into_iter();
            Arc::new(intervals.map(|interval| interval?.to_arrow()).collect::<IntervalMonthDayNanoArray>())
        }
        _ => Arc::clone(column),
    };
    let converted = strict_cast(&converted, &target)?;
    match (&target, u16::try_from(modifier)) {
        (DataType::Timestamp(..), Ok(digits)) => {
            map_moments(&converted, &target, |moment| Some(moment.round_subsecs(digits)))
        }
        _ => Ok(converted),
    }
}

fn convert_items(lists: &ListArray, to: &Type, modifier: i32, scope: &Scope) -> Result<ArrayRef> {
    let items = convert(lists.values(), &element_of(to).unwrap_or(Type::TEXT), modifier, scope)?;
    let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    Ok(Arc::new(ListArray::try_new(field, lists.offsets().clone(), items, lists.nulls().cloned())?))
}

/// Reads texts as values of the type, or as something that Arrow casts to it.
fn read(texts: &StringArray, to: &Type, modifier: i32, scope: &Scope) -> Result<ArrayRef> {
    fn each<T, Column: FromIterator<Option<T>>>(
        texts: &StringArray,
        to: &Type,
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<Column> {
        let invalid = || sql_error("22P02", format!("a text is no valid {}", type_name(to, NO_MODIFIER)));
        texts.iter().map(|text| text.map(|text| read(text).ok_or_else(invalid)).transpose()).collect()
    }
    Ok(match *to {
        Type::DATE | Type::TIMESTAMP | Type::TIMESTAMPTZ => {
            let now = scope.zone.at(scope.started.naive_utc()).naive_local();
            let moments: TimestampMicrosecondArray = each(texts, to, |text| {
                let (clock, zone) = read_moment(text, now)?;
                let moment =
                    if *to == Type::TIMESTAMPTZ { zone.as_ref().unwrap_or(&scope.zone).instant(clock)? } else { clock };
                Some(moment.and_utc().timestamp_micros())
            })?;
            Arc::new(moments.with_timezone_opt((*to == Type::TIMESTAMPTZ).then(|| Arc::clone(scope.zone.name()))))
        }
        Type::INTERVAL => Arc::new(each::<_, IntervalMonthDayNanoArray>(texts, to, Interval::read)?),
        Type::BYTEA => Arc::new(each::<_, BinaryArray>(texts, to, read_bytes)?),
        _ if is_name_of_oid(to) => {
            let missing = || sql_error("42704", format!("a text names no {}", to.name()));
            let oids = texts.iter().map(|text| text.map(|text| scope.oid_of(to, text).ok_or_else(missing)).transpose());
            Arc::new(oids.collect::<Result<Int32Array>>()?)
        }
        _ if element_of(to).is_some() => {
            let mut lists = ListBuilder::new(StringBuilder::new());
            lists.extend(each::<_, Vec<_>>(texts, to, read_array)?);
            convert_items(&lists.finish(), to, modifier, scope)?
        }
        _ => Arc::new(texts.iter().map(|text| text.map(str::trim)).collect::<StringArray>()),
    })
}
