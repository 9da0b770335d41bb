//! Dates that lack something: the century, the day or the month, or all but a spreadsheet's day number.

use chrono::{Days, NaiveDate};

use super::date::{self, DayOrder, DayVotes, named_month, split_time};
use super::digits::western_digits;

/// Excel reads a year of two digits below this as one after 2000.
const FIRST_YEAR_OF_1900S: u32 = 30;
/// Excel's day numbers from 1 March 1900, before which it counts a leap day that never was, to the end of 2099.
const DAY_NUMBERS: std::ops::RangeInclusive<u32> = 61..=73_050;
/// A number of four digits in this range is a year. As a day number, it would be in 1904 or 1905.
const YEARS: std::ops::Range<u32> = 1500..2100;
/// Registries write these for a day or a month that is not known.
const UNKNOWN: [u32; 2] = [0, 99];
/// The birth dates of a population spread over about this many years.
const TYPICAL_YEARS: f64 = 80.0;

/// Spells a date as `1970-03-02`, `1970-03` or `1970`, as far as it is known, and without its time. One without a
/// year is empty.
pub fn canonical(text: &str, order: DayOrder) -> Option<String> {
    Some(spell(date::day_without_time(&complete(text)?, order)?))
}

fn spell([year, month, day]: [u32; 3]) -> String {
    match (UNKNOWN.contains(&month), UNKNOWN.contains(&day)) {
        _ if year == 0 => String::new(),
        (true, _) => format!("{year:04}"),
        (false, true) => format!("{year:04}-{month:02}"),
        (false, false) => format!("{year:04}-{month:02}-{day:02}"),
    }
}

/// Spells the date that has these three texts as its year, month and day. It ends before the first that is missing.
pub fn join(texts: [&str; 3]) -> String {
    let year = whole_number(texts[0]).filter(|year| (1000..10_000).contains(year));
    let [month, day] = [month(texts[1]), whole_number(texts[2])].map(|part| part.filter(|&part| part < 100));
    spell([year, month, day].map(|part| part.unwrap_or(0)))
}

/// The year of a date in any form. It does not depend on the order of day and month.
pub fn year(text: &str) -> Option<i32> {
    canonical(text, DayOrder::DayFirst)?.get(..4)?.parse().ok()
}

/// Reads a month's number or name.
pub fn month(text: &str) -> Option<u32> {
    whole_number(text).or_else(|| named_month(text.trim()))
}

fn whole_number(text: &str) -> Option<u32> {
    text.trim().trim_end_matches(".0").parse().ok()
}

/// Rewrites a text in a form that [`date`] reads, with zeros for the parts that are not known.
fn complete(text: &str) -> Option<String> {
    let text = split_time(text).0;
    if let Some(number) = bare_number(text) {
        if YEARS.contains(&number) {
            return Some(format!("{number}-0-0"));
        }
        let days = DAY_NUMBERS.contains(&number).then(|| Days::new(number.into()))?;
        return Some(NaiveDate::from_ymd_opt(1899, 12, 30)?.checked_add_days(days)?.to_string());
    }
    let is_year = |part: &str| part.len() == 4 && part.parse::<u32>().is_ok();
    let is_mark = |part: &str| part.chars().all(|mark| matches!(mark, 'x' | 'X' | '?'));
    let parts = text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
    // This turns addresses and titles away before anything is copied.
    if parts.clone().any(|part| part.starts_with(char::is_alphabetic) && !is_mark(part) && named_month(part).is_none())
    {
        return None;
    }
    let parts: Vec<&str> = parts.map(|part| if is_mark(part) { "0" } else { part }).collect();
    // Dots are kept, because they show that the day comes first.
    let separator = if text.contains('.') { "." } else { "/" };
    Some(match parts[..] {
        [year] if is_year(year) => format!("{year}-0-0"),
        [year, month] | [month, year] if is_year(year) => format!("{year}-{month}-0"),
        [first, second, year] if !is_year(first) => [first, second, &with_century(year)].join(separator),
        // As SAS writes it: 02MAR70.
        [sas] if sas.len() == 7 => format!("{}{}", sas.get(..5)?, with_century(sas.get(5..)?)),
        _ => parts.join(separator),
    })
}

/// Reads up to five digits, which may be followed by a fraction that is zero or, after five, a time of day.
fn bare_number(text: &str) -> Option<u32> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let is_number =
        is_digits(whole) && is_digits(fraction) && whole.len() <= 5 && (whole.len() == 5 || fraction == "0");
    whole.parse().ok().filter(|_| is_number)
}

fn with_century(year: &str) -> String {
    match year.parse::<u32>() {
        Ok(short) if year.len() == 2 => (short + if short < FIRST_YEAR_OF_1900S { 2000 } else { 1900 }).to_string(),
        _ => year.to_owned(),
    }
}

/// The year, month and day of a canonical date, as far as it has them.
pub fn known_parts(canonical: &str) -> Option<impl Iterator<Item = u32> + Clone> {
    let has_shape = canonical.bytes().zip("0000-00-00".bytes()).all(|(byte, shape)| match shape {
        b'0' => byte.is_ascii_digit(),
        _ => byte == shape,
    });
    (has_shape && matches!(canonical.len(), 4 | 7 | 10)).then(|| canonical.split('-').flat_map(str::parse))
}

/// How often two strangers agree in as much of a date as this one gives. It is 0 for a whole date and any other text.
pub fn chance_of_partial(canonical: &str) -> f64 {
    match known_parts(canonical).map(Iterator::count) {
        Some(1) => 1.0 / TYPICAL_YEARS,
        Some(2) => 1.0 / (12.0 * TYPICAL_YEARS),
        _ => 0.0,
    }
}

/// What a text could be, if it stood in a column of dates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Date,
    /// A year or a day number, which only the other values of its column can show to be a date.
    Number,
}

pub fn form(text: &str) -> Option<Form> {
    let completed = has_digit(text).then(|| complete(text))??;
    let is_plausible = |order| {
        let date = date::day_without_time(&completed, order).map(spell).unwrap_or_default();
        let ranges = [1000..=2199, 1..=12, 1..=31];
        known_parts(&date).is_some_and(|parts| parts.zip(ranges).all(|(part, range)| range.contains(&part)))
    };
    let form = if bare_number(text).is_some() { Form::Number } else { Form::Date };
    (is_plausible(DayOrder::DayFirst) || is_plausible(DayOrder::MonthFirst)).then_some(form)
}

/// Every date has one, and most other values are turned away by this alone.
fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

/// What a column shows about the order of day and month: in its whole dates, and in dates of any form.
#[derive(Clone, Copy, Default)]
pub struct ColumnVotes {
    pub whole: DayVotes,
    pub any: DayVotes,
}

impl ColumnVotes {
    /// Each value comes with its number of rows.
    pub fn of<'a>(values: impl Iterator<Item = (&'a str, usize)>) -> Self {
        let mut votes = Self::default();
        let values = values.map(|(text, rows)| (western_digits(text), rows));
        for (text, rows) in values.filter(|(text, rows)| *rows > 0 && has_digit(text)) {
            votes.whole.add(&text, rows);
            votes.any.add(&complete(text.trim()).unwrap_or_default(), rows);
        }
        votes
    }

    pub fn absorb(&mut self, other: &Self) {
        self.whole.absorb(&other.whole);
        self.any.absorb(&other.any);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_read_as_far_as_it_goes() {
        for (texts, date) in [
            (&["25629", "25629.0", "25629.75", "2.3.70", "02MAR70", "2-Mar-70", "1970-03-02 10:30"][..], "1970-03-02"),
            (&["02/03/29"], "2029-03-02"),
            (&["1940-05", "5/1940", "05.1940", "May 1940", "00.05.1940", "1940-05-99", "19400500"], "1940-05"),
            (&["1940", "1940.0", "00.00.1940", "XX.XX.1940", "--.--.1940", "1940-??-??", "19409999"], "1940"),
            (&["0000-00-00"], ""),
        ] {
            for text in texts {
                assert_eq!(canonical(text, DayOrder::DayFirst).as_deref(), Some(date), "{text}");
            }
        }
        for text in ["", "7", "99999", "unknown", "ääääx", "1-2-3-4", "12.5"] {
            assert_eq!(canonical(text, DayOrder::DayFirst), None, "{text}");
        }
    }

    #[test]
    fn parts_are_joined_up_to_the_first_gap() {
        let parts = [["1956", "8.0", "03"], ["1956", "Aug", ""], ["1956", "", "3"], ["", "8", "3"]];
        assert_eq!(parts.map(join), ["1956-08-03", "1956-08", "1956", ""]);
    }

    #[test]
    fn short_years_vote_only_among_dates_of_any_form() {
        let votes = ColumnVotes::of([("03/04/70", 1), ("04/13/70", 1)].into_iter());
        assert_eq!([votes.whole.shown_order(), votes.any.shown_order()], [None, Some(DayOrder::MonthFirst)]);
    }
}
