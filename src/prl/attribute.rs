//! From input columns to the values that are compared.

use std::borrow::Cow;

use arrow::datatypes::DataType;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use super::model::Reading;
use crate::column::{Column, Kind, Rows, Strings, element_type};
use crate::error::{Result, invalid};
use crate::text::date::{self, DayOrder, DayVotes};
use crate::text::{canonical_number, fold_into};

/// Parts the elements of a value that is made of several.
pub const SEPARATOR: char = '\u{1f}';

/// A left and a right column or expression that the operator is given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputColumn {
    pub names: [String; 2],
    #[serde(serialize_with = "write_types", deserialize_with = "read_types")]
    pub types: [DataType; 2],
}

fn write_types<S: Serializer>(types: &[DataType; 2], serializer: S) -> Result<S::Ok, S::Error> {
    types.each_ref().map(DataType::to_string).serialize(serializer)
}

fn read_types<'de, D: Deserializer<'de>>(deserializer: D) -> Result<[DataType; 2], D::Error> {
    let [left, right] =
        <[String; 2]>::deserialize(deserializer)?.map(|name| name.parse().map_err(serde::de::Error::custom));
    Ok([left?, right?])
}

impl InputColumn {
    /// Of the elements, for a list.
    pub fn kind(&self, side: usize) -> Kind {
        Kind::of(element_type(&self.types[side]).unwrap_or(&self.types[side])).unwrap_or(Kind::Other)
    }

    pub fn is_list(&self, side: usize) -> bool {
        element_type(&self.types[side]).is_some()
    }

    fn either_is(&self, kind: Kind) -> bool {
        self.kind(0) == kind || self.kind(1) == kind
    }

    fn holds_dates(&self, reading: Reading) -> bool {
        reading == Reading::Date || (reading == Reading::Plain && self.either_is(Kind::Date))
    }

    /// Whether all of the side's values must tell if its days or its months come first.
    pub fn holds_text_dates(&self, reading: Reading, side: usize) -> bool {
        self.holds_dates(reading) && self.kind(side) == Kind::Text
    }
}

/// When two values are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Text,
    /// Text that spells a number is that number.
    Number,
    /// Text that spells a date is that date.
    Date(DayOrder),
    /// As written. Only NULL is missing.
    Raw,
}

impl Domain {
    /// Replaces `out` by the spelling that equal values share.
    pub fn spell(self, value: &str, out: &mut String) {
        let known = match self {
            Self::Raw => Some(value.to_owned()),
            Self::Text => None,
            Self::Number => canonical_number(value.trim()),
            Self::Date(order) => date::canonical(value.trim(), order),
        };
        match known {
            Some(spelling) => *out = spelling,
            None => fold_into(value.trim(), out),
        }
    }

    /// For the spelling of a column's value number `index`.
    pub fn is_missing(self, index: usize, spelling: &str) -> bool {
        index == 0 || (self != Self::Raw && spelling.is_empty())
    }
}

#[derive(Clone, Debug)]
pub struct Attribute {
    /// Positions among the operator's columns, with what they are.
    pub columns: Vec<(usize, InputColumn)>,
    reading: Reading,
    /// Of the left and the right values.
    pub domains: [Domain; 2],
}

/// One side's values of an attribute.
pub struct Values {
    /// In the spelling that equal values share.
    pub texts: Strings,
    /// Each row's index into `texts`, or 0 if its value is missing.
    pub entries: Vec<u32>,
}

/// What the dates of a side and a column show.
pub type Votes<'a> = dyn Fn(usize, usize) -> DayVotes + 'a;

impl Attribute {
    /// `votes` is asked only where [`InputColumn::holds_text_dates`] says so.
    pub fn new(columns: Vec<(usize, InputColumn)>, reading: Reading, votes: &Votes<'_>) -> Result<Self> {
        let (position, column) = &columns[0];
        let domain = |side: usize| -> Result<Domain> {
            Ok(match reading {
                _ if column.holds_dates(reading) => {
                    let votes = if column.holds_text_dates(reading, side) {
                        votes(side, *position)
                    } else {
                        DayVotes::default()
                    };
                    match votes.order() {
                        Some(order) => Domain::Date(order),
                        None => invalid!(
                            "the dates in {0} do not show whether the day or the month comes first. Convert them in a subquery, with to_date({0}, '%d/%m/%Y') or '%m/%d/%Y'",
                            column.names[side]
                        ),
                    }
                }
                Reading::Plain => plain_domain(column),
                _ => Domain::Raw,
            })
        };
        Ok(Self { domains: [domain(0)?, domain(1)?], columns, reading })
    }

    /// Whether it is that column, read so.
    pub fn is(&self, position: usize, reading: Reading) -> bool {
        self.reading == reading && matches!(self.columns[..], [(only, _)] if only == position)
    }

    /// The column whose values [`Self::domains`] apply to.
    pub fn column<'a>(&self, rows: &'a Rows, side: usize) -> Cow<'a, Column> {
        let columns: Vec<&Column> = self.columns.iter().map(|(position, _)| &rows.columns[*position]).collect();
        if matches!(self.reading, Reading::Plain | Reading::Date | Reading::Raw) {
            return Cow::Borrowed(columns[0]);
        }
        let lists: Vec<_> = columns.iter().map(|column| column.lists()).collect();
        let texts = |part: usize, row: usize| {
            let values = columns[part].values();
            lists[part].get(row).iter().map(move |&value| values.get(value as usize))
        };
        let spelled = |part: usize, row: usize| -> Vec<String> {
            let spell = |text: &str| {
                let mut spelling = String::new();
                plain_domain(&self.columns[part].1).spell(text, &mut spelling);
                spelling.replace(SEPARATOR, " ")
            };
            texts(part, row).map(spell).filter(|text| !text.is_empty()).collect()
        };
        let joined = |parts: Vec<String>| {
            Some(parts.join(&SEPARATOR.to_string())).filter(|_| parts.iter().any(|part| !part.is_empty()))
        };
        let value = |row: usize| match self.reading {
            Reading::Cells => {
                let cell = |part: usize| match self.columns[part].1.is_list(side) {
                    true if !columns[part].is_null_list(row) => json!(texts(part, row).collect::<Vec<_>>()),
                    _ => json!(texts(part, row).next()),
                };
                Some(Value::from_iter((0..columns.len()).map(cell)).to_string())
            }
            Reading::List => {
                let mut elements = spelled(0, row);
                elements.sort_unstable();
                elements.dedup();
                joined(elements)
            }
            Reading::Point => {
                joined((0..2).map(|part| canonical_number(texts(part, row).next()?.trim())).collect::<Option<_>>()?)
            }
            _ => joined((0..columns.len()).map(|part| spelled(part, row).concat()).collect()),
        };
        Cow::Owned(Column::of((0..rows.len).map(value)))
    }

    pub fn left_values(&self, rows: &Rows) -> Values {
        Values::read(&self.column(rows, 0), self.domains[0])
    }
}

fn plain_domain(column: &InputColumn) -> Domain {
    if column.either_is(Kind::Number) { Domain::Number } else { Domain::Text }
}

impl Values {
    pub fn read(column: &Column, domain: Domain) -> Self {
        let texts = column.values().map(|value, out| domain.spell(value, out));
        let kept =
            texts.iter().enumerate().map(|(index, text)| if domain.is_missing(index, text) { 0 } else { index as u32 });
        let mut entries = vec![0; column.len()];
        column.translate(&kept.collect::<Vec<_>>(), &mut entries);
        Self { texts, entries }
    }

    pub fn of_row(&self, row: usize) -> Option<&str> {
        Some(self.entries[row]).filter(|&entry| entry != 0).map(|entry| self.texts.get(entry as usize))
    }
}
