//! The values that Splink's conditions compute with.

use std::borrow::Cow;
use std::cmp::Ordering;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime};
use linkage_engine::text::clock::Clock;

use crate::decimal::Decimal;

const MICROS_PER_DAY: f64 = 86_400e6;

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Null,
    Flag(bool),
    Exact(Decimal),
    Double(f64),
    Text(String),
    Date(NaiveDate),
    Timestamp(NaiveDateTime),
    List(Vec<Cell>),
}

impl Cell {
    pub fn integer(number: i128) -> Self {
        Self::Exact(Decimal::integer(number))
    }

    /// A number with an exponent is a double, as in a literal.
    pub fn parse_number(text: &str) -> Option<Self> {
        Decimal::parse(text.trim()).map(Self::Exact).or_else(|| text.trim().parse().ok().map(Self::Double))
    }

    /// A date or timestamp counts the days since 1970, because that is the unit of a difference.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Exact(number) => Some(number.to_f64()),
            Self::Double(number) => Some(*number),
            Self::Flag(flag) => Some(f64::from(*flag)),
            Self::Text(text) if let Ok(number) = text.trim().parse() => Some(number),
            _ => Some(self.timestamp()?.and_utc().timestamp_micros() as f64 / MICROS_PER_DAY),
        }
    }

    /// A text is read as DuckDB casts it. One with a zone gives the time in UTC.
    pub fn timestamp(&self) -> Option<NaiveDateTime> {
        match self {
            Self::Date(date) => Some(date.and_time(NaiveTime::MIN)),
            Self::Timestamp(moment) => Some(*moment),
            Self::Text(text) => {
                let (date, time) = text.trim().split_once([' ', 'T']).unwrap_or((text.trim(), "0:00"));
                let mut parts = date.splitn(3, ['-', '/']).map(|part| part.parse::<u16>().ok());
                let date =
                    NaiveDate::from_ymd_opt(parts.next()??.into(), parts.next()??.into(), parts.next()??.into())?;
                let clock = Clock::read(time)?;
                Some(date.and_time(clock.time) - clock.offset.unwrap_or_default())
            }
            _ => None,
        }
    }

    pub fn text(&self) -> Option<Cow<'_, str>> {
        Some(match self {
            Self::Text(text) => text.into(),
            Self::Flag(flag) => flag.to_string().into(),
            Self::Exact(number) => number.to_string().into(),
            Self::Double(number) => {
                let text = format!("{number:?}").to_lowercase();
                match text.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
                    Some((digits, power)) => format!("{digits}e{power:+03}").into(),
                    None => text.into(),
                }
            }
            Self::Date(date) => date.to_string().into(),
            Self::Timestamp(moment) => {
                let text = moment.format("%Y-%m-%d %H:%M:%S%.6f").to_string();
                text.trim_end_matches('0').trim_end_matches('.').to_owned().into()
            }
            Self::Null | Self::List(_) => return None,
        })
    }

    /// The memory that the cell takes, with what it points to.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(text) => text.len(),
                Self::List(elements) => elements.iter().map(Self::bytes).sum(),
                _ => 0,
            }
    }

    pub fn list(&self) -> Option<&[Self]> {
        if let Self::List(elements) = self { Some(elements) } else { None }
    }

    /// Returns `None` if either cell is NULL. NaN comes after all numbers, and NULL within a list after all values.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => Some(a.cmp(b)),
            (Self::Exact(a), Self::Exact(b)) if let Some(order) = a.compare(*b) => Some(order),
            (Self::List(a), Self::List(b)) => {
                let order =
                    |(a, b): (&Self, &Self)| a.compare(b).unwrap_or((*a == Self::Null).cmp(&(*b == Self::Null)));
                Some(a.iter().zip(b).map(order).find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len())))
            }
            (Self::Timestamp(_), _) | (_, Self::Timestamp(_)) => Some(self.timestamp()?.cmp(&other.timestamp()?)),
            (Self::Flag(flag), Self::Text(text)) if let Ok(other) = text.parse() => Some(flag.cmp(&other)),
            (Self::Text(_), Self::Flag(_)) => other.compare(self).map(Ordering::reverse),
            _ => {
                let (a, b) = (self.number()?, other.number()?);
                Some(a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan())))
            }
        }
    }
}
