//! The patterns of `to_char`, `to_date` and `to_timestamp`, such as `YYYY-MM-DD HH24:MI`.

use chrono::{Datelike, Month, NaiveDate, NaiveDateTime, TimeDelta, Timelike, Weekday};
use datafusion::error::Result;

use super::zone::{Zone, offset_text};
use crate::error::unsupported;

/// The fields by their names, each with its width. A name comes before the shorter ones that it starts with.
const FIELDS: [(&str, Field, usize); 46] = {
    use Field::*;
    [
        ("YYYY", Year, 4),
        ("YYY", Year, 3),
        ("YY", Year, 2),
        ("Y", Year, 1),
        ("IYYY", IsoYear, 4),
        ("IYY", IsoYear, 3),
        ("IY", IsoYear, 2),
        ("IW", IsoWeek, 2),
        ("IDDD", IsoDayOfYear, 3),
        ("ID", IsoWeekday, 1),
        ("I", IsoYear, 1),
        ("MONTH", MonthName, 9),
        ("MON", MonthName, 3),
        ("MM", MonthNumber, 2),
        ("MI", Minute, 2),
        ("MS", Fraction, 3),
        ("DAY", DayName, 9),
        ("DY", DayName, 3),
        ("DDD", DayOfYear, 3),
        ("DD", Day, 2),
        ("D", WeekdayNumber, 1),
        ("HH24", Hour, 2),
        ("HH12", HalfDayHour, 2),
        ("HH", HalfDayHour, 2),
        ("SSSSS", SecondOfDay, 0),
        ("SSSS", SecondOfDay, 0),
        ("SS", Second, 2),
        ("US", Fraction, 6),
        ("FF1", Fraction, 1),
        ("FF2", Fraction, 2),
        ("FF3", Fraction, 3),
        ("FF4", Fraction, 4),
        ("FF5", Fraction, 5),
        ("FF6", Fraction, 6),
        ("AM", HalfDay, 2),
        ("PM", HalfDay, 2),
        ("AD", Era, 2),
        ("BC", Era, 2),
        ("Q", Quarter, 1),
        ("WW", WeekOfYear, 2),
        ("W", WeekOfMonth, 1),
        ("CC", Century, 2),
        ("J", JulianDay, 0),
        ("TZH", OffsetHours, 2),
        ("TZM", OffsetMinutes, 2),
        ("TZ", ZoneName, 0),
    ]
};
/// PostgreSQL has these too. They must not be taken for text, or for the fields that they start with.
const UNSUPPORTED: [&str; 6] = ["Y,YYY", "RM", "A.M.", "P.M.", "A.D.", "B.C."];
const DAY_NAMES: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
/// The Julian day before the first day of the year 1.
const JULIAN_OFFSET: i32 = 1_721_425;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Year,
    IsoYear,
    Century,
    Era,
    Quarter,
    MonthNumber,
    MonthName,
    IsoWeek,
    WeekOfYear,
    WeekOfMonth,
    Day,
    DayOfYear,
    IsoDayOfYear,
    JulianDay,
    DayName,
    WeekdayNumber,
    IsoWeekday,
    Hour,
    HalfDayHour,
    HalfDay,
    Minute,
    Second,
    SecondOfDay,
    Fraction,
    Offset,
    OffsetHours,
    OffsetMinutes,
    ZoneName,
}

#[derive(Clone, Copy)]
enum Case {
    Upper,
    Capital,
    Lower,
}

impl Case {
    fn apply(self, word: &str) -> String {
        match self {
            Self::Upper => word.to_uppercase(),
            Self::Capital => word.to_owned(),
            Self::Lower => word.to_lowercase(),
        }
    }
}

enum Part {
    Text(char),
    Field {
        field: Field,
        width: usize,
        case: Case,
        is_padded: bool,
        /// The case of the ending that makes a number ordinal, as in `2nd`.
        ordinal: Option<Case>,
    },
}

pub struct Pattern(Vec<Part>);

impl Pattern {
    pub fn new(mut rest: &str) -> Result<Self> {
        let (mut parts, mut is_padded) = (Vec::new(), true);
        while let Some(first) = rest.chars().next() {
            if let Some(name) = UNSUPPORTED.iter().find(|name| take(&mut rest, name).is_some()) {
                return Err(unsupported(format!("the pattern {name}")));
            }
            if take(&mut rest, "FM").or_else(|| take(&mut rest, "TM")).is_some() {
                is_padded = false;
            } else if take(&mut rest, "FX").is_some() {
            } else if let Some((field, width, case)) = take_field(&mut rest) {
                parts.push(Part::Field { field, width, case, is_padded, ordinal: take(&mut rest, "TH") });
                is_padded = true;
            } else if let Some(after) = rest.strip_prefix("\\\"") {
                parts.push(Part::Text('"'));
                rest = after;
            } else if first == '"' {
                let (quoted, after) = rest[1..].split_once('"').unwrap_or((&rest[1..], ""));
                parts.extend(quoted.chars().map(Part::Text));
                rest = after;
            } else {
                parts.push(Part::Text(first));
                rest = &rest[first.len_utf8()..];
            }
        }
        Ok(Self(parts))
    }

    /// Writes a timestamp. With a zone, it is an instant in UTC, and is written as the time there.
    pub fn write(&self, moment: NaiveDateTime, zone: Option<&Zone>) -> String {
        let offset = zone.map_or(0, |zone| zone.at(moment).offset().local_minus_utc());
        let clock = moment + TimeDelta::seconds(offset.into());
        let write = |part: &Part| {
            let &Part::Field { field, width, case, is_padded, ordinal } = part else {
                return if let Part::Text(letter) = part { letter.to_string() } else { String::new() };
            };
            let padding = if is_padded { width } else { 0 };
            let word = |word: &str| format!("{:padding$.width$}", case.apply(word));
            let number = match field {
                Field::MonthName => return word(Month::try_from(clock.month() as u8).map_or("", |month| month.name())),
                Field::DayName => return word(DAY_NAMES[clock.weekday().num_days_from_monday() as usize]),
                Field::HalfDay => return word(if clock.hour() < 12 { "AM" } else { "PM" }),
                Field::Era => return word(if clock.year() > 0 { "AD" } else { "BC" }),
                Field::ZoneName => return case.apply(&zone.map_or(String::new(), |zone| zone.abbreviation(moment))),
                Field::Offset => return offset_text(offset),
                Field::OffsetHours => return offset_text(offset)[..3].to_owned(),
                Field::Fraction => return format!("{:06}", clock.nanosecond() / 1000)[..width].to_owned(),
                Field::OffsetMinutes => offset.abs() / 60 % 60,
                Field::Year | Field::IsoYear if width < 4 => number_of(field, clock) % 10_i32.pow(width as u32),
                _ => number_of(field, clock),
            };
            format!("{number:0padding$}{}", ordinal.map_or(String::new(), |case| case.apply(ordinal_ending(number))))
        };
        self.0.iter().map(write).collect()
    }

    /// Returns the time on the clock, and its zone if the text has one. Returns `None` if the text does not fit.
    pub fn read(&self, mut rest: &str) -> Option<(NaiveDateTime, Option<Zone>)> {
        let mut found = Vec::new();
        for (index, part) in self.0.iter().enumerate() {
            match *part {
                // A letter stands for any character. A separator stands for any separator, or for none.
                Part::Text(letter) => {
                    let is_sign_next =
                        matches!(self.0.get(index + 1), Some(Part::Field { field: Field::OffsetHours, .. }));
                    let skips = |next: char| {
                        letter.is_alphanumeric() || !(next.is_alphanumeric() || (is_sign_next && "+-".contains(next)))
                    };
                    rest = rest.strip_prefix(skips).unwrap_or(rest);
                }
                Part::Field { .. } if rest.trim().is_empty() => break,
                Part::Field { field, width, is_padded, ordinal, .. } => {
                    rest = rest.trim_start();
                    let is_adjoined = matches!(self.0.get(index + 1), Some(Part::Field { .. }));
                    found.push((field, read_field(&mut rest, field, width, is_adjoined && is_padded)?));
                    rest = if ordinal.is_some() { rest.get(2..)? } else { rest };
                }
            }
        }
        assemble(&found)
    }
}

/// Takes the name from the start of the text, if it is written there in one of the letter cases.
fn take(rest: &mut &str, name: &str) -> Option<Case> {
    let (start, after) = rest.split_at_checked(name.len())?;
    let is_word = ["MONTH", "MON", "DAY", "DY"].contains(&name);
    let case = match start {
        _ if start == name => Case::Upper,
        _ if start == name.to_lowercase() => Case::Lower,
        _ if is_word && start == format!("{}{}", &name[..1], name[1..].to_lowercase()) => Case::Capital,
        _ => return None,
    };
    *rest = after;
    Some(case)
}

fn take_field(rest: &mut &str) -> Option<(Field, usize, Case)> {
    let mut fields = FIELDS.into_iter().chain([("OF", Field::Offset, 0)]);
    fields.find_map(|(name, field, width)| Some((field, width, take(rest, name)?)))
}

fn number_of(field: Field, clock: NaiveDateTime) -> i32 {
    let unsigned = match field {
        Field::Year => return clock.year(),
        Field::IsoYear => return clock.iso_week().year(),
        Field::Century => return (clock.year() + 99) / 100,
        Field::JulianDay => return clock.num_days_from_ce() + JULIAN_OFFSET,
        Field::Quarter => clock.month0() / 3 + 1,
        Field::MonthNumber => clock.month(),
        Field::IsoWeek => clock.iso_week().week(),
        Field::WeekOfYear => clock.ordinal0() / 7 + 1,
        Field::WeekOfMonth => clock.day0() / 7 + 1,
        Field::Day => clock.day(),
        Field::DayOfYear => clock.ordinal(),
        Field::IsoDayOfYear => clock.iso_week().week0() * 7 + clock.weekday().number_from_monday(),
        Field::WeekdayNumber => clock.weekday().number_from_sunday(),
        Field::IsoWeekday => clock.weekday().number_from_monday(),
        Field::Hour => clock.hour(),
        Field::HalfDayHour => clock.hour12().1,
        Field::Minute => clock.minute(),
        Field::Second => clock.second(),
        _ => clock.num_seconds_from_midnight(),
    };
    unsigned as i32
}

fn ordinal_ending(number: i32) -> &'static str {
    match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    }
}

/// Takes a field's value from the start of the text. A word gives its position among the words, counted from 1.
fn read_field(rest: &mut &str, field: Field, width: usize, has_fixed_width: bool) -> Option<i32> {
    let words: Vec<&str> = match field {
        Field::MonthName => (1..=12).filter_map(|month| Some(Month::try_from(month).ok()?.name())).collect(),
        Field::DayName => DAY_NAMES.into(),
        Field::HalfDay => vec!["AM", "PM"],
        Field::Era => vec!["AD"],
        _ => Vec::new(),
    };
    if !words.is_empty() {
        return (1..).zip(words).find_map(|(number, word)| {
            let (start, after) = rest.split_at_checked(word.len().min(width))?;
            start.eq_ignore_ascii_case(&word[..start.len()]).then(|| *rest = after).map(|()| number)
        });
    }
    let is_negative = field == Field::OffsetHours && rest.starts_with('-');
    let unsigned = if field == Field::OffsetHours { rest.trim_start_matches(['+', '-']) } else { *rest };
    let length = unsigned.bytes().take_while(u8::is_ascii_digit).count();
    let (digits, after) = unsigned.split_at(if has_fixed_width && width > 0 { length.min(width) } else { length });
    *rest = after;
    let number: i32 = digits.parse().ok()?;
    Some(match field {
        Field::Fraction => (format!("0.{digits}").parse::<f64>().ok()? * 1e6).round() as i32,
        // A short year is the one nearest to 2020.
        Field::Year | Field::IsoYear if width < 4 && digits.len() < 4 => match number {
            ..70 => 2000 + number,
            70..100 => 1900 + number,
            100..520 => 2000 + number,
            _ => 1000 + number,
        },
        // The complement keeps the sign of -00:30.
        _ if is_negative => !number,
        _ => number,
    })
}

fn assemble(found: &[(Field, i32)]) -> Option<(NaiveDateTime, Option<Zone>)> {
    let get = |wanted: Field| found.iter().find(|(field, _)| *field == wanted).map(|&(_, number)| number);
    let unsigned = |field: Field, default: u32| get(field).map_or(default, i32::unsigned_abs);
    let unread = [Field::Century, Field::WeekOfMonth, Field::IsoDayOfYear, Field::Offset, Field::ZoneName];
    if unread.into_iter().any(|field| get(field).is_some()) {
        return None;
    }
    let year = get(Field::Year).unwrap_or(0);
    let day_of_year = get(Field::DayOfYear).or(get(Field::WeekOfYear).map(|week| week.saturating_mul(7) - 6));
    let date = match (get(Field::JulianDay), get(Field::IsoYear), day_of_year) {
        (Some(day), ..) => NaiveDate::from_num_days_from_ce_opt(day - JULIAN_OFFSET),
        (_, Some(year), _) => {
            let weekday = Weekday::try_from(u8::try_from(unsigned(Field::IsoWeekday, 1)).ok()?.checked_sub(1)?).ok()?;
            NaiveDate::from_isoywd_opt(year, unsigned(Field::IsoWeek, 1), weekday)
        }
        (_, _, Some(day)) => NaiveDate::from_yo_opt(year, u32::try_from(day).ok()?),
        _ => {
            let month = unsigned(Field::MonthNumber, unsigned(Field::MonthName, 1));
            NaiveDate::from_ymd_opt(year, month, unsigned(Field::Day, 1))
        }
    };
    let hour = unsigned(Field::Hour, unsigned(Field::HalfDayHour, 0));
    let hour = match get(Field::HalfDay).or(get(Field::HalfDayHour).map(|_| 1)) {
        Some(half) => (1..=12).contains(&hour).then(|| hour % 12 + 12 * (half.unsigned_abs() - 1))?,
        None => hour,
    };
    let clock = date?.and_hms_micro_opt(
        hour,
        unsigned(Field::Minute, 0),
        unsigned(Field::Second, 0),
        unsigned(Field::Fraction, 0),
    )?;
    let zone = match get(Field::OffsetHours) {
        Some(hours) => {
            let seconds = |hours: i32| {
                hours.checked_mul(60)?.checked_add(get(Field::OffsetMinutes).unwrap_or(0))?.checked_mul(60)
            };
            Some(Zone::fixed(if hours < 0 { -seconds(!hours)? } else { seconds(hours)? })?)
        }
        None => None,
    };
    Some((clock.checked_add_signed(TimeDelta::seconds(unsigned(Field::SecondOfDay, 0).into()))?, zone))
}
