//! Dates in their usual spellings. An impossible one, such as 31 April, is a typing error, and is
//! read all the same.

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime};

use super::clock::{Clock, number};
use super::words::numbers;

/// How to read `03/04/1970`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DayOrder {
    DayFirst,
    MonthFirst,
}

const MONTHS: [&[&str]; 12] = [
    &["jan"],
    &["feb"],
    &["mar", "mär"],
    &["apr"],
    &["may", "mai"],
    &["jun"],
    &["jul"],
    &["aug"],
    &["sep"],
    &["oct", "okt"],
    &["nov"],
    &["dec", "dez"],
];

enum Written {
    YearMonthDay([u32; 3]),
    /// Two numbers of unknown order, and the year.
    Ambiguous([u32; 3]),
}

/// Splits a text into its date and its time. The time is empty if it is midnight.
pub(super) fn split_time(text: &str) -> (&str, &str) {
    let start = text.find(':').and_then(|colon| text[..colon].rfind([' ', 'T', 't']));
    let Some(start) = start else { return (text, "") };
    let time = &text[start + 1..];
    let is_midnight = time.chars().all(|character| "0:. ".contains(character))
        || Clock::read(time).is_some_and(|clock| clock.time == NaiveTime::MIN);
    (&text[..start], if is_midnight { "" } else { time })
}

/// The number of a month that is given by its English or German name.
pub(super) fn named_month(text: &str) -> Option<u32> {
    let mut letters = text.chars().flat_map(char::to_lowercase);
    let start = [letters.next()?, letters.next()?, letters.next()?];
    MONTHS.iter().position(|names| names.iter().any(|name| name.chars().eq(start))).map(|index| index as u32 + 1)
}

fn read(date: &str) -> Option<Written> {
    if let Some(number) = number(date, 8..=8) {
        return Some(Written::YearMonthDay([number / 10_000, number / 100 % 100, number % 100]));
    }
    let (year, small) = (|part| number(part, 4..=4), |part| number(part, 1..=2));
    let mut parts = date.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
    let (Some(first), Some(second), Some(third), None) = (parts.next(), parts.next(), parts.next(), parts.next())
    else {
        // As SAS writes it: 02MAR1970.
        return Some(Written::YearMonthDay([
            year(date.get(5..)?)?,
            named_month(date.get(2..5)?)?,
            small(date.get(..2)?)?,
        ]));
    };
    Some(match (year(first), small(first), small(second)) {
        (Some(year), _, month) => Written::YearMonthDay([year, month.or_else(|| named_month(second))?, small(third)?]),
        (None, Some(a), Some(b)) => Written::Ambiguous([a, b, year(third)?]),
        (None, Some(day), None) => Written::YearMonthDay([year(third)?, named_month(second)?, day]),
        (None, None, day) => Written::YearMonthDay([year(third)?, named_month(first)?, day?]),
    })
}

impl Written {
    fn in_order(self, order: DayOrder) -> [u32; 3] {
        match (self, order) {
            (Self::YearMonthDay(parts), _) => parts,
            (Self::Ambiguous([day, month, year]), DayOrder::DayFirst)
            | (Self::Ambiguous([month, day, year]), DayOrder::MonthFirst) => [year, month, day],
        }
    }
}

/// Spells a date as `1970-03-02`. A time other than midnight follows behind a `t`, in UTC if it has a zone.
pub fn canonical(text: &str, order: DayOrder) -> Option<String> {
    let (date, time) = split_time(text);
    let [year, month, day] = read(date)?.in_order(order);
    let in_utc = || {
        let clock = Clock::read(time)?;
        let moment = NaiveDate::from_ymd_opt(year as i32, month, day)?.and_time(clock.time);
        Some(moment - clock.offset.unwrap_or_default()).filter(|moment| (0..=9999).contains(&moment.year()))
    };
    Some(match in_utc() {
        Some(moment) if moment.time() == NaiveTime::MIN => moment.date().to_string(),
        Some(moment) => format!("{}t{}", moment.date(), moment.time()),
        None => format!("{year:04}-{month:02}-{day:02}{}{time}", if time.is_empty() { "" } else { "t" }),
    })
}

/// Reads a date of the calendar with its time. Returns `None` for a time with a zone, which would be lost.
pub fn moment(text: &str, order: DayOrder) -> Option<NaiveDateTime> {
    let (date, time) = split_time(text);
    let [year, month, day] = read(date)?.in_order(order);
    let time = match time {
        "" => NaiveTime::MIN,
        _ => Clock::read(time).filter(|clock| clock.offset.is_none())?.time,
    };
    Some(NaiveDate::from_ymd_opt(year as i32, month, day)?.and_time(time))
}

/// Reads the year, month and day. Returns `None` for a text with a time other than midnight.
pub fn day_without_time(text: &str, order: DayOrder) -> Option<[u32; 3]> {
    let (date, "") = split_time(text) else { return None };
    Some(read(date)?.in_order(order))
}

/// Whether a canonical date is one that no calendar has.
pub fn is_impossible(canonical: &str) -> bool {
    let numbers = parts(canonical).map(|parts| parts.map(|part| part.parse::<u32>().ok()));
    matches!(numbers, Some([Some(year), Some(month), Some(day)]) if NaiveDate::from_ymd_opt(year as i32, month, day).is_none())
}

/// Whether the text is a date that a record could hold, in either order of day and month.
pub fn is_plausible(text: &str) -> bool {
    let in_range = |order| {
        canonical(text, order).is_some_and(|date| day_number(&date).is_some() && ("1000".."2200").contains(&&date[..4]))
    };
    in_range(DayOrder::DayFirst) || in_range(DayOrder::MonthFirst)
}

/// Counts the values of a column that show whether the day or the month comes first.
#[derive(Clone, Copy, Default)]
pub struct DayVotes {
    day_first: usize,
    month_first: usize,
    /// Whether a value can be read both ways.
    has_ambiguous: bool,
}

impl DayVotes {
    /// Each value comes with its number of rows.
    pub fn of<'a>(values: impl Iterator<Item = (&'a str, usize)>) -> Self {
        let mut votes = Self::default();
        values.filter(|&(_, rows)| rows > 0).for_each(|(text, rows)| votes.add(text, rows));
        votes
    }

    pub fn add(&mut self, text: &str, rows: usize) {
        let date = split_time(text.trim()).0;
        let Some(Written::Ambiguous([a, b, _])) = read(date) else { return };
        self.day_first += rows * usize::from(a > 12 && b <= 12);
        self.month_first += rows * usize::from(b > 12 && a <= 12);
        // Every country that writes dots puts the day first.
        self.has_ambiguous |= a != b && !date.contains('.');
    }

    pub fn absorb(&mut self, other: &Self) {
        self.day_first += other.day_first;
        self.month_first += other.month_first;
        self.has_ambiguous |= other.has_ambiguous;
    }

    /// The order that a clear majority shows. A few votes for the other one are taken for typing errors.
    pub fn shown_order(&self) -> Option<DayOrder> {
        let day_first = (self.day_first > 4 * self.month_first).then_some(DayOrder::DayFirst);
        day_first.or((self.month_first > 4 * self.day_first).then_some(DayOrder::MonthFirst))
    }

    /// The order to read the column in. Returns `None` if some value depends on it and none shows it.
    pub fn order(&self) -> Option<DayOrder> {
        self.shown_order().or((!self.has_ambiguous).then_some(DayOrder::DayFirst))
    }
}

/// The year, month and day of a canonical date.
pub fn parts(canonical: &str) -> Option<[&str; 3]> {
    let is_dashed = canonical.as_bytes().get(4) == Some(&b'-') && canonical.as_bytes().get(7) == Some(&b'-');
    Some([canonical.get(..4).filter(|_| is_dashed)?, canonical.get(5..7)?, canonical.get(8..10)?])
}

/// Numbers the days, so that the difference of two canonical dates is in days.
pub fn day_number(canonical: &str) -> Option<i32> {
    let [year, month, day] = parts(canonical)?.map(|part| part.parse::<u32>().ok());
    let first = NaiveDate::from_ymd_opt(year? as i32, month?, 1)?;
    day.filter(|day| (1..=31).contains(day)).map(|day| first.num_days_from_ce() + day as i32)
}

/// Whether the text is a year and little else, such as "1994", "(1994a)" or "May 1994".
pub fn is_year(text: &str) -> bool {
    const MAX_BYTES: usize = "(September 1994).".len();
    let mut numbers = numbers(text).filter_map(|number| number.parse::<u64>().ok());
    text.len() <= MAX_BYTES
        && numbers.next().is_some_and(|year| (1500..2100).contains(&year))
        && numbers.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_spellings_agree() {
        for text in [
            "1970-03-02",
            "19700302",
            "2.3.1970",
            "02/03/1970 0:00",
            "1970/3/2",
            "2 March 1970",
            "Mar 2, 1970",
            "02MAR1970",
            "1970-03-02T00:00:00Z",
            "1970-03-02 00:00:00+01:00",
            "2/3/1970 12:00:00 AM",
        ] {
            assert_eq!(canonical(text, DayOrder::DayFirst).as_deref(), Some("1970-03-02"), "{text}");
        }
        assert_eq!(canonical("04/31/1970 10:30", DayOrder::MonthFirst).as_deref(), Some("1970-04-31t10:30"));
        for text in ["", "1970", "02.03.70", "unknown", "ääääääää", "1-2-3-4"] {
            assert_eq!(canonical(text, DayOrder::DayFirst), None, "{text}");
        }
    }

    #[test]
    fn one_instant_has_one_spelling() {
        for text in ["1970-03-02 22:30", "2.3.1970 10:30:00 PM", "1970-03-02T22:30:00.000Z", "1970-03-03T00:30+02:00"] {
            assert_eq!(canonical(text, DayOrder::DayFirst).as_deref(), Some("1970-03-02t22:30:00"), "{text}");
        }
    }

    #[test]
    fn the_column_decides_whether_the_day_comes_first() {
        let order = |values: &[&'static str]| DayVotes::of(values.iter().map(|&value| (value, 1))).order();
        assert_eq!(order(&["03/04/1970", "13/04/1970"]), Some(DayOrder::DayFirst));
        assert_eq!(order(&["03/04/1970", "04/13/1970"]), Some(DayOrder::MonthFirst));
        assert_eq!(order(&["03.04.1970", "1970-01-02"]), Some(DayOrder::DayFirst));
        assert_eq!(order(&["03/04/1970"]), None);
        assert!(order(&["13/04/1970", "04/13/1970"]).is_none());
    }
}
