//! Prepares a statement and a session state for each other.

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::{FunctionRegistry, SessionState};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;

use crate::planner::Planner;
use crate::scope::Scope;
use crate::{rules, syntax};

/// Rewrites the statement, and returns the state in which to plan and run it. Its parameters must be bound first,
/// as far as their values are known.
pub fn translate(statement: &mut Statement, scope: &Arc<Scope>) -> Result<SessionState> {
    let mut state = scope.base.clone();
    syntax::translate(statement, scope)?;
    // DataFusion answers these from its own information schema.
    if let Statement::Statement(plain) = statement
        && matches!(
            **plain,
            ast::Statement::ShowTables { .. }
                | ast::Statement::ShowColumns { .. }
                | ast::Statement::ShowFunctions { .. }
        )
    {
        state.config_mut().options_mut().catalog.information_schema = true;
    }
    let planner = Arc::new(Planner(Arc::clone(scope)));
    state.register_expr_planner(planner.clone())?;
    state.register_relation_planner(planner)?;
    rules::add_to(&mut state, scope);
    Ok(state)
}
