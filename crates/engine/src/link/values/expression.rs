//! The columns that the automatic choice pairs anew, or computes from others.
//!
//! A model states each of them as SQL, which the planner evaluates when the model is used again. While it is
//! learned there is no planner, so they are evaluated here, by the code behind the same SQL functions.

use std::borrow::Cow;

use arrow::datatypes::DataType;
use hashbrown::HashMap;

use super::input_column::InputColumn;
use crate::column::{Column, Kind, Rows, Strings};
use crate::link::model::sql::{column_name, literal};
use crate::side::Side;
use crate::text::Derivation;
use crate::text::names::NamePart;

/// A value of one side's rows. Columns go by their positions among the operator's.
#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Column(usize),
    /// A number or `true`. The empty text stands for NULL.
    Constant(String),
    Derived(Derivation, Vec<Self>),
    /// All values and elements of these, as one list.
    List(Vec<Self>),
    /// Replaces each listed value by its partner, and any other by a gap.
    Recoded(Box<Self>, Vec<[String; 2]>),
}

/// How SQL names a column, and the column's type.
pub type ColumnSql<'a> = dyn Fn(usize) -> (String, DataType) + 'a;

impl Expression {
    pub fn constant(value: impl ToString) -> Self {
        Self::Constant(value.to_string())
    }

    pub fn name_part(self, part: NamePart, family_first: bool) -> Self {
        self.derived(Derivation::Name(part), family_first.then(|| Self::constant(true)))
    }

    /// The result of a function that has this as its first argument.
    pub fn derived(self, derivation: Derivation, further: impl IntoIterator<Item = Self>) -> Self {
        Self::Derived(derivation, [self].into_iter().chain(further).collect())
    }

    pub fn listed_with(self, other: Self) -> Self {
        let members = |own: Self| if let Self::List(members) = own { members } else { vec![own] };
        Self::List([members(self), members(other)].concat())
    }

    pub fn arguments(&self) -> &[Self] {
        match self {
            Self::Column(_) | Self::Constant(_) => &[],
            Self::Derived(_, arguments) | Self::List(arguments) => arguments,
            Self::Recoded(value, _) => std::slice::from_ref(value),
        }
    }

    pub fn columns(&self) -> Vec<usize> {
        self.as_column().into_iter().chain(self.arguments().iter().flat_map(Self::columns)).collect()
    }

    pub fn as_column(&self) -> Option<usize> {
        if let Self::Column(column) = self { Some(*column) } else { None }
    }

    pub fn derivation(&self) -> Option<Derivation> {
        if let Self::Derived(derivation, _) = self { Some(*derivation) } else { None }
    }

    /// Puts an expression in the place of each column.
    pub fn substituted(&self, of_column: &dyn Fn(usize) -> Self) -> Self {
        let all = |arguments: &[Self]| arguments.iter().map(|own| own.substituted(of_column)).collect();
        match self {
            Self::Column(column) => of_column(*column),
            Self::Constant(_) => self.clone(),
            Self::Derived(derivation, arguments) => Self::Derived(*derivation, all(arguments)),
            Self::List(members) => Self::List(all(members)),
            Self::Recoded(value, codes) => Self::Recoded(Box::new(value.substituted(of_column)), codes.clone()),
        }
    }

    pub fn evaluate<'a>(&self, rows: &'a Rows) -> Cow<'a, Column> {
        let evaluated = |all: &[Self]| Vec::from_iter(all.iter().map(|own| own.evaluate(rows).into_owned()));
        Cow::Owned(match self {
            Self::Column(column) => return Cow::Borrowed(&rows.columns[*column]),
            Self::Constant(text) => Column::of(std::iter::repeat_n((!text.is_empty()).then_some(text), rows.len)),
            Self::Derived(derivation, arguments) => derive(*derivation, &evaluated(arguments), rows.len),
            Self::List(members) => Column::listed(&evaluated(members), rows.len),
            Self::Recoded(value, codes) => {
                let codes: HashMap<&str, &str> = codes.iter().map(|[from, to]| (&from[..], &to[..])).collect();
                value.evaluate(rows).map_values(|value, out| codes.get(value).copied().unwrap_or("").clone_into(out))
            }
        })
    }

    pub fn data_type(&self, column: &ColumnSql<'_>) -> DataType {
        match self {
            Self::Column(position) => column(*position).1,
            Self::List(_) => DataType::new_list(DataType::Utf8, true),
            _ => DataType::Utf8,
        }
    }

    pub fn sql(&self, column: &ColumnSql<'_>) -> String {
        let arguments = || Vec::from_iter(self.arguments().iter().map(|own| own.sql(column))).join(", ");
        match self {
            Self::Column(position) => column(*position).0,
            Self::Constant(text) => if text.is_empty() { "NULL" } else { text }.to_owned(),
            Self::Derived(derivation, _) => format!("{}({})", derivation.signature().0, arguments()),
            Self::List(_) => format!("list_of({})", arguments()),
            Self::Recoded(value, codes) => {
                // As text, a value of any type is spelled as it is here.
                let is_text = Kind::of(&value.data_type(column)) == Some(Kind::Text);
                let value = if is_text { arguments() } else { format!("CAST({} AS TEXT)", arguments()) };
                let cases = codes.iter().map(|[from, to]| format!(" WHEN {} THEN {}", literal(from), literal(to)));
                format!("CASE {value}{} END", cases.collect::<String>())
            }
        }
    }
}

/// Applies a function to each of the rows. The arguments must be no lists.
pub fn derive(derivation: Derivation, arguments: &[Column], rows: usize) -> Column {
    let is_constant = |column: &Column| column.entries().zip(column.entries().skip(1)).all(|(a, b)| a == b);
    // With only constants beside it, each distinct value of the first argument is taken once.
    if arguments[1..].iter().all(is_constant) && derivation != Derivation::JoinWords {
        let further: Vec<&str> = arguments[1..].iter().map(|own| own.texts().next().unwrap_or("")).collect();
        return arguments[0].map_values(|value, out| *out = derivation.of(&[&[value], &further[..]].concat()));
    }
    let texts: Vec<Vec<&str>> = arguments.iter().map(|column| column.texts().collect()).collect();
    let results =
        Strings::from_fn(rows, |row, out| *out = derivation.of(&Vec::from_iter(texts.iter().map(|own| own[row]))));
    Column::of(results.iter().map(|text| (!text.is_empty()).then_some(text)))
}

/// A left and a right expression that are compared with each other.
#[derive(Clone, Debug)]
pub struct Pairing {
    pub expressions: [Expression; 2],
    pub column: InputColumn,
}

impl Pairing {
    pub fn new(expressions: [Expression; 2], columns: &[InputColumn]) -> Self {
        let [(left_name, left_type), (right_name, right_type)] = Side::BOTH.map(|side| {
            let column = |own: usize| (column_name(&columns[own].names[side]), columns[own].types[side].clone());
            let own = &expressions[side];
            (
                own.as_column().map_or_else(|| own.sql(&column), |own| columns[own].names[side].clone()),
                own.data_type(&column),
            )
        });
        Self { column: InputColumn { names: [left_name, right_name], types: [left_type, right_type] }, expressions }
    }

    /// The position of this pair of columns, if the operator has it already.
    pub fn position(&self) -> Option<usize> {
        self.expressions[Side::Left]
            .as_column()
            .filter(|_| self.expressions[Side::Left] == self.expressions[Side::Right])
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
