//! Infers the type of a column of text cells, and converts the cells to it. A column is text unless another type
//! keeps every value.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Float64Array, Int64Array, StringArray, TimestampMicrosecondArray,
};
use arrow::datatypes::{DataType, TimeUnit};
use linkage_engine::runtime::{Code, Message};
use linkage_engine::text::date::{self, DayOrder, DayVotes};

use super::cell::{
    DAY_ORDERS, DECIMAL_MARKS, count_digits, is_number, parse_boolean, parse_date_parts, parse_integer,
    parse_timestamp, valid_date,
};
use crate::files::encoding::Encoding;

/// The words with which programs write a missing value.
const NULL_WORDS: [&[u8]; 12] =
    [b"NA", b"NULL", b"N/A", b"#N/A", b"\\N", b"<NA>", b"NaN", b"NaT", b"nan", b"null", b"n/a", b"."];
/// This many words at the start of [`NULL_WORDS`] are also surnames in capitals.
const NAME_LIKE_WORDS: usize = 2;
/// This many words at the start of [`NULL_WORDS`] count in a text column too. The others count only in typed columns.
const TEXT_NULL_WORDS: usize = 8;
/// A double holds every integer of up to this many digits exactly.
const MAX_EXACT_DIGITS: usize = 15;

/// If no more than this many values keep a column from being numbers or dates, the user is warned of them.
const MAX_OUTLIERS: u64 = 2;

/// A set of [`NULL_WORDS`], with one bit for each.
type NullWords = u16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum CellType {
    Text,
    Integer,
    Float,
    Boolean,
    Date(DayOrder),
    /// Dates of which some do not exist in the calendar. They are kept as text, in one canonical spelling.
    DateText(DayOrder),
    Timestamp(DayOrder),
}

#[derive(Clone, Copy, Debug)]
pub struct ColumnType {
    cell_type: CellType,
    /// The words that are read as NULL in this column.
    null_words: NullWords,
}

/// What a column's cells have shown so far.
#[derive(Clone, Default)]
pub struct ColumnStats {
    /// The number of cells that are neither empty nor one of [`NULL_WORDS`].
    values: u64,
    has_empty: bool,
    null_words: NullWords,
    has_lower_case: bool,
    has_long_value: bool,
    /// The number of values that are no number or date. Counting stops once it exceeds [`MAX_OUTLIERS`].
    outliers: u64,
    first_outlier_line: u64,
    not_integer: bool,
    /// For each of [`DECIMAL_MARKS`], this tells whether a value rules it out as the decimal mark.
    not_decimal: [bool; 2],
    /// For each of [`DECIMAL_MARKS`], this tells whether a value rules it out as a separator of thousands.
    not_thousands: [bool; 2],
    not_boolean: bool,
    /// For each of [`DAY_ORDERS`], this tells whether a value is no date or timestamp when read in that order.
    not_timestamp: [bool; 2],
    not_date: bool,
    day_votes: DayVotes,
    /// For each of [`DAY_ORDERS`], this counts the dates that do not exist in the calendar when read in that order.
    impossible_dates: [u64; 2],
}

/// Returns the set that holds only the word in the cell, or the empty set if the cell holds no such word.
fn null_word(cell: &[u8]) -> NullWords {
    if cell.len() > 4 { 0 } else { NULL_WORDS.iter().position(|word| *word == cell).map_or(0, |index| 1 << index) }
}

impl ColumnStats {
    pub fn add(&mut self, cell: &[u8], line: u64) {
        let cell = cell.trim_ascii();
        let word = null_word(cell);
        self.null_words |= word;
        self.has_empty |= cell.is_empty();
        if cell.is_empty() || word != 0 {
            return;
        }
        self.values += 1;
        self.has_lower_case = self.has_lower_case || cell.iter().any(u8::is_ascii_lowercase);
        self.has_long_value |= cell.len() > 1;
        self.not_integer = self.not_integer || parse_integer(cell).is_none();
        for (index, mark) in DECIMAL_MARKS.into_iter().enumerate() {
            if !self.not_decimal[index] {
                let digits = count_digits(cell, mark).filter(|&(whole, _)| whole <= MAX_EXACT_DIGITS);
                self.not_decimal[index] = digits.is_none();
                self.not_thousands[index] |= digits.is_some_and(|(whole, fraction)| {
                    fraction.is_some_and(|fraction| fraction != 3 || whole > 3 || cell[0] == b'0')
                });
            }
        }
        if self.not_integer
            && self.outliers <= MAX_OUTLIERS
            && !is_number(cell)
            && parse_date_parts(cell, DayOrder::DayFirst).is_none()
        {
            if self.outliers == 0 {
                self.first_outlier_line = line;
            }
            self.outliers += 1;
        }
        self.not_boolean = self.not_boolean || parse_boolean(cell).is_none();
        if !self.not_date || self.not_timestamp.contains(&false) {
            for (index, order) in DAY_ORDERS.into_iter().enumerate() {
                let day = parse_date_parts(cell, order);
                self.not_date |= day.is_none();
                if day.and_then(valid_date).is_none() {
                    self.impossible_dates[index] += 1;
                    self.not_timestamp[index] |= !cell.contains(&b':') || parse_timestamp(cell, order).is_none();
                }
            }
            self.day_votes.add(str::from_utf8(cell).unwrap_or_default(), 1);
        }
    }

    /// Adds the statistics of the same column in another file.
    pub fn merge(&mut self, other: &Self) {
        self.values += other.values;
        self.null_words |= other.null_words;
        self.has_empty |= other.has_empty;
        self.has_lower_case |= other.has_lower_case;
        self.has_long_value |= other.has_long_value;
        self.not_integer |= other.not_integer;
        self.not_boolean |= other.not_boolean;
        // If files disagree about the order of day and month, the column is no date: one must not outvote the other.
        let orders = self.day_votes.shown_order().zip(other.day_votes.shown_order());
        let disagree = orders.is_some_and(|(own, other)| own != other);
        self.not_date |= other.not_date || disagree;
        self.day_votes.absorb(&other.day_votes);
        for index in 0..2 {
            self.not_decimal[index] |= other.not_decimal[index];
            self.not_thousands[index] |= other.not_thousands[index];
            self.not_timestamp[index] |= other.not_timestamp[index] || disagree;
            self.impossible_dates[index] += other.impossible_dates[index];
        }
    }

    /// Returns the line of the first outlier, if a few of them alone keep the column from being numbers or dates,
    /// as a row of totals does.
    pub fn outlier_line(&self) -> Option<u64> {
        ((1..=MAX_OUTLIERS).contains(&self.outliers) && self.values >= 5 * self.outliers)
            .then_some(self.first_outlier_line)
    }

    pub fn is_empty(&self) -> bool {
        self.values == 0 && self.null_words == 0
    }

    /// Chooses the type. For each of [`DECIMAL_MARKS`], `expected_marks` tells whether all files suggest it as the
    /// decimal mark, as semicolons suggest a comma. Any other mark is accepted only if a value shows that it does not
    /// separate thousands.
    fn cell_type(&self, expected_marks: [bool; 2]) -> CellType {
        let index = |order| usize::from(order == DayOrder::MonthFirst);
        let impossible = |order| self.impossible_dates[index(order)];
        match self.day_votes.order() {
            _ if self.values == 0 => CellType::Text,
            _ if !self.not_integer => CellType::Integer,
            _ if !self.not_decimal[0] && (self.not_thousands[0] || expected_marks[0]) => CellType::Float,
            _ if !self.not_decimal[1] && (self.not_thousands[1] || expected_marks[1]) => CellType::Float,
            _ if !self.not_boolean => CellType::Boolean,
            Some(order) if !self.not_date && impossible(order) == 0 => CellType::Date(order),
            Some(order) if !self.not_date && 2 * impossible(order) <= self.values => CellType::DateText(order),
            Some(order) if !self.not_timestamp[index(order)] => CellType::Timestamp(order),
            _ => CellType::Text,
        }
    }

    fn may_hold_names_in_capitals(&self, cell_type: CellType) -> bool {
        cell_type == CellType::Text && self.has_long_value && !self.has_lower_case
    }
}

/// Infers the types of all columns of a table together, because another column may show whether NA is a missing
/// value or a name.
pub fn infer_types(
    columns: &[(String, ColumnStats)],
    expected_marks: [bool; 2],
    warnings: &mut Vec<Message>,
) -> Vec<ColumnType> {
    let all = || columns.iter().map(|(name, stats)| (name, stats, stats.cell_type(expected_marks)));
    let has_empty = all().any(|(_, stats, _)| stats.has_empty);
    let certain_nulls = all()
        .filter(|(_, stats, cell_type)| !stats.may_hold_names_in_capitals(*cell_type))
        .fold(0, |null_words, (_, stats, _)| null_words | stats.null_words);
    let column_type = |(name, stats, cell_type): (&String, &ColumnStats, CellType)| {
        let mut null_words = if cell_type == CellType::Text { (1 << TEXT_NULL_WORDS) - 1 } else { NullWords::MAX };
        for index in (0..NAME_LIKE_WORDS).filter(|index| (stats.null_words & !certain_nulls) >> index & 1 == 1) {
            let word = String::from_utf8_lossy(NULL_WORDS[index]);
            if has_empty {
                null_words &= !(1 << index);
                warnings.push(Message::new(
                    Code::ColumnType,
                    format!("{word} in {name} was kept as a value, because the file leaves its gaps empty"),
                ));
            } else {
                warnings.push(Message::new(
                    Code::ColumnType,
                    format!("{word} in {name} was read as a gap, though it could be a value in capitals"),
                ));
            }
        }
        if cell_type == CellType::Text && stats.values > 0 && stats.not_decimal.contains(&false) {
            warnings.push(Message::new(
                Code::ColumnType,
                format!("{name} was kept as text: its numbers do not show whether they have decimals or thousands"),
            ));
        }
        ColumnType { cell_type, null_words }
    };
    all().map(column_type).collect()
}

impl ColumnType {
    pub fn data_type(self) -> DataType {
        match self.cell_type {
            CellType::Text | CellType::DateText(_) => DataType::Utf8,
            CellType::Integer => DataType::Int64,
            CellType::Float => DataType::Float64,
            CellType::Boolean => DataType::Boolean,
            CellType::Date(_) => DataType::Date32,
            CellType::Timestamp(_) => DataType::Timestamp(TimeUnit::Microsecond, None),
        }
    }

    /// Converts the cells to an array. Returns `None` if a cell is not of this type.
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
            if trimmed.is_empty() || null_word(trimmed) & self.null_words != 0 {
                None
            } else if self.cell_type == CellType::Text {
                Some(cell)
            } else {
                Some(trimmed)
            }
        });
        match self.cell_type {
            CellType::Text => all::<_, StringArray>(cells, |cell| Some(encoding.decode(cell))),
            CellType::Integer => all::<_, Int64Array>(cells, parse_integer),
            CellType::Float => {
                all::<f64, Float64Array>(cells, |cell| str::from_utf8(cell).ok()?.replace(',', ".").parse().ok())
            }
            CellType::Boolean => all::<_, BooleanArray>(cells, parse_boolean),
            CellType::Date(order) => {
                all::<_, Date32Array>(cells, |cell| Some(valid_date(parse_date_parts(cell, order)?)?.to_epoch_days()))
            }
            CellType::DateText(order) => {
                all::<_, StringArray>(cells, |cell| date::canonical(str::from_utf8(cell).ok()?, order))
            }
            CellType::Timestamp(order) => {
                all::<_, TimestampMicrosecondArray>(cells, |cell| parse_timestamp(cell, order))
            }
        }
    }
}
