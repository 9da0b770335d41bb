//! A condition as a tree, which is evaluated for one pair as DuckDB would.

use std::borrow::Cow;

use linkage_engine::side::Side;
use regex::Regex;

use crate::cell::Cell;
use crate::functions::Function;
use crate::time_format::TimeFormat;

#[derive(Debug)]
pub enum Expression {
    Constant(Cell),
    Column {
        side: Side,
        column: usize,
    },
    /// The parameter of the lambda at this depth, counted from the outermost.
    Parameter(usize),
    And(Box<[Expression; 2]>),
    Or(Box<[Expression; 2]>),
    Equal(Box<[Expression; 2]>),
    Call(Function, Vec<Expression>),
    /// `regexp_extract`, with its pattern compiled once, and the number of the group to return.
    Extract(Box<Expression>, Regex, usize),
    /// `strptime`, with its format compiled once.
    ParseTime(Box<Expression>, TimeFormat),
    /// A list, and what each of its elements becomes.
    Transform(Box<[Expression; 2]>),
}

impl Expression {
    /// Whether the expression is `column_l = column_r` for this column.
    pub fn is_equality_of(&self, wanted: usize) -> bool {
        let Self::Equal(halves) = self else { return false };
        matches!(**halves, [Self::Column { side: a, column: x }, Self::Column { side: b, column: y }] if a != b && x == wanted && y == wanted)
    }

    pub fn reads(&self, wanted: Side) -> bool {
        let parts: &[Self] = match self {
            Self::Column { side, .. } => return *side == wanted,
            Self::Constant(_) | Self::Parameter(_) => &[],
            Self::And(halves) | Self::Or(halves) | Self::Equal(halves) | Self::Transform(halves) => &**halves,
            Self::Call(_, arguments) => arguments,
            Self::Extract(text, ..) | Self::ParseTime(text, _) => std::slice::from_ref(text),
        };
        parts.iter().any(|part| part.reads(wanted))
    }

    /// The value of an expression that reads only one side, whose row this is.
    pub fn of_row<'a>(&'a self, row: &'a [Cell]) -> Cow<'a, Cell> {
        self.evaluate([row; 2], &[])
    }

    pub fn holds(&self, rows: [&[Cell]; 2]) -> bool {
        *self.evaluate(rows, &[]) == Cell::Flag(true)
    }

    /// Like [`Self::holds`]. If this compares a measure with a limit, the measure is taken from `measured` where that
    /// has a value, and is left there.
    pub fn holds_by<'a>(&'a self, rows: [&'a [Cell]; 2], measured: &mut Option<Cow<'a, Cell>>) -> bool {
        if let Self::Call(function, arguments) = self
            && let [measure, Self::Constant(limit)] = &arguments[..]
        {
            let measured = measured.get_or_insert_with(|| measure.evaluate(rows, &[]));
            return function(&[Cow::Borrowed(measured), Cow::Borrowed(limit)]) == Some(Cell::Flag(true));
        }
        self.holds(rows)
    }

    fn evaluate<'a>(&'a self, rows: [&'a [Cell]; 2], parameters: &[&'a Cell]) -> Cow<'a, Cell> {
        let value = |expression: &'a Self| expression.evaluate(rows, parameters);
        // In three-valued logic, `decisive` on either side settles it.
        let logic = |[left, right]: &'a [Self; 2], decisive: bool| match (value(left), Cell::Flag(decisive)) {
            (left, decisive) if *left == decisive => Some(decisive),
            (left, decisive) => match value(right) {
                right if *right == decisive => Some(decisive),
                right => (*left == *right).then(|| right.into_owned()),
            },
        };
        let computed = match self {
            Self::Constant(cell) => return Cow::Borrowed(cell),
            Self::Column { side, column } => return Cow::Borrowed(&rows[*side][*column]),
            Self::Parameter(index) => return Cow::Borrowed(parameters[*index]),
            Self::And(halves) => logic(halves, false),
            Self::Or(halves) => logic(halves, true),
            Self::Equal(halves) => value(&halves[0]).compare(&value(&halves[1])).map(|order| Cell::Flag(order.is_eq())),
            // The usual calls need no allocation.
            Self::Call(function, arguments) => match &arguments[..] {
                [only] => function(&[value(only)]),
                [first, second] => function(&[value(first), value(second)]),
                all => function(&all.iter().map(value).collect::<Vec<_>>()),
            },
            Self::Extract(text, pattern, group) => value(text).text().map(|text| {
                Cell::Text(
                    pattern
                        .captures(&text)
                        .and_then(|groups| groups.get(*group))
                        .map_or("", |found| found.as_str())
                        .to_owned(),
                )
            }),
            Self::ParseTime(text, format) => {
                value(text).text().and_then(|text| format.read(&text)).map(Cell::Timestamp)
            }
            Self::Transform(parts) => value(&parts[0]).list().map(|elements| {
                Cell::List(
                    elements
                        .iter()
                        .map(|element| parts[1].evaluate(rows, &[parameters, &[element]].concat()).into_owned())
                        .collect(),
                )
            }),
        };
        Cow::Owned(computed.unwrap_or(Cell::Null))
    }
}
