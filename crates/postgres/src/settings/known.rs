//! The settings for which this server has a rule or a default of its own. PostgreSQL's others are in `defaults.txt`.

use std::time::Duration;

use datafusion::error::Result;

use crate::error::sql_error;
use crate::identity::{SERVER_VERSION, USER};
use crate::values::Zone;

pub struct Known {
    /// The name in the letter case that clients expect.
    pub name: &'static str,
    pub default: &'static str,
    /// Whether the client is told of each change without asking.
    pub is_reported: bool,
    rule: Rule,
}

enum Rule {
    /// Any value is stored.
    Free,
    /// Another value than the default would change what queries mean in a way that the server cannot follow.
    Fixed,
    /// Clients set it as a matter of course, but it keeps its default.
    Ignored,
    /// The function returns the usual spelling of a value, or `None` for a wrong one. The text describes right ones.
    Checked(fn(&str) -> Option<String>, &'static str),
}

const fn reported(name: &'static str, default: &'static str, rule: Rule) -> Known {
    Known { name, default, is_reported: true, rule }
}

const fn silent(name: &'static str, default: &'static str, rule: Rule) -> Known {
    Known { name, default, is_reported: false, rule }
}

pub const KNOWN: &[Known] = &[
    reported("application_name", "", Rule::Free),
    silent("array_nulls", "on", Rule::Fixed),
    silent("block_size", "8192", Rule::Fixed),
    reported("client_encoding", "UTF8", Rule::Checked(encoding, "only UTF8")),
    reported("DateStyle", "ISO, YMD", Rule::Checked(date_style, "a style and an order, such as ISO, YMD")),
    reported("default_transaction_read_only", "on", Rule::Ignored),
    reported("in_hot_standby", "off", Rule::Fixed),
    reported("integer_datetimes", "on", Rule::Fixed),
    reported("IntervalStyle", "postgres", Rule::Free),
    reported("is_superuser", "off", Rule::Fixed),
    silent("jit", "off", Rule::Free),
    silent("max_connections", "400", Rule::Fixed),
    silent("max_identifier_length", "63", Rule::Fixed),
    silent("max_index_keys", "32", Rule::Fixed),
    silent("search_path", "public", Rule::Free),
    reported("server_encoding", "UTF8", Rule::Fixed),
    reported("server_version", SERVER_VERSION, Rule::Fixed),
    silent("server_version_num", "160006", Rule::Fixed),
    reported("session_authorization", USER, Rule::Fixed),
    reported("standard_conforming_strings", "on", Rule::Fixed),
    silent("statement_timeout", "0", Rule::Checked(timeout, "a time such as 500ms, 30s or 5min")),
    reported("TimeZone", "UTC", Rule::Checked(time_zone, "a zone such as Europe/Madrid or UTC, or an offset")),
    silent("transaction_read_only", "on", Rule::Ignored),
    silent("transform_null_equals", "off", Rule::Fixed),
];

pub fn find(name: &str) -> Option<&'static Known> {
    KNOWN.iter().find(|known| known.name.eq_ignore_ascii_case(name))
}

impl Known {
    /// Returns the value to store when a client gives this one.
    pub fn check(&self, value: &str) -> Result<String> {
        let Self { name, default, .. } = *self;
        match self.rule {
            Rule::Free => Ok(value.to_owned()),
            Rule::Ignored => Ok(default.to_owned()),
            Rule::Fixed => {
                let value = match value.to_lowercase().as_str() {
                    "true" | "yes" | "1" => "on",
                    "false" | "no" | "0" => "off",
                    _ => value,
                };
                let is_default = value.eq_ignore_ascii_case(default);
                is_default
                    .then(|| default.to_owned())
                    .ok_or_else(|| sql_error("55P02", format!("{name} is always {default}")))
            }
            Rule::Checked(spell, wanted) => {
                spell(value.trim()).ok_or_else(|| sql_error("22023", format!("{name} takes {wanted}")))
            }
        }
    }
}

/// SQL_ASCII asks for the bytes as they are.
fn encoding(value: &str) -> Option<String> {
    let name = value.trim_matches('\'').to_lowercase();
    ["utf8", "utf-8", "unicode", "sql_ascii"].contains(&name.as_str()).then(|| "UTF8".to_owned())
}

fn date_style(value: &str) -> Option<String> {
    let (mut style, mut order) = ("ISO", "YMD");
    for word in value.split(',') {
        let named =
            |words: &[&'static str]| words.iter().copied().find(|known| known.eq_ignore_ascii_case(word.trim()));
        match named(&["ISO", "SQL", "Postgres", "German"]) {
            Some(known) => style = known,
            None => order = named(&["YMD", "DMY", "MDY", "European", "US"])?,
        }
    }
    Some(format!("{style}, {order}"))
}

fn time_zone(value: &str) -> Option<String> {
    Zone::of_setting(value).map(|(_, spelling)| spelling)
}

/// The units of a timeout in milliseconds, the largest first.
const UNITS: [(&str, u64); 5] = [("d", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1000), ("ms", 1)];

pub fn parse_timeout(value: &str) -> Option<Duration> {
    let (number, unit) = value.split_at(value.find(char::is_alphabetic).unwrap_or(value.len()));
    let (_, milliseconds) = UNITS.into_iter().chain([("", 1)]).find(|&(known, _)| known == unit)?;
    Some(Duration::from_millis(u64::from(number.trim().parse::<u32>().ok()?) * milliseconds))
}

fn timeout(value: &str) -> Option<String> {
    let total = u64::try_from(parse_timeout(value)?.as_millis()).ok()?;
    let (unit, milliseconds) = UNITS.into_iter().find(|(_, milliseconds)| total % milliseconds == 0)?;
    Some(if total == 0 { "0".to_owned() } else { format!("{}{unit}", total / milliseconds) })
}
