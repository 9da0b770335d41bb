//! A feature's `format`: which values it allows, and how they are spelled before they are cut into tokens.

use chrono::format::{Parsed, StrftimeItems, parse};
use linkage_engine::error::{Error, Result, invalid};
use regex::Regex;
use serde::{Deserialize, Deserializer};

/// The directives that mean the same to chrono as to Python.
const DATE_DIRECTIVES: &str = "YymdbBHMS%";
/// Python takes a year of two digits to lie between this one and 2068.
const FIRST_SHORT_YEAR: i32 = 1969;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Format {
    String {
        encoding: Option<Charset>,
        #[serde(default, deserialize_with = "whole_match")]
        pattern: Option<Regex>,
        case: Option<Case>,
        min_length: Option<usize>,
        max_length: Option<usize>,
    },
    Integer {
        minimum: Option<i64>,
        maximum: Option<i64>,
    },
    Date {
        format: String,
    },
    Enum {
        values: Vec<String>,
    },
}

#[derive(Deserialize, PartialEq)]
pub enum Charset {
    #[serde(rename = "ascii")]
    Ascii,
    #[serde(rename = "utf-8")]
    Utf8,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Case {
    Upper,
    Lower,
    Mixed,
}

fn whole_match<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Regex>, D::Error> {
    Regex::new(&format!("^(?:{})$", String::deserialize(from)?)).map(Some).map_err(serde::de::Error::custom)
}

impl Format {
    pub fn check(&self) -> Result<()> {
        let Self::Date { format } = self else { return Ok(()) };
        match format
            .replace("%%", "")
            .split('%')
            .skip(1)
            .find(|rest| !rest.starts_with(|own| DATE_DIRECTIVES.contains(own)))
        {
            Some(rest) => invalid!("the date directive %{rest:.1} is not supported"),
            None => Ok(()),
        }
    }

    /// Fails for a value that clkhash would refuse too. The error does not quote it, since errors end up in logs.
    pub fn spelled(&self, value: &str) -> Result<String> {
        let require = |holds: bool, what: &str| {
            if holds { Ok(()) } else { Err(Error::Invalid(format!("a value does not fit its {what}"))) }
        };
        match self {
            Self::String { encoding, pattern, case, min_length, max_length } => {
                require(*encoding != Some(Charset::Ascii) || value.is_ascii(), "encoding")?;
                require(pattern.as_ref().is_none_or(|pattern| pattern.is_match(value)), "pattern")?;
                require(min_length.is_none_or(|least| value.chars().count() >= least), "minLength")?;
                require(max_length.is_none_or(|most| value.chars().count() <= most), "maxLength")?;
                match case {
                    Some(Case::Upper) => require(value.to_uppercase() == value, "case")?,
                    Some(Case::Lower) => require(value.to_lowercase() == value, "case")?,
                    Some(Case::Mixed) | None => {}
                }
                Ok(value.to_owned())
            }
            Self::Integer { minimum, maximum } => {
                let Ok(number) = value.trim().parse::<i128>() else { invalid!("a value is no integer") };
                require(minimum.is_none_or(|least| number >= least.into()), "minimum")?;
                require(maximum.is_none_or(|most| number <= most.into()), "maximum")?;
                Ok(number.to_string())
            }
            Self::Date { format } => match compact_date(value, format) {
                Some(date) => Ok(date),
                None => invalid!("a value is no date of the format {format}"),
            },
            Self::Enum { values } => {
                require(values.iter().any(|own| own == value), "values").map(|()| value.to_owned())
            }
        }
    }
}

/// As in Python, a part that the format lacks is that of 1 January 1900.
fn compact_date(value: &str, format: &str) -> Option<String> {
    let mut parts = Parsed::new();
    parse(&mut parts, value, StrftimeItems::new(format)).ok()?;
    let of_short = |year: i32| FIRST_SHORT_YEAR + (year - FIRST_SHORT_YEAR).rem_euclid(100);
    let year = parts.year().or(parts.year_mod_100().map(of_short)).unwrap_or(1900);
    let (month, day) = (parts.month().unwrap_or(1), parts.day().unwrap_or(1));
    chrono::NaiveDate::from_ymd_opt(year, month, day).filter(|_| (1000..=9999).contains(&year))?;
    Some(format!("{year}{month:02}{day:02}"))
}
