//! Times of day in their usual spellings.

use chrono::{NaiveTime, TimeDelta, Timelike};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    pub time: NaiveTime,
    /// How far the time is ahead of UTC, if the text says so.
    pub offset: Option<TimeDelta>,
}

impl Clock {
    /// Reads `9:30`, `09:30:15.25`, `9:30 PM` or `09:30+01:00`.
    pub fn read(text: &str) -> Option<Self> {
        let (hour, rest) = text.split_once(':')?;
        let (hour, (minute, mut rest)) = (number(hour, 1..=2)?, two_digits(rest)?);
        let (mut second, mut nanosecond) = (0, 0);
        if let Some(seconds) = rest.strip_prefix(':') {
            (second, rest) = two_digits(seconds)?;
            // SQL Server puts a colon before the milliseconds.
            if let Some(fraction) = rest.strip_prefix(['.', ',', ':']) {
                let digits = fraction.bytes().take_while(u8::is_ascii_digit).count();
                nanosecond = number(&fraction[..digits], 1..=9)? * 10u32.pow(9 - digits as u32);
                rest = &fraction[digits..];
            }
        }
        let rest = rest.trim_start().to_ascii_lowercase();
        let half = [("am", 0), ("a.m.", 0), ("pm", 12), ("p.m.", 12)]
            .into_iter()
            .find_map(|(word, hours)| Some((rest.strip_prefix(word)?, hours)));
        let (zone, hour) = match half {
            Some((zone, hours)) => (zone.trim_start(), (hour <= 12).then_some(hour % 12 + hours)?),
            None => (&rest[..], hour),
        };
        let offset = if zone.is_empty() { None } else { Some(offset_of(zone)?) };
        Some(Self { time: NaiveTime::from_hms_nano_opt(hour, minute, second, nanosecond)?, offset })
    }
}

/// The shortest spelling of a text that is only a time of day. A length of time, such as `3:45`, stays as it is.
pub fn canonical(text: &str) -> Option<String> {
    // Nearly every text ends here.
    if !text.bytes().take(3).any(|byte| byte == b':') {
        return None;
    }
    let time = Clock::read(text).filter(|clock| clock.offset.is_none())?.time;
    let has_seconds = time.second() != 0 || time.nanosecond() != 0;
    Some(time.format(if has_seconds { "%-H:%M:%S%.f" } else { "%-H:%M" }).to_string())
}

fn offset_of(zone: &str) -> Option<TimeDelta> {
    if ["z", "utc", "gmt"].contains(&zone) {
        return Some(TimeDelta::zero());
    }
    let (hours, rest) = two_digits(zone.strip_prefix(['+', '-'])?)?;
    let minutes = if rest.is_empty() { 0 } else { number(rest.trim_start_matches(':'), 2..=2)? };
    let offset = TimeDelta::minutes((60 * hours + minutes).into());
    Some(if zone.starts_with('-') { -offset } else { offset })
}

fn two_digits(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at_checked(2)?;
    Some((number(digits, 2..=2)?, rest))
}

/// Reads a text that is only digits, and has one of these lengths.
pub(super) fn number(text: &str, lengths: std::ops::RangeInclusive<usize>) -> Option<u32> {
    if lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit()) {
        text.parse().ok()
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_time_has_one_spelling() {
        for (texts, spelling) in [
            (&["09:30", "9:30:00", "9:30 AM", "09:30:00.000"][..], "9:30"),
            (&["21:30:05", "9:30:05 p.m.", "9:30:05:000PM"], "21:30:05"),
            (&["12:00 AM", "00:00:00"], "0:00"),
            (&["12:00:00.25 PM", "12:00:00,250000"], "12:00:00.250"),
        ] {
            texts.iter().for_each(|text| assert_eq!(canonical(text).as_deref(), Some(spelling), "{text}"));
        }
        for text in ["25:10", "2:1", "13:00 PM", "10:30 sharp", "10:30Z", "ä:30", "1:3ä"] {
            assert_eq!(canonical(text), None, "{text}");
        }
    }
}
