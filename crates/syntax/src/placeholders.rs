//! The placeholders `$1`, `$2` and so on.

use sqlparser::ast::{Expr, Value};

/// Returns the index of a placeholder, counting `$1` as 0, or `None` for any other expression.
pub fn placeholder_index(expr: &Expr) -> Option<usize> {
    let Expr::Value(literal) = expr else { return None };
    let Value::Placeholder(name) = &literal.value else { return None };
    name.strip_prefix('$')?.parse::<usize>().ok()?.checked_sub(1)
}

/// Replaces the expression if it is a placeholder and `value_at` has a value for its index.
///
/// The value goes into the syntax tree and never becomes SQL text, so it needs no escaping.
pub fn replace_placeholder(expr: &mut Expr, value_at: impl FnOnce(usize) -> Option<Expr>) {
    if let Some(value) = placeholder_index(expr).and_then(value_at) {
        *expr = value;
    }
}
