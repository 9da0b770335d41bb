//! The type of a column of text cells. It is text unless another type keeps every value.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Float64Array, Int64Array, StringArray, TimestampMicrosecondArray,
};
use arrow::datatypes::{DataType, TimeUnit};
use chrono::{NaiveDate, NaiveDateTime};

use super::bytes::Encoding;
use crate::text::date::{self, DayOrder, DayVotes};

/// How programs write a gap. The first [`NAME_LIKE`] are also surnames in capitals, and those from
/// [`ALWAYS_GAPS`] on count only among numbers and dates.
const GAP_WORDS: [&[u8]; 12] =
    [b"NA", b"NULL", b"N/A", b"#N/A", b"\\N", b"<NA>", b"NaN", b"NaT", b"nan", b"null", b"n/a", b"."];
const NAME_LIKE: usize = 2;
const ALWAYS_GAPS: usize = 8;
/// A double keeps every whole number of so many digits.
const EXACT_DIGITS: usize = 15;

const MOST_STRAYS: u64 = 2;

/// A set of [`GAP_WORDS`].
type Words = u16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Text,
    Integer,
    Float,
    Flag,
    Date(DayOrder),
    /// Dates of which a few are impossible, as text in the spelling of a date.
    DateText(DayOrder),
    Timestamp,
}

#[derive(Clone, Copy, Debug)]
pub struct ColumnType {
    kind: Kind,
    gaps: Words,
}

/// What a column's cells have shown so far.
#[derive(Clone, Default)]
pub struct Evidence {
    values: u64,
    has_empty: bool,
    words: Words,
    has_small_letter: bool,
    has_long_value: bool,
    /// The first few values that are no number or date, and the line of the first.
    strays: (u64, u64),
    not_integer: bool,
    /// For a point and for a comma: whether a value rules it out as the decimal mark, and whether
    /// one rules it out as a separator of thousands.
    not_decimal: [bool; 2],
    not_thousands: [bool; 2],
    not_flag: bool,
    not_timestamp: bool,
    not_date: bool,
    day_votes: DayVotes,
    /// With the day first, and with the month first.
    impossible_dates: [u64; 2],
}

const MARKS: [u8; 2] = [b'.', b','];
const ORDERS: [DayOrder; 2] = [DayOrder::DayFirst, DayOrder::MonthFirst];

fn gap_word(cell: &[u8]) -> Words {
    if cell.len() > 4 { 0 } else { GAP_WORDS.iter().position(|word| *word == cell).map_or(0, |index| 1 << index) }
}

/// The digits before and after the mark, if the cell is a number that loses nothing as one.
fn digits(cell: &[u8], mark: u8) -> Option<(usize, Option<usize>)> {
    let count = |part: &[u8]| part.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let unsigned = cell.strip_prefix(b"-").unwrap_or(cell);
    let whole = count(unsigned);
    let fraction = unsigned[whole..].strip_prefix(&[mark]).map(count);
    // Without a sign or mark, 12E3 is a code.
    let ends_well = match &unsigned[whole + fraction.map_or(0, |digits| digits + 1)..] {
        [] => true,
        [b'e' | b'E', b'+' | b'-', power @ ..] => (1..=2).contains(&power.len()) && count(power) == power.len(),
        _ => false,
    };
    (ends_well && whole + fraction.unwrap_or(0) > 0 && fraction != Some(0) && !(whole > 1 && unsigned[0] == b'0'))
        .then_some((whole, fraction))
}

fn integer(cell: &[u8]) -> Option<i64> {
    digits(cell, b'.').filter(|_| cell != b"-0").and_then(|_| str::from_utf8(cell).ok()?.parse().ok())
}

fn flag(cell: &[u8]) -> Option<bool> {
    [false, true]
        .into_iter()
        .zip(["false", "true"])
        .find_map(|(flag, word)| cell.eq_ignore_ascii_case(word.as_bytes()).then_some(flag))
}

fn timestamp(cell: &[u8]) -> Option<i64> {
    let text = str::from_utf8(cell).ok()?;
    let moment = ["%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f"]
        .iter()
        .find_map(|format| NaiveDateTime::parse_from_str(text, format).ok())?
        .and_utc();
    (moment.timestamp_subsec_nanos() % 1000 == 0).then(|| moment.timestamp_micros())
}

/// Year, month and day. Eight digits are left to be a number, which a date also equals.
fn calendar_day(cell: &[u8], order: DayOrder) -> Option<[u32; 3]> {
    date::day_without_time(str::from_utf8(cell).ok().filter(|_| !cell.iter().all(u8::is_ascii_digit))?, order)
}

fn real_day([year, month, day]: [u32; 3]) -> Option<NaiveDate> {
    NaiveDate::from_ymd_opt(year as i32, month, day)
}

pub fn is_number(cell: &[u8]) -> bool {
    let cell = cell.trim_ascii();
    (!cell.is_empty() && cell.iter().all(u8::is_ascii_digit)) || MARKS.iter().any(|&mark| digits(cell, mark).is_some())
}

pub fn is_date(cell: &[u8]) -> bool {
    ORDERS.iter().any(|&order| calendar_day(cell.trim_ascii(), order).and_then(real_day).is_some())
}

impl Evidence {
    pub fn add(&mut self, cell: &[u8], line: u64) {
        let cell = cell.trim_ascii();
        let word = gap_word(cell);
        self.words |= word;
        self.has_empty |= cell.is_empty();
        if cell.is_empty() || word != 0 {
            return;
        }
        self.values += 1;
        self.has_small_letter = self.has_small_letter || cell.iter().any(u8::is_ascii_lowercase);
        self.has_long_value |= cell.len() > 1;
        self.not_integer = self.not_integer || integer(cell).is_none();
        for (index, mark) in MARKS.into_iter().enumerate() {
            if !self.not_decimal[index] {
                let digits = digits(cell, mark).filter(|&(whole, _)| whole <= EXACT_DIGITS);
                self.not_decimal[index] = digits.is_none();
                self.not_thousands[index] |= digits.is_some_and(|(whole, fraction)| {
                    fraction.is_some_and(|fraction| fraction != 3 || whole > 3 || cell[0] == b'0')
                });
            }
        }
        if self.not_integer
            && self.strays.0 <= MOST_STRAYS
            && !is_number(cell)
            && calendar_day(cell, DayOrder::DayFirst).is_none()
        {
            self.strays = (self.strays.0 + 1, if self.strays.0 == 0 { line } else { self.strays.1 });
        }
        self.not_flag = self.not_flag || flag(cell).is_none();
        self.not_timestamp = self.not_timestamp || timestamp(cell).is_none();
        if !self.not_date {
            for (order, impossible) in ORDERS.into_iter().zip(&mut self.impossible_dates) {
                let day = calendar_day(cell, order);
                self.not_date |= day.is_none();
                *impossible += u64::from(day.and_then(real_day).is_none());
            }
            self.day_votes.add(str::from_utf8(cell).unwrap_or_default(), 1);
        }
    }

    /// Takes in the same column of another file.
    pub fn absorb(&mut self, other: &Self) {
        self.values += other.values;
        self.words |= other.words;
        self.has_empty |= other.has_empty;
        self.has_small_letter |= other.has_small_letter;
        self.has_long_value |= other.has_long_value;
        self.not_integer |= other.not_integer;
        self.not_flag |= other.not_flag;
        self.not_timestamp |= other.not_timestamp;
        // Files that disagree about the order of day and month cannot outvote each other.
        let orders = self.day_votes.shown_order().zip(other.day_votes.shown_order());
        self.not_date |= other.not_date || orders.is_some_and(|(own, other)| own != other);
        self.day_votes.absorb(&other.day_votes);
        for index in 0..2 {
            self.not_decimal[index] |= other.not_decimal[index];
            self.not_thousands[index] |= other.not_thousands[index];
            self.impossible_dates[index] += other.impossible_dates[index];
        }
    }

    /// The line of a value that alone keeps a column from being numbers or dates, as a row of totals does.
    pub fn stray_line(&self) -> Option<u64> {
        ((1..=MOST_STRAYS).contains(&self.strays.0) && self.values >= 5 * self.strays.0).then_some(self.strays.1)
    }

    pub fn is_empty(&self) -> bool {
        self.values == 0 && self.words == 0
    }

    /// `usual_marks` tells for a point and a comma whether all files suggest it as the decimal mark, as
    /// semicolons do a comma. Any other mark must be shown not to separate thousands.
    fn kind(&self, usual_marks: [bool; 2]) -> Kind {
        let order = self.day_votes.order().filter(|_| !self.not_date);
        let impossible = |order| self.impossible_dates[usize::from(order == DayOrder::MonthFirst)];
        match order {
            _ if self.values == 0 => Kind::Text,
            _ if !self.not_integer => Kind::Integer,
            _ if !self.not_decimal[0] && (self.not_thousands[0] || usual_marks[0]) => Kind::Float,
            _ if !self.not_decimal[1] && (self.not_thousands[1] || usual_marks[1]) => Kind::Float,
            _ if !self.not_flag => Kind::Flag,
            Some(order) if impossible(order) == 0 => Kind::Date(order),
            Some(order) if 2 * impossible(order) <= self.values => Kind::DateText(order),
            _ if !self.not_timestamp => Kind::Timestamp,
            _ => Kind::Text,
        }
    }

    fn may_hold_names_in_capitals(&self, kind: Kind) -> bool {
        kind == Kind::Text && self.has_long_value && !self.has_small_letter
    }
}

/// The types of all columns of a table. Whether NA is a gap or a name may show in another column.
pub fn decide(columns: &[(String, Evidence)], usual_marks: [bool; 2], warnings: &mut Vec<String>) -> Vec<ColumnType> {
    let all = || columns.iter().map(|(name, evidence)| (name, evidence, evidence.kind(usual_marks)));
    let has_empty = all().any(|(_, evidence, _)| evidence.has_empty);
    let sure_gaps = all()
        .filter(|(_, evidence, kind)| !evidence.may_hold_names_in_capitals(*kind))
        .fold(0, |words, (_, evidence, _)| words | evidence.words);
    let column_type = |(name, evidence, kind): (&String, &Evidence, Kind)| {
        let mut gaps = if kind == Kind::Text { (1 << ALWAYS_GAPS) - 1 } else { Words::MAX };
        for index in (0..NAME_LIKE).filter(|index| (evidence.words & !sure_gaps) >> index & 1 == 1) {
            let word = String::from_utf8_lossy(GAP_WORDS[index]);
            gaps ^= Words::from(has_empty) << index;
            warnings.push(match has_empty {
                true => format!("{word} in {name} was kept as a value, because the file leaves its gaps empty"),
                false => format!("{word} in {name} was read as a gap, though it could be a value in capitals"),
            });
        }
        if kind == Kind::Text && evidence.values > 0 && evidence.not_decimal.contains(&false) {
            warnings.push(format!(
                "{name} was kept as text: its numbers do not show whether they have decimals or thousands"
            ));
        }
        ColumnType { kind, gaps }
    };
    all().map(column_type).collect()
}

impl ColumnType {
    pub fn data_type(self) -> DataType {
        match self.kind {
            Kind::Text | Kind::DateText(_) => DataType::Utf8,
            Kind::Integer => DataType::Int64,
            Kind::Float => DataType::Float64,
            Kind::Flag => DataType::Boolean,
            Kind::Date(_) => DataType::Date32,
            Kind::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
        }
    }

    /// `None` if a cell is not of this type.
    pub fn array<'a>(self, cells: impl Iterator<Item = &'a [u8]>, encoding: Encoding) -> Option<ArrayRef> {
        fn all<'a, T, A: FromIterator<Option<T>> + arrow::array::Array + 'static>(
            cells: impl Iterator<Item = Option<&'a [u8]>>,
            read: impl Fn(&'a [u8]) -> Option<T>,
        ) -> Option<ArrayRef> {
            let values: Option<Vec<Option<T>>> =
                cells.map(|cell| cell.map_or(Some(None), |cell| read(cell).map(Some))).collect();
            Some(Arc::new(values?.into_iter().collect::<A>()))
        }
        let cells = cells.map(|cell| {
            let trimmed = cell.trim_ascii();
            (!trimmed.is_empty() && gap_word(trimmed) & self.gaps == 0).then_some(if self.kind == Kind::Text {
                cell
            } else {
                trimmed
            })
        });
        match self.kind {
            Kind::Text => all::<_, StringArray>(cells, |cell| Some(encoding.decode(cell))),
            Kind::Integer => all::<_, Int64Array>(cells, integer),
            Kind::Float => {
                all::<f64, Float64Array>(cells, |cell| str::from_utf8(cell).ok()?.replace(',', ".").parse().ok())
            }
            Kind::Flag => all::<_, BooleanArray>(cells, flag),
            Kind::Date(order) => {
                all::<_, Date32Array>(cells, |cell| Some(real_day(calendar_day(cell, order)?)?.to_epoch_days()))
            }
            Kind::DateText(order) => {
                all::<_, StringArray>(cells, |cell| date::canonical(str::from_utf8(cell).ok()?, order))
            }
            Kind::Timestamp => all::<_, TimestampMicrosecondArray>(cells, timestamp),
        }
    }
}
