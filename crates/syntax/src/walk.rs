//! Walks SQL syntax trees.
//!
//! sqlparser's own `visit_*` functions compile a walk of the whole grammar for each closure, which adds
//! minutes to a build. The `each_*` functions here share one walk.

use std::ops::ControlFlow;

use sqlparser::ast::{Expr, Statement, TableFactor, VisitMut, VisitorMut};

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
