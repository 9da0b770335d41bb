//! Spells the value of a worksheet's cell as text.

use calamine::DataRef;
use chrono::{NaiveDate, TimeDelta};

use super::number_format::NumberFormat;

const MILLISECONDS_PER_DAY: f64 = 86_400e3;
/// Excel counts a 29 February 1900, which no calendar has.
const PHANTOM_DAY: f64 = 60.0;

/// `is_1904` tells that the workbook counts its days from 1904.
pub fn cell_text(cell: &DataRef<'_>, format: &NumberFormat, is_1904: bool) -> String {
    match cell {
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) if *number >= 0.0 && number.fract() == 0.0 => format.digits(*number),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::DateTime(time) => {
            let date = time.is_datetime().then(|| date_text(time.as_f64(), format, is_1904));
            date.flatten().unwrap_or_else(|| time.as_f64().to_string())
        }
        DataRef::Error(_) | DataRef::Empty => String::new(),
    }
}

/// Excel has no days before its first. Programs that write them count back from 30 December 1899.
fn date_text(days: f64, format: &NumberFormat, is_1904: bool) -> Option<String> {
    let (year, month, day) = match days {
        _ if is_1904 => (1904, 1, 1),
        0.0..PHANTOM_DAY => (1899, 12, 31),
        _ if days.floor() == PHANTOM_DAY => return Some("1900-02-29".to_owned()),
        _ => (1899, 12, 30),
    };
    let since = TimeDelta::try_milliseconds((days * MILLISECONDS_PER_DAY).round() as i64)?;
    let moment = NaiveDate::from_ymd_opt(year, month, day)?.and_hms_opt(0, 0, 0)?.checked_add_signed(since)?;
    // A time of day without a date is stored as a fraction of day zero.
    Some(if (0.0..1.0).contains(&days) && !format.shows_date() {
        moment.time().to_string()
    } else {
        moment.to_string()
    })
}
