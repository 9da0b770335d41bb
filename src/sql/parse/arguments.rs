//! The arguments of a call as they were written, and the shapes that they come in.

use std::ops::RangeInclusive;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, Value,
};

use crate::error::{Result, count_in, invalid, list};

pub struct Arguments {
    pub positional: Vec<Expr>,
    named: Vec<(String, Expr)>,
}

impl Arguments {
    pub fn sort(arguments: &[FunctionArg], positional: RangeInclusive<usize>, names: &[&str]) -> Result<Self> {
        let mut sorted = Self { positional: Vec::new(), named: Vec::new() };
        for argument in arguments {
            match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) if sorted.named.is_empty() => {
                    sorted.positional.push(value.clone())
                }
                FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. }
                | FunctionArg::ExprNamed { name: Expr::Identifier(name), arg: FunctionArgExpr::Expr(value), .. } => {
                    let name = name.value.to_lowercase();
                    if !names.contains(&name.as_str()) {
                        invalid!("there is no argument {name}. The arguments are: {}", list(names));
                    }
                    if sorted.get(&name).is_some() {
                        invalid!("the argument {name} is given twice");
                    }
                    sorted.named.push((name, value.clone()));
                }
                other => invalid!("write `{other}` as name => value. The arguments are: {}", list(names)),
            }
        }
        if !positional.contains(&sorted.positional.len()) {
            let expected = count_in(&positional);
            invalid!(
                "expected {expected} unnamed arguments, but found {}. All others are written name => value: {}",
                sorted.positional.len(),
                list(names)
            );
        }
        Ok(sorted)
    }

    pub fn get(&self, name: &str) -> Option<Expr> {
        self.named.iter().find(|(given, _)| given == name).map(|(_, value)| value.clone())
    }
}

pub fn without_parentheses(expr: &Expr) -> &Expr {
    match expr {
        Expr::Nested(inner) => without_parentheses(inner),
        other => other,
    }
}

/// The items of `[a, b]`. Anything else is a list of one.
pub fn items(expr: &Expr) -> &[Expr] {
    match expr {
        Expr::Array(array) => &array.elem,
        other => std::slice::from_ref(other),
    }
}

pub fn quoted_text(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Value(literal) => match &literal.value {
            Value::SingleQuotedString(text) => Some(text),
            _ => None,
        },
        _ => None,
    }
}

/// The lower-case name and the arguments of `name(...)`.
pub fn function_call(expr: &Expr) -> Option<(String, &[FunctionArg])> {
    match expr {
        Expr::Function(function) => match &function.args {
            FunctionArguments::List(list) => Some((function.name.to_string().to_lowercase(), &list.args)),
            _ => None,
        },
        _ => None,
    }
}

/// The two halves of `left = right`.
pub fn halves(expr: &Expr) -> Option<[&Expr; 2]> {
    match without_parentheses(expr) {
        Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => Some([left, right]),
        _ => None,
    }
}

/// The left and the right name of `column` or `left = right`.
pub fn column_pair(expr: &Expr) -> Option<[&Ident; 2]> {
    let [left, right] = halves(expr).unwrap_or([expr; 2]).map(|half| match without_parentheses(half) {
        Expr::Identifier(name) => Some(name),
        _ => None,
    });
    Some([left?, right?])
}

pub fn require_column_pair<'a>(argument: &str, expr: &'a Expr) -> Result<[&'a Ident; 2]> {
    match column_pair(expr) {
        Some(pair) => Ok(pair),
        None => {
            invalid!("{argument} takes a column's name without single quotes, or left_name = right_name, but is {expr}")
        }
    }
}
