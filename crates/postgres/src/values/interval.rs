//! Intervals with PostgreSQL's arithmetic and text form.

use std::fmt;
use std::sync::LazyLock;

use arrow::array::{Array, AsArray};
use arrow::compute::cast;
use arrow::compute::kernels::cast_utils::{
    IntervalParseConfig, IntervalUnit as TextUnit, parse_interval_month_day_nano_config,
};
use arrow::datatypes::{DataType, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit, TimeUnit};
use chrono::{Months, NaiveDateTime, TimeDelta};
use datafusion::error::Result;
use regex::{Captures, Regex};

use super::zone::Zone;

pub const INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);
const DAY_MICROS: i64 = 86_400_000_000;

#[derive(Clone, Copy)]
pub struct Interval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

impl Interval {
    /// Reads a column of intervals, times or durations. A duration is a difference of timestamps, which PostgreSQL gives in
    /// days and a rest.
    pub fn all_of(column: &dyn Array) -> Result<Vec<Option<Self>>> {
        let in_micros = match column.data_type() {
            DataType::Duration(_) => Some(DataType::Duration(TimeUnit::Microsecond)),
            DataType::Time32(_) | DataType::Time64(_) => Some(DataType::Time64(TimeUnit::Microsecond)),
            _ => None,
        };
        if let Some(in_micros) = in_micros {
            let durations = cast(&cast(column, &in_micros)?, &DataType::Int64)?;
            let split =
                |micros: i64| Self { months: 0, days: (micros / DAY_MICROS) as i32, micros: micros % DAY_MICROS };
            return Ok(durations.as_primitive::<Int64Type>().iter().map(|micros| micros.map(split)).collect());
        }
        let intervals = cast(column, &INTERVAL)?;
        let of = |value: IntervalMonthDayNano| Self {
            months: value.months,
            days: value.days,
            micros: value.nanoseconds / 1000,
        };
        Ok(intervals.as_primitive::<IntervalMonthDayNanoType>().iter().map(|value| value.map(of)).collect())
    }

    /// Reads amounts with units, and a time such as `-01:30:00`. A bare number is seconds.
    pub fn read(text: &str) -> Option<IntervalMonthDayNano> {
        static CLOCK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"([+-]?)(\d+):(\d\d)(?::([\d.]+))?").expect("the expression is valid"));
        let with_units = CLOCK.replace(text, |clock: &Captures| {
            let (sign, seconds) = (clock[1].trim_matches('+'), clock.get(4).map_or("0", |seconds| seconds.as_str()));
            format!("{sign}{} hours {sign}{} minutes {sign}{seconds} seconds", &clock[2], &clock[3])
        });
        let ago = with_units.trim_end().strip_suffix(" ago");
        let config = IntervalParseConfig::new(TextUnit::Second);
        let value = parse_interval_month_day_nano_config(ago.unwrap_or(&with_units), config).ok()?;
        if ago.is_some() { value.checked_neg() } else { Some(value) }
    }

    /// Adds the months and days on the zone's clocks, and then the time as it passes. The instants are in UTC.
    pub fn added_to(self, mut moment: NaiveDateTime, zone: &Zone) -> Option<NaiveDateTime> {
        if self.months != 0 || self.days != 0 {
            let (clock, months) = (zone.at(moment).naive_local(), Months::new(self.months.unsigned_abs()));
            let clock =
                if self.months < 0 { clock.checked_sub_months(months) } else { clock.checked_add_months(months) };
            moment = zone.instant(clock?.checked_add_signed(TimeDelta::days(self.days.into()))?)?;
        }
        moment.checked_add_signed(TimeDelta::microseconds(self.micros))
    }

    pub fn to_arrow(self) -> Option<IntervalMonthDayNano> {
        Some(IntervalMonthDayNano::new(self.months, self.days, self.micros.checked_mul(1000)?))
    }

    /// The length by which intervals are compared: a month is 30 days, and a day is 24 hours.
    pub fn length(self) -> i128 {
        (i128::from(self.months) * 30 + i128::from(self.days)) * i128::from(DAY_MICROS) + i128::from(self.micros)
    }

    /// Applies the function to each part. A fraction of a month goes to the days, and one of a day to the time.
    pub fn scaled(self, scale: impl Fn(f64) -> f64) -> Option<Self> {
        let months = scale(self.months.into());
        let from_months = (months.fract() * 30e6).round() / 1e6;
        let own_days = scale(self.days.into());
        let days = own_days.trunc() + from_months.trunc() + (own_days.fract() + from_months.fract()).trunc();
        let micros = scale(self.micros as f64) + (own_days.fract() + from_months.fract()).fract() * DAY_MICROS as f64;
        let fits = months.abs() < f64::from(i32::MAX) && days.abs() < f64::from(i32::MAX) && micros.is_finite();
        fits.then_some(Self { months: months as i32, days: days as i32, micros: micros.round() as i64 })
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A positive part after a negative one has a plus sign.
        let (mut parts, mut plus) = (Vec::new(), "");
        for (count, unit) in [(self.months / 12, "year"), (self.months % 12, "mon"), (self.days, "day")] {
            if count != 0 {
                parts.push(format!(
                    "{}{count} {unit}{}",
                    if count > 0 { plus } else { "" },
                    if count == 1 { "" } else { "s" }
                ));
                plus = if count < 0 { "+" } else { "" };
            }
        }
        if self.micros != 0 || parts.is_empty() {
            parts.push(format!(
                "{}{}",
                if self.micros < 0 { "-" } else { plus },
                clock_text(self.micros.unsigned_abs())
            ));
        }
        f.write_str(&parts.join(" "))
    }
}

/// Writes hours, minutes and seconds, and a fraction only as far as it is not zero.
pub fn clock_text(micros: u64) -> String {
    let seconds = micros / 1_000_000;
    let text = format!("{:02}:{:02}:{:02}.{:06}", seconds / 3600, seconds / 60 % 60, seconds % 60, micros % 1_000_000);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

pub fn is_interval(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Interval(_) | DataType::Duration(_))
}
