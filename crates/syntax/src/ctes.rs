//! Measures what the common table expressions of a statement cost to plan.

use std::collections::HashMap;

use sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr, Statement, TableFactor};

use crate::walk::{Step, each_step};

/// A query whose end has not been reached.
#[derive(Default)]
struct OpenQuery {
    /// It has a name if it is a CTE.
    name: Option<String>,
    /// The names of its own CTEs that are still to come, the next one last.
    ctes: Vec<String>,
    tables: usize,
}

/// Counts the tables that the statement and each of its CTEs name, if every use of a CTE is written out. DataFusion
/// copies a CTE's plan for each use, so a chain of CTEs costs the square of its length.
pub fn written_out_tables(statement: &mut Statement) -> usize {
    let (mut open, mut cte_tables, mut total) = (Vec::<OpenQuery>::new(), HashMap::new(), 0usize);
    each_step(statement, &mut |step| {
        let tables = match step {
            Step::EnterQuery(query) => {
                // A query's CTEs are visited before any other query within it.
                let name = open.last_mut().and_then(|outer| outer.ctes.pop());
                let ctes = query.with.iter().flat_map(|with| &with.cte_tables).rev();
                let ctes = ctes.map(|cte| cte.alias.name.value.to_lowercase()).collect();
                return open.push(OpenQuery { name, ctes, tables: 0 });
            }
            Step::Table(table) => {
                let of_ctes = names_in(table).into_iter().filter_map(|name| cte_tables.get(&name).copied());
                of_ctes.fold(1, usize::saturating_add)
            }
            Step::LeaveQuery => {
                let OpenQuery { name, tables, .. } = open.pop().unwrap_or_default();
                if name.is_some() || open.is_empty() {
                    total = total.saturating_add(tables);
                    return cte_tables.extend(name.map(|name| (name, tables)));
                }
                tables
            }
            Step::Expression(_) => return,
        };
        if let Some(query) = open.last_mut() {
            query.tables = query.tables.saturating_add(tables);
        }
    });
    total
}

/// The name of a table, or those of the tables that a table function is given.
fn names_in(table: &TableFactor) -> Vec<String> {
    let argument = |argument: &FunctionArg| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Identifier(name))) => Some(name.value.to_lowercase()),
        _ => None,
    };
    match table {
        TableFactor::Table { args: Some(call), .. } => call.args.iter().filter_map(argument).collect(),
        TableFactor::Table { name, .. } => vec![name.to_string().trim_matches('"').to_lowercase()],
        _ => Vec::new(),
    }
}
