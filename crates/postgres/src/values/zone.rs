//! Time zones by PostgreSQL's names for them, and the step between an instant and the time on a clock.

use std::sync::{Arc, LazyLock};

use arrow::array::timezone::Tz;
use arrow::datatypes::{DataType, TimeUnit};
use chrono::{DateTime, FixedOffset, NaiveDateTime, Offset, TimeDelta, TimeZone};
use regex::Regex;

/// Abbreviations with their hours east of Greenwich. In an expression they have no summer time, though the zone
/// database has zones by some of these names.
const ABBREVIATIONS: [(&str, i32); 17] = [
    ("Z", 0),
    ("WET", 0),
    ("WEST", 1),
    ("BST", 1),
    ("CET", 1),
    ("MET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("JST", 9),
    ("EDT", -4),
    ("CST", -6),
    ("CDT", -5),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
    ("HST", -10),
];

#[derive(Clone, Debug)]
pub struct Zone {
    /// The name that Arrow knows the zone by.
    name: Arc<str>,
    rules: Tz,
}

impl Zone {
    pub fn of_arrow(name: &str) -> Option<Self> {
        Some(Self { name: name.into(), rules: name.parse().ok()? })
    }

    pub fn utc() -> Self {
        Self::of_arrow("UTC").expect("Arrow knows UTC")
    }

    pub fn fixed(seconds_east: i32) -> Option<Self> {
        Self::of_arrow(&FixedOffset::east_opt(seconds_east)?.to_string())
    }

    /// Reads a value of the setting TimeZone, and also returns its usual spelling. A bare number is hours to the east.
    pub fn of_setting(text: &str) -> Option<(Self, String)> {
        if let Some(hours) = text.parse::<f64>().ok().filter(|hours| hours.is_finite()) {
            let east = (hours * 3600.0) as i32;
            return Some((Self::fixed(east)?, format!("<{}>{}", offset_text(east), offset_text(-east))));
        }
        match chrono_tz::TZ_VARIANTS.iter().find(|known| known.name().eq_ignore_ascii_case(text)) {
            Some(known) => Some((Self::of_arrow(known.name())?, known.name().to_owned())),
            None => Some((Self::of_posix(text)?, text.to_uppercase())),
        }
    }

    /// Reads a zone that an expression names, as in AT TIME ZONE.
    pub fn named(text: &str) -> Option<Self> {
        match ABBREVIATIONS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text)) {
            Some((_, hours)) => Self::fixed(hours * 3600),
            None => Self::of_posix(text).or_else(|| Some(Self::of_setting(text)?.0)),
        }
    }

    /// Reads a zone such as `UTC+3` or `-05:30`. POSIX counts these hours to the west.
    fn of_posix(text: &str) -> Option<Self> {
        static FORM: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^(?:[A-Za-z]*|<[^>]+>)([+-]?)(\d{1,2})(?::(\d\d))?$").expect("the expression is valid")
        });
        let parts = FORM.captures(text)?;
        let minutes: i32 = parts.get(3).map_or(Some(0), |minutes| minutes.as_str().parse().ok())?;
        let west = parts[2].parse::<i32>().ok()? * 3600 + minutes * 60;
        Self::fixed(if &parts[1] == "-" { west } else { -west })
    }

    pub fn name(&self) -> &Arc<str> {
        &self.name
    }

    pub fn is_utc(&self) -> bool {
        ["UTC", "Etc/UTC", "+00:00"].contains(&&*self.name)
    }

    pub fn timestamp_type(&self) -> DataType {
        DataType::Timestamp(TimeUnit::Microsecond, Some(Arc::clone(&self.name)))
    }

    pub fn at(&self, utc: NaiveDateTime) -> DateTime<FixedOffset> {
        self.rules.from_utc_datetime(&utc).fixed_offset()
    }

    /// Returns the instant, in UTC, at which the zone's clocks show this time. As in PostgreSQL, a time that occurs
    /// twice is the later one, and a time that is skipped is read by the offset from before the change.
    pub fn instant(&self, clock: NaiveDateTime) -> Option<NaiveDateTime> {
        let offset = match self.rules.offset_from_local_datetime(&clock).latest() {
            Some(offset) => offset,
            None => self.rules.offset_from_utc_datetime(&clock.checked_sub_signed(TimeDelta::days(1))?),
        };
        clock.checked_sub_offset(offset.fix())
    }

    /// Returns what the zone's time is called at this instant, such as CEST.
    pub fn abbreviation(&self, utc: NaiveDateTime) -> String {
        self.name.parse::<chrono_tz::Tz>().map_or(String::new(), |zone| zone.offset_from_utc_datetime(&utc).to_string())
    }
}

/// Writes an offset without the minutes and seconds that are zero.
pub fn offset_text(seconds_east: i32) -> String {
    let (sign, total) = (if seconds_east < 0 { '-' } else { '+' }, seconds_east.abs());
    let whole = format!("{sign}{:02}:{:02}:{:02}", total / 3600, total / 60 % 60, total % 60);
    whole.trim_end_matches(":00").to_owned()
}
