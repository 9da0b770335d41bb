//! The columns that the automatic choice pairs anew, or computes from others.
//!
//! A model states each of them as SQL, which the planner evaluates when the model is used again. While it is
//! learned there is no planner, so they are evaluated here, by the code behind the same SQL functions.

use std::borrow::Cow;

use arrow::datatypes::DataType;
use hashbrown::HashMap;

use super::input_column::InputColumn;
use crate::column::{Column, Kind, Rows};
use crate::link::model::sql::{identifier, literal};
use crate::side::Side;
use crate::text::any_date;
use crate::text::names::NamePart;

/// A value of one side's rows. Columns go by their positions among the operator's.
#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Column(usize),
    NamePart {
        column: usize,
        part: NamePart,
        family_first: bool,
    },
    /// The columns of the year, the month and, if there is one, the day.
    Date(Vec<usize>),
    /// Replaces each listed value by its partner, and any other by a gap.
    Recoded {
        column: usize,
        codes: Vec<[String; 2]>,
    },
}

impl Expression {
    pub fn columns(&self) -> &[usize] {
        match self {
            Self::Column(column) | Self::NamePart { column, .. } | Self::Recoded { column, .. } => {
                std::slice::from_ref(column)
            }
            Self::Date(columns) => columns,
        }
    }

    pub fn is_column(&self) -> bool {
        matches!(self, Self::Column(_))
    }

    pub fn evaluate<'a>(&self, rows: &'a Rows) -> Cow<'a, Column> {
        Cow::Owned(match self {
            Self::Column(column) => return Cow::Borrowed(&rows.columns[*column]),
            Self::NamePart { column, part, family_first } => {
                rows.columns[*column].map_values(|name, out| *out = part.of(name, *family_first))
            }
            Self::Date(columns) => {
                let mut parts: Vec<_> = columns.iter().map(|&column| rows.columns[column].texts()).collect();
                let mut next = |part: usize| parts.get_mut(part).and_then(Iterator::next).unwrap_or("");
                Column::of((0..rows.len).map(|_| Some(any_date::join([0, 1, 2].map(&mut next)))))
            }
            Self::Recoded { column, codes } => {
                let codes: HashMap<&str, &str> = codes.iter().map(|[from, to]| (&from[..], &to[..])).collect();
                rows.columns[*column].map_values(|value, out| codes.get(value).copied().unwrap_or("").clone_into(out))
            }
        })
    }

    /// The column's name, or else the expression as SQL.
    fn text(&self, columns: &[InputColumn], side: Side) -> String {
        let name = |column: &usize| identifier(&columns[*column].names[side]);
        match self {
            Self::Column(column) => columns[*column].names[side].clone(),
            Self::NamePart { column, part, family_first } => {
                format!("{}({}{})", part.function(), name(column), if *family_first { ", true" } else { "" })
            }
            Self::Date(parts) => {
                let parts = [0, 1, 2].map(|part| parts.get(part).map_or("NULL".to_owned(), name));
                format!("join_date({})", parts.join(", "))
            }
            Self::Recoded { column, codes } => {
                // As text, a value of any type is spelled as it is here.
                let is_text = columns[*column].kind(side) == Kind::Text;
                let value = if is_text { name(column) } else { format!("CAST({} AS TEXT)", name(column)) };
                let cases = codes.iter().map(|[from, to]| format!(" WHEN {} THEN {}", literal(from), literal(to)));
                format!("CASE {value}{} END", cases.collect::<String>())
            }
        }
    }
}

/// A left and a right expression that are compared with each other.
#[derive(Clone, Debug)]
pub struct Pairing {
    pub expressions: [Expression; 2],
    pub column: InputColumn,
}

impl Pairing {
    pub fn new(expressions: [Expression; 2], columns: &[InputColumn]) -> Self {
        let data_type = |side: Side| match expressions[side] {
            Expression::Column(column) => columns[column].types[side].clone(),
            _ => DataType::Utf8,
        };
        let names = Side::BOTH.map(|side| expressions[side].text(columns, side));
        Self { column: InputColumn { names, types: Side::BOTH.map(data_type) }, expressions }
    }

    /// The position of this pair of columns, if the operator has it already.
    pub fn position(&self) -> Option<usize> {
        match self.expressions {
            [Expression::Column(left), Expression::Column(right)] if left == right => Some(left),
            _ => None,
        }
    }
}

/// Appends one column for each pairing to the rows of a side.
pub fn with_pairings<'a>(mut rows: Cow<'a, Rows>, pairings: &[Pairing], side: Side) -> Cow<'a, Rows> {
    for pairing in pairings {
        let column = pairing.expressions[side].evaluate(&rows).into_owned();
        rows.to_mut().columns.push(column);
    }
    rows
}
