//! Builds, walks and rewrites SQL syntax trees.
//!
//! sqlparser's own `visit_*` functions compile a walk of the whole grammar for each closure, which adds
//! minutes to a build. The `each_*` functions here share one walk.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{Expr, Statement, TableFactor, Value, VisitMut, VisitorMut};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};

struct Visitor<'a> {
    on_table: &'a mut dyn FnMut(&mut TableFactor),
    on_expression: &'a mut dyn FnMut(&mut Expr),
}

impl VisitorMut for Visitor<'_> {
    type Break = ();

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<()> {
        (self.on_table)(table);
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        (self.on_expression)(expr);
        ControlFlow::Continue(())
    }
}

/// Visits the expression and all expressions within it, the innermost first.
#[inline(never)]
pub fn each_part(expr: &mut Expr, on_expression: &mut dyn FnMut(&mut Expr)) {
    let _ = expr.visit(&mut Visitor { on_table: &mut |_| (), on_expression });
}

/// Visits all expressions of the statement, the innermost first.
#[inline(never)]
pub fn each_expression(statement: &mut Statement, on_expression: &mut dyn FnMut(&mut Expr)) {
    let _ = statement.visit(&mut Visitor { on_table: &mut |_| (), on_expression });
}

/// Visits all tables and table functions of the statement.
#[inline(never)]
pub fn each_table(statement: &mut Statement, on_table: &mut dyn FnMut(&mut TableFactor)) {
    let _ = statement.visit(&mut Visitor { on_table, on_expression: &mut |_| () });
}

/// Returns a parser for a fragment of SQL, such as an expression or a subquery.
pub fn fragment_parser(sql: &str) -> Result<Parser<'static>, ParserError> {
    Parser::new(&GenericDialect).try_with_sql(sql)
}

/// Parses the expression with which the text starts. Returns `None` if it starts with none.
pub fn parse_expression(sql: &str) -> Option<Expr> {
    fragment_parser(sql).ok()?.parse_expr().ok()
}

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
