//! Reads the text forms that PostgreSQL has and Arrow's casts lack.

use std::sync::LazyLock;

use chrono::{NaiveDate, NaiveDateTime, TimeDelta};
use regex::Regex;

use super::zone::Zone;

/// Reads a date or timestamp that starts with the year, or a word such as `today`. Returns the time on the clock, and
/// the zone if one is written.
pub fn read_moment(text: &str, now: NaiveDateTime) -> Option<(NaiveDateTime, Option<Zone>)> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        let date = r"(?:(\d{4})[-/](\d\d?)[-/](\d\d?)|(\d{4})(\d\d)(\d\d))";
        let time = r"(?:[ Tt](\d\d?):(\d\d?)(?::(\d\d?(?:\.\d*)?))?)?";
        let zone = r" *(?:([+-])(\d\d?)(?::?(\d\d))?|([A-Za-z]\S*))?";
        Regex::new(&format!("^{date}{time}{zone}$")).expect("the expression is valid")
    });
    let Some(parts) = FORM.captures(text.trim()) else {
        let day = |days: i64| (NaiveDateTime::from(now.date()) + TimeDelta::days(days), None);
        return match text.trim().to_lowercase().as_str() {
            "epoch" => Some((NaiveDateTime::default(), Some(Zone::utc()))),
            "now" => Some((now, None)),
            "today" => Some(day(0)),
            "yesterday" => Some(day(-1)),
            "tomorrow" => Some(day(1)),
            _ => None,
        };
    };
    let number = |group: usize| parts.get(group).and_then(|digits| digits.as_str().parse::<u16>().ok());
    let [year, month, day] = [1, 2, 3].map(|group| number(group).or(number(group + 3)));
    let date = NaiveDate::from_ymd_opt(year?.into(), month?.into(), day?.into())?;
    let seconds: f64 = parts.get(9).map_or(Some(0.0), |seconds| seconds.as_str().parse().ok())?;
    let [hour, minute] = [7, 8].map(|group| i64::from(number(group).unwrap_or(0)));
    let time = TimeDelta::minutes(hour * 60 + minute) + TimeDelta::microseconds((seconds * 1e6).round() as i64);
    if minute > 59 || seconds > 60.0 || time > TimeDelta::days(1) {
        return None;
    }
    let zone = match (parts.get(10), parts.get(13)) {
        (Some(sign), _) => {
            let east = i32::from(number(11)?) * 3600 + i32::from(number(12).unwrap_or(0)) * 60;
            Some(Zone::fixed(if sign.as_str() == "-" { -east } else { east })?)
        }
        (_, Some(name)) => Some(Zone::named(name.as_str())?),
        _ => None,
    };
    Some((NaiveDateTime::from(date) + time, zone))
}

/// Reads an array of one dimension, such as `{a,"b c",NULL}`.
pub fn read_array(text: &str) -> Option<Vec<Option<String>>> {
    static ITEM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)^\s*(?:"((?:[^"\\]|\\.)*)"|((?:[^",{}\\]|\\.)+?))\s*(,|$)"#).expect("the expression is valid")
    });
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)\\(.)").expect("the expression is valid"));
    let (mut rest, mut items) = (text.trim().strip_prefix('{')?.strip_suffix('}')?, Vec::new());
    let mut has_more = !rest.trim().is_empty();
    while has_more {
        let item = ITEM.captures(rest)?;
        let written = item.get(1).or(item.get(2).filter(|bare| !bare.as_str().eq_ignore_ascii_case("null")));
        items.push(written.map(|written| ESCAPE.replace_all(written.as_str(), "$1").into_owned()));
        (rest, has_more) = (&rest[item[0].len()..], !item[3].is_empty());
    }
    Some(items)
}

/// Reads hexadecimal digits after `\x`. Other text is its own bytes, unless it has the escapes of the older format.
pub fn read_bytes(text: &str) -> Option<Vec<u8>> {
    match text.strip_prefix("\\x") {
        Some(hex) => (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok()).collect(),
        None => (!text.contains('\\')).then(|| text.into()),
    }
}
