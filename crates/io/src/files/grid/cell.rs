//! Parses one text cell as a number, a boolean, a date or a timestamp.

use chrono::NaiveDate;
use linkage_engine::text::date::{self, DayOrder};

pub const DECIMAL_MARKS: [u8; 2] = [b'.', b','];
pub const DAY_ORDERS: [DayOrder; 2] = [DayOrder::DayFirst, DayOrder::MonthFirst];

/// Counts the digits before and after the decimal mark. Returns `None` if the cell is no number, or would lose
/// something as one, as 007 would lose its zeros.
pub fn count_digits(cell: &[u8], mark: u8) -> Option<(usize, Option<usize>)> {
    let count = |part: &[u8]| part.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let unsigned = cell.strip_prefix(b"-").unwrap_or(cell);
    let whole = count(unsigned);
    let fraction = unsigned[whole..].strip_prefix(&[mark]).map(count);
    // An exponent needs a sign, because a value such as 12E3 is more likely a code than a number.
    let ends_well = match &unsigned[whole + fraction.map_or(0, |digits| digits + 1)..] {
        [] => true,
        [b'e' | b'E', b'+' | b'-', power @ ..] => (1..=2).contains(&power.len()) && count(power) == power.len(),
        _ => false,
    };
    (ends_well && whole + fraction.unwrap_or(0) > 0 && fraction != Some(0) && !(whole > 1 && unsigned[0] == b'0'))
        .then_some((whole, fraction))
}

pub fn parse_integer(cell: &[u8]) -> Option<i64> {
    if cell == b"-0" || count_digits(cell, b'.').is_none() {
        return None;
    }
    str::from_utf8(cell).ok()?.parse().ok()
}

pub fn parse_boolean(cell: &[u8]) -> Option<bool> {
    if cell.eq_ignore_ascii_case(b"true") {
        Some(true)
    } else if cell.eq_ignore_ascii_case(b"false") {
        Some(false)
    } else {
        None
    }
}

/// Returns microseconds since 1970. A timestamp with finer digits gives `None`, because they would be lost.
pub fn parse_timestamp(cell: &[u8], order: DayOrder) -> Option<i64> {
    let moment = date::moment(str::from_utf8(cell).ok()?, order)?.and_utc();
    (moment.timestamp_subsec_nanos() % 1000 == 0).then(|| moment.timestamp_micros())
}

/// Returns the year, month and day, which need not exist in the calendar. A cell of eight digits is left to be
/// a number, since that number still compares equal to the date.
pub fn parse_date_parts(cell: &[u8], order: DayOrder) -> Option<[u32; 3]> {
    if cell.iter().all(u8::is_ascii_digit) {
        return None;
    }
    date::day_without_time(str::from_utf8(cell).ok()?, order)
}

pub fn valid_date([year, month, day]: [u32; 3]) -> Option<NaiveDate> {
    NaiveDate::from_ymd_opt(year as i32, month, day)
}

pub fn is_number(cell: &[u8]) -> bool {
    let cell = cell.trim_ascii();
    (!cell.is_empty() && cell.iter().all(u8::is_ascii_digit))
        || DECIMAL_MARKS.iter().any(|&mark| count_digits(cell, mark).is_some())
}

pub fn is_date(cell: &[u8]) -> bool {
    DAY_ORDERS.iter().any(|&order| parse_timestamp(cell.trim_ascii(), order).is_some()) && !is_number(cell)
}
