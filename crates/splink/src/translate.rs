//! Translates the part of DuckDB's SQL that Splink's comparison library writes into our expressions.

use linkage_engine::error::{Error, Result, invalid};
use linkage_engine::side::Side;
use regex::Regex;
use sqlparser::ast::{
    self, AccessExpr, BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Subscript, UnaryOperator,
};

use crate::cell::Cell;
use crate::expression::Expression;
use crate::functions::function;

/// Keeps every recursion over an expression shallow.
const MAX_DEPTH: usize = 100;

/// The names that the conditions of one comparison use.
#[derive(Default)]
pub struct Scope {
    pub columns: Vec<String>,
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
        if depth > MAX_DEPTH {
            invalid!("it is nested more than {MAX_DEPTH} deep");
        }
        let mut call = |name: &str, arguments: &[&Expr]| self.call(name, arguments, depth + 1);
        match expr {
            Expr::Nested(inner) => self.translate(inner, depth + 1),
            Expr::Identifier(name) => self.name(&name.value),
            Expr::Value(literal) => Ok(Expression::Constant(match &literal.value {
                ast::Value::Number(digits, _) => Cell::parse_number(digits),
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
            Expr::Cast { expr, data_type, .. } => call(&format!("cast as {data_type}").to_lowercase(), &[expr]),
            Expr::Array(array) => call("list_value", &array.elem.iter().collect::<Vec<_>>()),
            Expr::Substring { expr, substring_from: Some(start), substring_for: Some(len), .. } => {
                call("substr", &[expr, start, len])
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
        if let ("list_transform", [list, Expr::Lambda(lambda)]) = (name, arguments) {
            let list = self.translate(list, depth)?;
            self.parameters.push(lambda.params.to_string());
            let body = self.translate(&lambda.body, depth)?;
            self.parameters.pop();
            return Ok(Expression::Transform(Box::new([list, body])));
        }
        let mut arguments =
            arguments.iter().map(|argument| self.translate(argument, depth)).collect::<Result<Vec<_>>>()?;
        match (name, &arguments[..]) {
            ("regexp_extract", [_, Expression::Constant(Cell::Text(pattern)), rest @ ..]) => {
                let group = match rest {
                    [] => 0,
                    [Expression::Constant(Cell::Integer(group))] => *group as usize,
                    _ => invalid!("regexp_extract takes a text, a constant pattern and a group's number"),
                };
                let pattern = Regex::new(pattern).map_err(|error| Error::Invalid(error.to_string()))?;
                Ok(Expression::Extract(Box::new(arguments.swap_remove(0)), pattern, group))
            }
            ("try_strptime" | "strptime", [_, Expression::Constant(Cell::Text(format))])
                if chrono::format::StrftimeItems::new(format).parse().is_err() =>
            {
                invalid!("the date format '{format}' is not supported")
            }
            _ => match function(name, arguments.len()) {
                Some(function) => Ok(Expression::Call(function, arguments)),
                None => invalid!("{name} with {} arguments is not supported", arguments.len()),
            },
        }
    }
}

/// The name in lower case and the arguments, if this is a plain call of a function.
pub fn call_in(expr: &Expr) -> Option<(String, Vec<&Expr>)> {
    let Expr::Function(ast::Function { name, args: FunctionArguments::List(list), .. }) = expr else { return None };
    let plain = list.args.iter().map(|argument| {
        if let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument { Some(expr) } else { None }
    });
    Some((name.to_string().to_lowercase(), plain.collect::<Option<_>>()?))
}
