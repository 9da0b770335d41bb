//! The arguments of a call as syntax trees, and the functions that recognise their forms.

use std::ops::RangeInclusive;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, ObjectName, Value,
};
use linkage_io::error::{Result, count_in, invalid, list};
use linkage_syntax::{each_part, without_parentheses};

pub struct CallArguments {
    pub positional: Vec<Expr>,
    named: Vec<(String, Expr)>,
}

impl CallArguments {
    /// Separates the positional from the named arguments, and checks the number of the former and the names
    /// of the latter.
    pub fn parse(arguments: &[FunctionArg], positional: RangeInclusive<usize>, names: &[&str]) -> Result<Self> {
        let mut parsed = Self { positional: Vec::new(), named: Vec::new() };
        for argument in arguments {
            match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) if parsed.named.is_empty() => {
                    parsed.positional.push(value.clone())
                }
                FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. }
                | FunctionArg::ExprNamed { name: Expr::Identifier(name), arg: FunctionArgExpr::Expr(value), .. } => {
                    let name = name.value.to_lowercase();
                    if !names.contains(&name.as_str()) {
                        invalid!("there is no argument {name}. The arguments are: {}", list(names));
                    }
                    if parsed.get(&name).is_some() {
                        invalid!("the argument {name} is given twice");
                    }
                    parsed.named.push((name, value.clone()));
                }
                other => invalid!("write `{other}` as name => value. The arguments are: {}", list(names)),
            }
        }
        if !positional.contains(&parsed.positional.len()) {
            let expected = count_in(&positional);
            invalid!(
                "expected {expected} unnamed arguments, but found {}. All others are written name => value: {}",
                parsed.positional.len(),
                list(names)
            );
        }
        Ok(parsed)
    }

    pub fn get(&self, name: &str) -> Option<Expr> {
        self.named.iter().find(|(given, _)| given == name).map(|(_, value)| value.clone())
    }
}

/// Returns the items of `[a, b]`. Any other expression counts as a list of one item.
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

/// Returns the path if the name of a table is written in single quotes.
pub fn quoted_path(name: &ObjectName) -> Option<&str> {
    let [part] = &name.0[..] else { return None };
    part.as_ident().filter(|ident| ident.quote_style == Some('\'')).map(|ident| ident.value.as_str())
}

/// Returns the lower-case name and the arguments of `name(...)`.
pub fn function_call(expr: &Expr) -> Option<(String, &[FunctionArg])> {
    match expr {
        Expr::Function(function) => match &function.args {
            FunctionArguments::List(list) => Some((function.name.to_string().to_lowercase(), &list.args)),
            _ => None,
        },
        _ => None,
    }
}

/// Returns the two operands of `left = right`.
pub fn equality_operands(expr: &Expr) -> Option<[&Expr; 2]> {
    match without_parentheses(expr) {
        Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => Some([left, right]),
        _ => None,
    }
}

/// Returns the left and the right column's name, from either `column` or `left = right`.
pub fn column_pair(expr: &Expr) -> Option<[&Ident; 2]> {
    let [left, right] =
        equality_operands(expr).unwrap_or([expr; 2]).map(|operand| match without_parentheses(operand) {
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

/// Returns the name of a column, or the path of a field such as `address.town`.
pub fn value_name(expr: &Expr) -> Option<String> {
    match without_parentheses(expr) {
        Expr::Identifier(name) => Some(name.value.clone()),
        Expr::CompoundIdentifier(parts) => Some(Vec::from_iter(parts.iter().map(|part| &part.value[..])).join(".")),
        _ => None,
    }
}

pub fn names_a_column(expr: &Expr) -> bool {
    let mut names_one = false;
    each_part(&mut expr.clone(), &mut |expr| {
        names_one |= matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_))
    });
    names_one
}
