//! What a pair must pass for a condition to hold, in a form that an index can search by.

use linkage_engine::link::model::{Test, TestKind};
use linkage_engine::side::Side;
use linkage_syntax::without_parentheses;
use sqlparser::ast::{self, BinaryOperator, Expr};

use crate::cell::Cell;
use crate::decimal::ROUNDING_ERROR;
use crate::expression::Expression;
use crate::translate::{Scope, call_in};

/// More edits than this hold for most pairs anyway.
const MAX_EDITS: f64 = 100.0;

#[derive(Debug)]
pub enum Requirement {
    /// A condition that reads only this side holds. So does the whole condition then.
    OneSided {
        side: Side,
        condition: Expression,
    },
    Close(Closeness),
}

/// A left and a right expression pass one of the engine's tests.
#[derive(Debug)]
pub struct Closeness {
    pub operands: [Expression; 2],
    /// The operands as SQL, by which two levels see that they can share an index.
    pub sql: [String; 2],
    pub form: Form,
    pub test: Test,
}

/// How a cell is written for the test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Text,
    Number,
    /// Cells that are equal, of whatever kinds, are written the same.
    Canonical,
}

impl Form {
    /// Returns `None` for a cell that passes with no other.
    pub fn write(self, cell: &Cell) -> Option<String> {
        // Adding zero turns -0 into 0.
        let number = |cell: &Cell| cell.number().map(|number| (number + 0.0).to_string());
        match (self, cell) {
            (Self::Number, _) => number(cell),
            (Self::Canonical, Cell::List(_)) => Some(String::new()),
            (Self::Canonical, Cell::Text(text)) if let Ok(flag) = text.parse() => number(&Cell::Flag(flag)),
            (Self::Canonical, _) if let Some(number) = number(cell) => Some(number),
            _ => Some(cell.text()?.into_owned()),
        }
    }
}

/// Lists requirements of which every pair that satisfies the condition passes one. Returns `None` if it knows of none.
pub fn requirements(condition: &Expr, scope: &mut Scope) -> Option<Vec<Requirement>> {
    if let Some((side, condition)) = one_sided(condition, scope) {
        return Some(vec![Requirement::OneSided { side, condition }]);
    }
    let Expr::BinaryOp { left, op, right } = without_parentheses(condition) else { return None };
    match op {
        BinaryOperator::Or => Some(requirements(left, scope)?.into_iter().chain(requirements(right, scope)?).collect()),
        BinaryOperator::And => {
            let are_close = |all: &Vec<Requirement>| all.iter().all(|own| matches!(own, Requirement::Close(_)));
            [left, right].into_iter().filter_map(|half| requirements(half, scope)).find(are_close)
        }
        BinaryOperator::Eq => close([left, right], Form::Canonical, TestKind::Levenshtein, 0.0, scope),
        BinaryOperator::Gt | BinaryOperator::GtEq => match (call_in(without_parentheses(left))?, number(right)?) {
            // The Jaro-Winkler similarity is never below Jaro's.
            ((name, texts), min) if matches!(&*name, "jaro_winkler_similarity" | "jaro_similarity") && min > 0.0 => {
                close(texts.try_into().ok()?, Form::Text, TestKind::JaroWinkler, min.min(1.0), scope)
            }
            _ => None,
        },
        BinaryOperator::Lt | BinaryOperator::LtEq => at_most(left, number(right)?, scope),
        _ => None,
    }
}

fn at_most(measured: &Expr, max: f64, scope: &mut Scope) -> Option<Vec<Requirement>> {
    let (name, arguments) = call_in(without_parentheses(measured))?;
    match (&*name, &arguments[..]) {
        ("levenshtein", &[x, y]) if max <= MAX_EDITS => {
            close([x, y], Form::Text, TestKind::Levenshtein, max.floor(), scope)
        }
        // DuckDB's distance can edit between two swapped characters. That takes two edits or more, and ours one more.
        ("damerau_levenshtein", &[x, y]) if max <= MAX_EDITS => {
            close([x, y], Form::Text, TestKind::Damerau, (1.5 * max.floor()).floor(), scope)
        }
        ("abs", &[difference]) => match without_parentheses(difference) {
            Expr::BinaryOp { left, op: BinaryOperator::Minus, right } => {
                close([left, right], Form::Number, TestKind::Difference, max + ROUNDING_ERROR, scope)
            }
            _ => None,
        },
        _ => None,
    }
}

fn close(both: [&Expr; 2], form: Form, kind: TestKind, limit: f64, scope: &mut Scope) -> Option<Vec<Requirement>> {
    let ((side, x), (other_side, y)) = (one_sided(both[0], scope)?, one_sided(both[1], scope)?);
    let (operands, sql) = (side.first([x, y]), side.first(both.map(Expr::to_string)));
    (side != other_side)
        .then(|| vec![Requirement::Close(Closeness { operands, sql, form, test: Test { kind, limit } })])
}

fn one_sided(expr: &Expr, scope: &mut Scope) -> Option<(Side, Expression)> {
    let expression = scope.translate(expr, 0).ok()?;
    match Side::BOTH.map(|side| expression.reads(side)) {
        [true, false] => Some((Side::Left, expression)),
        [false, true] => Some((Side::Right, expression)),
        _ => None,
    }
}

/// A literal has no sign, so the number is not negative.
fn number(expr: &Expr) -> Option<f64> {
    let Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }) = expr else { return None };
    digits.parse().ok().filter(|number: &f64| number.is_finite())
}
