//! The values that Splink's conditions compute with.

use std::borrow::Cow;
use std::cmp::Ordering;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use linkage_engine::column::Kind;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Null,
    Flag(bool),
    /// Integers are kept apart from other numbers, so that long identifiers are not rounded.
    Integer(i128),
    Number(f64),
    Text(String),
    /// A date or timestamp, in seconds since 1970.
    Time(i64),
    List(Vec<Cell>),
}

impl Cell {
    /// Parses an attribute's value, which is a JSON array with the text, list or null of each column.
    pub fn row(text: &str, kinds: &[Kind]) -> Vec<Self> {
        let values: Vec<Value> = serde_json::from_str(text).unwrap_or_default();
        kinds
            .iter()
            .enumerate()
            .map(|(index, &kind)| values.get(index).map_or(Self::Null, |value| Self::of(value, kind)))
            .collect()
    }

    fn of(value: &Value, kind: Kind) -> Self {
        match (value, kind) {
            (Value::Array(elements), _) => Self::List(elements.iter().map(|element| Self::of(element, kind)).collect()),
            (Value::String(text), Kind::Number) => Self::parse_number(text),
            (Value::String(text), Kind::Date) => Self::parse_iso_time(text),
            (Value::String(text), _) => Self::Text(text.clone()),
            _ => Self::Null,
        }
    }

    pub fn parse_number(text: &str) -> Self {
        text.trim().parse().map(Self::Integer).or_else(|_| text.trim().parse().map(Self::Number)).unwrap_or(Self::Null)
    }

    pub fn parse_time(text: &str, format: &str) -> Self {
        let date = || NaiveDate::parse_from_str(text.trim(), format).map(|date| date.and_time(NaiveTime::MIN));
        NaiveDateTime::parse_from_str(text.trim(), format)
            .or_else(|_| date())
            .map_or(Self::Null, |time| Self::Time(time.and_utc().timestamp()))
    }

    pub fn parse_iso_time(text: &str) -> Self {
        match text.get(..19) {
            Some(time) => Self::parse_time(&time.replace(' ', "T"), "%Y-%m-%dT%H:%M:%S"),
            None => Self::parse_time(text, "%Y-%m-%d"),
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Integer(number) => Some(*number as f64),
            Self::Number(number) => Some(*number),
            Self::Time(seconds) => Some(*seconds as f64),
            Self::Text(text) => text.trim().parse().ok(),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<Cow<'_, str>> {
        Some(match self {
            Self::Text(text) => text.into(),
            Self::Flag(flag) => flag.to_string().into(),
            Self::Integer(number) => number.to_string().into(),
            Self::Number(number) => format!("{number:?}").into(),
            Self::Time(seconds) => DateTime::from_timestamp(*seconds, 0)?
                .naive_utc()
                .to_string()
                .trim_end_matches(" 00:00:00")
                .to_owned()
                .into(),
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

    /// Returns `None` if either cell is NULL.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => Some(a.cmp(b)),
            (Self::Integer(a), Self::Integer(b)) => Some(a.cmp(b)),
            (Self::List(a), Self::List(b)) => a
                .iter()
                .zip(b)
                .map(|(a, b)| a.compare(b))
                .find(|order| *order != Some(Ordering::Equal))
                .unwrap_or(Some(a.len().cmp(&b.len()))),
            (Self::Text(text), Self::Time(_)) => Self::parse_iso_time(text).compare(other),
            (Self::Time(_), Self::Text(text)) => self.compare(&Self::parse_iso_time(text)),
            (Self::Flag(_), _) | (_, Self::Flag(_)) => Some(self.text()?.cmp(&other.text()?)),
            _ => self.number()?.partial_cmp(&other.number()?),
        }
    }
}
