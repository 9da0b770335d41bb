//! Translates the part of DuckDB's SQL that Splink's comparison library writes into our expressions.

use linkage_engine::error::{Error, Result, invalid};
use linkage_engine::side::Side;
use linkage_syntax::without_parentheses;
use regex::Regex;
use sqlparser::ast::{
    self, AccessExpr, BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Subscript, UnaryOperator,
};

use crate::casts::cast_to;
use crate::cell::Cell;
use crate::expression::Expression;
use crate::functions::function;
use crate::time_format::TimeFormat;

/// Keeps every recursion over an expression shallow.
const MAX_DEPTH: usize = 100;

/// The names that the conditions of one comparison use.
#[derive(Default)]
pub struct Scope {
    pub columns: Vec<String>,
    /// The columns that a condition parses as dates, each with its format.
    pub date_formats: Vec<(usize, String)>,
    parameters: Vec<String>,
}

impl Scope {
    pub fn column(&mut self, name: &str) -> usize {
        self.columns.iter().position(|known| known.eq_ignore_ascii_case(name)).unwrap_or_else(|| {
            self.columns.push(name.to_owned());
            self.columns.len() - 1
        })
    }

    pub fn translate(&mut self, expr: &Expr, depth: usize) -> Result<Expression> {
        check_depth(depth)?;
        let mut call = |name: &str, arguments: &[&Expr]| self.call(name, arguments, depth + 1);
        match expr {
            Expr::Nested(inner) => self.translate(inner, depth + 1),
            Expr::Identifier(name) => self.name(&name.value),
            Expr::Value(literal) => Ok(Expression::Constant(match &literal.value {
                ast::Value::Number(digits, _) => Cell::parse_number(digits).unwrap_or(Cell::Null),
                ast::Value::SingleQuotedString(text) => Cell::Text(text.clone()),
                ast::Value::Boolean(flag) => Cell::Flag(*flag),
                ast::Value::Null => Cell::Null,
                other => invalid!("{other} is not supported"),
            })),
            Expr::BinaryOp {
                left,
                op: op @ (BinaryOperator::And | BinaryOperator::Or | BinaryOperator::Eq),
                right,
            } => {
                let halves = Box::new([self.translate(left, depth + 1)?, self.translate(right, depth + 1)?]);
                Ok(match op {
                    BinaryOperator::And => Expression::And(halves),
                    BinaryOperator::Or => Expression::Or(halves),
                    _ => Expression::Equal(halves),
                })
            }
            Expr::BinaryOp { left, op, right } => call(&op.to_string(), &[left, right]),
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => call("not", &[expr]),
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => call("negate", &[expr]),
            Expr::IsNull(inner) => call("is null", &[inner]),
            Expr::IsNotNull(inner) => call("is not null", &[inner]),
            Expr::Cast { expr, data_type, .. } => match cast_to(&data_type.to_string().to_lowercase()) {
                Some(cast) => Ok(Expression::Call(cast, vec![self.translate(expr, depth + 1)?])),
                None => invalid!("a cast to {data_type} is not supported"),
            },
            Expr::Array(array) => call("list_value", &array.elem.iter().collect::<Vec<_>>()),
            Expr::Substring { expr, substring_from: Some(start), substring_for: len, .. } => {
                call("substr", &[&**expr, start].into_iter().chain(len.as_deref()).collect::<Vec<_>>())
            }
            Expr::Trim { expr, trim_where: None, trim_what: None, trim_characters: None } => call("trim", &[expr]),
            Expr::Case { operand: None, conditions, else_result, .. } => call(
                "case",
                &conditions
                    .iter()
                    .flat_map(|when| [&when.condition, &when.result])
                    .chain(else_result.as_deref())
                    .collect::<Vec<_>>(),
            ),
            Expr::CompoundFieldAccess { root, access_chain } => match &access_chain[..] {
                [AccessExpr::Subscript(Subscript::Index { index })] => call("list_extract", &[root, index]),
                _ => invalid!("{expr} is not supported"),
            },
            other => match call_in(other) {
                Some((name, arguments)) => call(&name, &arguments),
                None => invalid!("{other} is not supported"),
            },
        }
    }

    fn name(&mut self, name: &str) -> Result<Expression> {
        if let Some(index) = self.parameters.iter().rposition(|parameter| parameter == name) {
            return Ok(Expression::Parameter(index));
        }
        let side = name.rsplit_once('_').and_then(|(column, suffix)| {
            Some((column, Side::BOTH.into_iter().find(|&side| suffix.eq_ignore_ascii_case(["l", "r"][side]))?))
        });
        let Some((column, side)) = side else { invalid!("{name} ends in neither _l nor _r") };
        Ok(Expression::Column { side, column: self.column(column) })
    }

    fn call(&mut self, name: &str, arguments: &[&Expr], depth: usize) -> Result<Expression> {
        check_depth(depth)?;
        if let ("list_transform", [list, Expr::Lambda(lambda)]) = (name, arguments) {
            let list = self.translate(list, depth)?;
            self.parameters.push(lambda.params.to_string());
            let body = self.translate(&lambda.body, depth)?;
            self.parameters.pop();
            return Ok(Expression::Transform(Box::new([list, body])));
        }
        // The difference of two timestamps is an interval, which has no cell of its own.
        if let ("epoch", [interval]) = (name, arguments)
            && let Expr::BinaryOp { left, op: BinaryOperator::Minus, right } = without_parentheses(interval)
            && let Some(minus) = function("-", 2)
        {
            let seconds = [left, right].into_iter().map(|moment| self.call("epoch", &[moment], depth + 1));
            return Ok(Expression::Call(minus, seconds.collect::<Result<_>>()?));
        }
        let mut arguments =
            arguments.iter().map(|argument| self.translate(argument, depth)).collect::<Result<Vec<_>>>()?;
        match (name, &arguments[..]) {
            ("regexp_extract", [_, Expression::Constant(Cell::Text(pattern)), rest @ ..]) => {
                let group = match rest {
                    [] => 0,
                    [Expression::Constant(Cell::Exact(group))] => group.to_f64() as usize,
                    _ => invalid!("regexp_extract takes a text, a constant pattern and a group's number"),
                };
                let pattern =
                    Regex::new(&with_ascii_classes(pattern)).map_err(|error| Error::Invalid(error.to_string()))?;
                Ok(Expression::Extract(Box::new(arguments.swap_remove(0)), pattern, group))
            }
            ("try_strptime" | "strptime", [text, Expression::Constant(Cell::Text(format))]) => {
                self.date_formats.extend(column_behind(text).map(|column| (column, format.clone())));
                let format = TimeFormat::parse(format)?;
                Ok(Expression::ParseTime(Box::new(arguments.swap_remove(0)), format))
            }
            ("try_strptime" | "strptime", _) => invalid!("{name} takes a text and one constant format"),
            _ => match function(name, arguments.len()) {
                Some(function) => Ok(Expression::Call(function, arguments)),
                None => invalid!("{name} with {} arguments is not supported", arguments.len()),
            },
        }
    }
}

fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        invalid!("it is nested more than {MAX_DEPTH} deep");
    }
    Ok(())
}

/// The column whose text the expression is. Splink wraps it in `nullif` and `regexp_extract` to drop invalid values.
fn column_behind(text: &Expression) -> Option<usize> {
    match text {
        Expression::Column { column, .. } => Some(*column),
        Expression::Extract(text, ..) => column_behind(text),
        Expression::Call(_, arguments) if let [text, Expression::Constant(Cell::Text(_))] = &arguments[..] => {
            column_behind(text)
        }
        _ => None,
    }
}

/// In DuckDB's patterns, `\w` and the like stand only for ASCII characters.
fn with_ascii_classes(pattern: &str) -> String {
    let (mut ascii, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            Some('w') => ascii.push_str("[[:word:]]"),
            Some('W') => ascii.push_str("[[:^word:]]"),
            Some('d') => ascii.push_str("[0-9]"),
            Some('D') => ascii.push_str("[^0-9]"),
            Some('s') => ascii.push_str("[[:space:]]"),
            Some('S') => ascii.push_str("[[:^space:]]"),
            Some(edge @ ('b' | 'B')) => ascii.push_str(&format!("(?-u:\\{edge})")),
            escaped => ascii.extend([character].into_iter().chain(escaped)),
        }
    }
    ascii
}

/// The name in lower case and the arguments, if this is a plain call of a function.
pub fn call_in(expr: &Expr) -> Option<(String, Vec<&Expr>)> {
    let Expr::Function(ast::Function { name, args: FunctionArguments::List(list), .. }) = expr else { return None };
    let plain = list.args.iter().map(|argument| {
        if let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument { Some(expr) } else { None }
    });
    Some((name.to_string().to_lowercase(), plain.collect::<Option<_>>()?))
}
