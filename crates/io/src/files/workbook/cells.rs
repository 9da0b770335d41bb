//! What a value becomes in a workbook. It is text unless Excel has a type that keeps all of it.

use arrow::array::{Array, ArrayRef};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use chrono::{NaiveDate, NaiveDateTime, NaiveTime};

use crate::error::Result;

/// Excel shows and keeps no more digits of a number.
const MAX_DIGITS: usize = 15;
const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Empty,
    Text,
    Flag(bool),
    Number(f64),
    /// These count the days as Excel does.
    Date(f64),
    Moment(f64),
}

pub struct Cell {
    pub content: Content,
    /// The value in its usual spelling.
    pub text: String,
}

pub fn cells_of(column: &ArrayRef) -> Result<Vec<Cell>> {
    if let DataType::Dictionary(_, values) = column.data_type() {
        return cells_of(&cast(column, values)?);
    }
    let (formatter, nulls) = (ArrayFormatter::try_new(column, &FormatOptions::new())?, column.logical_nulls());
    let cell = |row: usize| {
        let text = formatter.value(row).try_to_string()?;
        let is_empty = text.is_empty() || nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        let content = if is_empty { Some(Content::Empty) } else { typed(column.data_type(), &text) };
        Ok(Cell { content: content.unwrap_or(Content::Text), text })
    };
    (0..column.len()).map(cell).collect()
}

fn typed(data_type: &DataType, text: &str) -> Option<Content> {
    match data_type {
        DataType::Boolean => Some(Content::Flag(text == "true")),
        DataType::Date32 => days(text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN)).map(Content::Date),
        DataType::Date64 => days(text.parse().ok()?).map(Content::Date),
        DataType::Timestamp(_, None) => days(text.parse().ok()?).map(Content::Moment),
        float if float.is_floating() => {
            text.parse().ok().filter(|number: &f64| number.is_finite()).map(Content::Number)
        }
        exact if exact.is_numeric() => {
            let digits =
                if text.contains('.') { text.trim_end_matches('0') } else { text }.bytes().filter(u8::is_ascii_digit);
            text.parse().ok().filter(|_| digits.count() <= MAX_DIGITS).map(Content::Number)
        }
        _ => None,
    }
}

/// Excel counts a 29 February 1900, so only its dates from March of that year are right. It has no finer times than
/// milliseconds.
fn days(moment: NaiveDateTime) -> Option<f64> {
    let since = moment - NaiveDate::from_ymd_opt(1899, 12, 30)?.and_time(NaiveTime::MIN);
    let is_in_range =
        (NaiveDate::from_ymd_opt(1900, 3, 1)?..=NaiveDate::from_ymd_opt(9999, 12, 31)?).contains(&moment.date());
    (is_in_range && since.subsec_nanos() % 1_000_000 == 0)
        .then(|| since.num_milliseconds() as f64 / MILLISECONDS_PER_DAY)
}
