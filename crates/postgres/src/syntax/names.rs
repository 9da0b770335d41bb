//! Collects the names that occur anywhere in a piece of SQL.

use std::collections::HashSet;
use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{Expr, Query, VisitMut, VisitorMut};

use crate::identifiers::name_of;

#[derive(Default)]
pub struct Names {
    pub columns: HashSet<String>,
    /// Those of the columns that are written without a table.
    pub unqualified_columns: HashSet<String>,
    pub common_tables: HashSet<String>,
}

impl Names {
    pub fn within(sql: &mut impl VisitMut) -> Self {
        let mut names = Self::default();
        let ControlFlow::Continue(()) = sql.visit(&mut names);
        names
    }
}

impl VisitorMut for Names {
    type Break = Infallible;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Infallible> {
        let tables = query.with.iter().flat_map(|with| &with.cte_tables);
        self.common_tables.extend(tables.map(|table| name_of(&table.alias.name)));
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Infallible> {
        match expr {
            Expr::Identifier(name) => {
                self.columns.insert(name_of(name));
                self.unqualified_columns.insert(name_of(name));
            }
            Expr::CompoundIdentifier(names) => self.columns.extend(names.last().map(name_of)),
            _ => {}
        }
        ControlFlow::Continue(())
    }
}
