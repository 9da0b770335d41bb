//! Walks SQL syntax trees.
//!
//! sqlparser's own `visit_*` functions compile a walk of the whole grammar for each closure, which adds
//! minutes to a build. The `each_*` functions here share one walk.

use std::ops::ControlFlow;

use sqlparser::ast::{Expr, Query, Statement, TableFactor, VisitMut, VisitorMut};

pub(crate) enum Step<'a> {
    EnterQuery(&'a Query),
    LeaveQuery,
    Table(&'a mut TableFactor),
    /// An expression comes after those within it.
    Expression(&'a mut Expr),
}

struct Visitor<'a>(&'a mut dyn FnMut(Step<'_>));

impl Visitor<'_> {
    fn take(&mut self, step: Step<'_>) -> ControlFlow<()> {
        (self.0)(step);
        ControlFlow::Continue(())
    }
}

impl VisitorMut for Visitor<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        self.take(Step::EnterQuery(query))
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        self.take(Step::LeaveQuery)
    }

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<()> {
        self.take(Step::Table(table))
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        self.take(Step::Expression(expr))
    }
}

#[inline(never)]
pub(crate) fn each_step(statement: &mut Statement, on_step: &mut dyn FnMut(Step<'_>)) {
    let _ = statement.visit(&mut Visitor(on_step));
}

fn only_expressions(on_expression: &mut dyn FnMut(&mut Expr)) -> impl FnMut(Step<'_>) {
    |step| {
        if let Step::Expression(expr) = step {
            on_expression(expr);
        }
    }
}

/// Visits the expression and all expressions within it, the innermost first.
#[inline(never)]
pub fn each_part(expr: &mut Expr, on_expression: &mut dyn FnMut(&mut Expr)) {
    let _ = expr.visit(&mut Visitor(&mut only_expressions(on_expression)));
}

/// Visits all expressions of the statement, the innermost first.
pub fn each_expression(statement: &mut Statement, on_expression: &mut dyn FnMut(&mut Expr)) {
    each_step(statement, &mut only_expressions(on_expression));
}

/// Visits all tables and table functions of the statement.
pub fn each_table(statement: &mut Statement, on_table: &mut dyn FnMut(&mut TableFactor)) {
    each_step(statement, &mut |step| {
        if let Step::Table(table) = step {
            on_table(table);
        }
    });
}
