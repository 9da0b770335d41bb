//! The formats of DuckDB's `strptime`. They differ from chrono's in what they default and in how strict they are.

use std::fmt::Write;

use chrono::{Month, NaiveDate, NaiveDateTime};
use linkage_engine::error::{Result, invalid};

#[derive(Clone, Debug)]
pub struct TimeFormat(Vec<Part>);

#[derive(Clone, Copy, Debug)]
enum Part {
    Literal(char),
    /// A number by its letter in the format, and whether it is written with leading zeros.
    Number {
        letter: char,
        digits: usize,
        is_padded: bool,
    },
    MonthName {
        is_short: bool,
    },
    AmOrPm,
}

impl TimeFormat {
    pub fn parse(format: &str) -> Result<Self> {
        let (mut parts, mut characters) = (Vec::new(), format.trim().chars().peekable());
        while let Some(character) = characters.next() {
            if character != '%' {
                parts.push(Part::Literal(character));
                continue;
            }
            let is_padded = characters.next_if_eq(&'-').is_none();
            let number = |letter, digits| Part::Number { letter, digits, is_padded };
            match characters.next() {
                Some('%') => parts.push(Part::Literal('%')),
                Some(letter @ ('y' | 'm' | 'd' | 'H' | 'I' | 'M' | 'S')) => parts.push(number(letter, 2)),
                Some('g') => parts.push(number('f', 3)),
                Some('Y') => parts.push(number('Y', 4)),
                Some('f') => parts.push(number('f', 6)),
                Some(letter @ ('b' | 'h' | 'B')) => parts.push(Part::MonthName { is_short: letter != 'B' }),
                Some('p') => parts.push(Part::AmOrPm),
                Some('x') => parts.extend(Self::parse("%Y-%m-%d")?.0),
                Some('X' | 'T') => parts.extend(Self::parse("%H:%M:%S")?.0),
                Some('c') => parts.extend(Self::parse("%x %X")?.0),
                other => invalid!("%{} in the date format '{format}' is not supported", other.unwrap_or(' ')),
            }
        }
        Ok(Self(parts))
    }

    /// What the format leaves out is taken from 1 January 1900 at midnight.
    pub fn read(&self, text: &str) -> Option<NaiveDateTime> {
        let (mut year, mut month, mut day, mut hour, mut minute, mut second, mut micros) = (1900, 1, 1, 0, 0, 0, 0);
        let (mut rest, mut is_afternoon) = (text.trim_ascii(), None);
        for part in &self.0 {
            match *part {
                Part::Literal(' ') => {
                    rest = rest.strip_prefix(|own: char| own.is_ascii_whitespace())?.trim_ascii_start()
                }
                Part::Literal(character) => rest = rest.strip_prefix(character)?,
                Part::Number { letter, digits, .. } => {
                    let len = rest.bytes().take(digits).take_while(u8::is_ascii_digit).count();
                    let number: u32 = rest[..len].parse().ok()?;
                    rest = &rest[len..];
                    match letter {
                        'Y' => year = number,
                        'y' => year = number + if number >= 69 { 1900 } else { 2000 },
                        'm' => month = number,
                        'd' => day = number,
                        'H' => hour = number,
                        'I' => hour = (1..=12).contains(&number).then_some(number)?,
                        'M' => minute = number,
                        'S' => second = number,
                        _ => micros = number * 10u32.pow(6 - len as u32),
                    }
                }
                Part::MonthName { is_short } => {
                    month = (1..=12).find(|&month| skip_word(&mut rest, month_name(month, is_short)))?;
                }
                Part::AmOrPm => {
                    is_afternoon = Some(["am", "pm"].iter().position(|word| skip_word(&mut rest, word))? == 1)
                }
            }
        }
        if let Some(is_afternoon) = is_afternoon {
            hour = (hour <= 12).then_some(hour % 12 + 12 * u32::from(is_afternoon))?;
        }
        NaiveDate::from_ymd_opt(year as i32, month, day)?
            .and_hms_micro_opt(hour, minute, second, micros)
            .filter(|_| rest.is_empty())
    }

    /// Spells a year, month, day, hour, minute, second and microsecond. They need not exist in the calendar.
    pub fn write(&self, [year, month, day, hour, minute, second, micros]: [u32; 7]) -> String {
        let mut text = String::new();
        for part in &self.0 {
            match *part {
                Part::Literal(character) => text.push(character),
                Part::Number { letter, digits, is_padded } => {
                    let number = match letter {
                        'Y' => year,
                        'y' => year % 100,
                        'm' => month,
                        'd' => day,
                        'H' => hour,
                        'I' => (hour + 11) % 12 + 1,
                        'M' => minute,
                        'S' => second,
                        _ => micros / 10u32.pow(6 - digits as u32),
                    };
                    let _ = write!(text, "{number:00$}", if is_padded { digits } else { 0 });
                }
                Part::MonthName { is_short } => text.push_str(month_name(month, is_short)),
                Part::AmOrPm => text.push_str(if hour < 12 { "AM" } else { "PM" }),
            }
        }
        text
    }
}

fn month_name(month: u32, is_short: bool) -> &'static str {
    let name = Month::try_from(month as u8).map_or("???", |month| month.name());
    if is_short { &name[..3] } else { name }
}

/// Passes over the start of the text if it is this word, in any letter case.
fn skip_word(text: &mut &str, word: &str) -> bool {
    let rest = text.split_at_checked(word.len()).filter(|(start, _)| start.eq_ignore_ascii_case(word));
    rest.inspect(|&(_, rest)| *text = rest).is_some()
}
