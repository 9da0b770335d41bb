//! Rewrites the clauses of a query, and walks its expressions.

use std::ops::ControlFlow;

use datafusion::error::{DataFusionError, Result};
use datafusion::sql::sqlparser::ast::{
    Array, Expr, FunctionArg, FunctionArgExpr, Ident, LimitClause, NamedWindowExpr, ObjectName, OrderBy, Query, Select,
    SelectItem, SetExpr, SetOperator, SetQuantifier, TableAlias, TableAliasColumnDef, TableFactor, TableWithJoins,
    Value, VisitMut, VisitorMut, WindowType,
};
use linkage_syntax::plain_table;

use super::expressions::{self, as_bigint, call_of, function_name, number, unnest};
use super::frames::rewrite_frame;
use super::joins::check_merged_keys;
use super::names::Names;
use super::rows;
use crate::error::{sql_error, unsupported};
use crate::functions;
use crate::identifiers::name_of;
use crate::scope::Scope;

pub fn translate(query: &mut Query, scope: &Scope) -> Result<()> {
    let names = Names::within(query);
    match query.visit(&mut Translator { scope, names, is_verbatim: Vec::new() }) {
        ControlFlow::Continue(()) => Ok(()),
        ControlFlow::Break(error) => Err(error),
    }
}

struct Translator<'a> {
    scope: &'a Scope,
    names: Names,
    /// For each query and table that the walk is in: whether its expressions must stay as they are. The arguments of a
    /// table function do, because it may read them by a grammar of its own, in which `date(x)` is no cast.
    is_verbatim: Vec<bool>,
}

fn flow(result: Result<()>) -> ControlFlow<DataFusionError> {
    result.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

impl VisitorMut for Translator<'_> {
    type Break = DataFusionError;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<DataFusionError> {
        self.is_verbatim.push(false);
        flow(rewrite_clauses(query))
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<DataFusionError> {
        self.is_verbatim.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<DataFusionError> {
        for item in &mut select.projection {
            if let SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } = item {
                expand_series(expr);
            }
        }
        for window in &mut select.named_window {
            if let NamedWindowExpr::WindowSpec(window) = &mut window.1 {
                rewrite_frame(window);
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<DataFusionError> {
        // A function can read the tables before it without the word LATERAL.
        let tables = select.from.iter_mut().flat_map(|TableWithJoins { relation, joins }| {
            [relation].into_iter().chain(joins.iter_mut().map(|join| &mut join.relation))
        });
        for table in tables.skip(1) {
            if let TableFactor::Function { lateral, args, .. } = table {
                *lateral = !Names::within(args).columns.is_empty();
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<DataFusionError> {
        let rewritten = self.rewrite_table(table);
        self.is_verbatim.push(matches!(table, TableFactor::Table { .. }));
        flow(rewritten)
    }

    fn post_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<DataFusionError> {
        self.is_verbatim.pop();
        if let TableFactor::Table { args: Some(arguments), .. } = table {
            // This one argument is a condition like any other.
            for argument in &mut arguments.args {
                if let FunctionArg::Named { name, arg, .. } = argument
                    && name_of(name) == "only_if"
                {
                    arg.visit(self)?;
                }
            }
        }
        // The planner takes a table in parentheses as its cue to adjust the table's types.
        if matches!(table, TableFactor::Table { .. } | TableFactor::Derived { lateral: false, .. }) {
            let relation = std::mem::replace(table, plain_table(ObjectName(Vec::new()), None));
            let table_with_joins = Box::new(TableWithJoins { relation, joins: Vec::new() });
            *table = TableFactor::NestedJoin { table_with_joins, alias: None };
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<DataFusionError> {
        if let Expr::Function(function) = expr
            && let Some(WindowType::WindowSpec(window)) = &mut function.over
        {
            rewrite_frame(window);
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<DataFusionError> {
        if self.is_verbatim.last() == Some(&true) {
            return ControlFlow::Continue(());
        }
        if let Some(tests) = rows::by_field(expr) {
            *expr = tests;
        }
        flow(expressions::rewrite(expr))
    }
}

impl Translator<'_> {
    fn rewrite_table(&self, table: &mut TableFactor) -> Result<()> {
        let (name, arguments, with_ordinality, alias) = match table {
            TableFactor::Table { sample: Some(_), .. } | TableFactor::Derived { sample: Some(_), .. } => {
                return Err(unsupported("TABLESAMPLE"));
            }
            TableFactor::Table { name, args: None, .. } => return self.qualify(name),
            TableFactor::Table { name, args: Some(arguments), with_ordinality, alias, .. } => {
                (function_name(name), arguments.args.clone(), *with_ordinality, alias)
            }
            TableFactor::Function { name, args, with_ordinality, alias, .. } => {
                (function_name(name), args.clone(), *with_ordinality, alias)
            }
            TableFactor::UNNEST { array_exprs, with_offset: false, with_ordinality, alias, .. } => {
                let arguments =
                    array_exprs.iter().map(|list| FunctionArg::Unnamed(FunctionArgExpr::Expr(list.clone())));
                (Some("unnest".to_owned()), arguments.collect(), *with_ordinality, alias)
            }
            _ => return Ok(()),
        };
        let Some(name) = name else { return Ok(()) };
        let own_name = TableAlias { explicit: true, name: Ident::new(&name), columns: Vec::new(), at: None };
        let (mut alias, result_table) = (alias.clone().unwrap_or(own_name), format!("{name}()"));
        if functions::is_set_returning(&name) {
            // DataFusion calls the column of a series `value`.
            if name == "generate_series"
                && alias.columns.is_empty()
                && self.names.columns.contains("value")
                && !self.names.columns.contains(&name_of(&alias.name))
            {
                alias.columns.push(TableAliasColumnDef::from_name("value"));
            }
            let name = ObjectName::from(vec![Ident::new(name)]);
            *table =
                TableFactor::Function { lateral: false, name, args: arguments, with_ordinality, alias: Some(alias) };
        } else if functions::find(&name).is_some() && !with_ordinality {
            // Any other function gives one row.
            let only_row = Expr::Array(Array { elem: vec![call_of(&name, arguments)], named: false });
            let (name, args) =
                (vec![Ident::new("unnest")].into(), vec![FunctionArg::Unnamed(FunctionArgExpr::Expr(only_row))]);
            *table = TableFactor::Function { lateral: false, name, args, with_ordinality, alias: Some(alias) };
        } else if with_ordinality {
            return Err(unsupported(format!("{name} WITH ORDINALITY")));
        } else if self.scope.catalog.has_relation("pg_catalog", &result_table) {
            *table =
                plain_table(vec![Ident::new("pg_catalog"), Ident::with_quote('"', result_table)].into(), Some(alias));
        }
        Ok(())
    }

    /// Looks a table up in the search path. DataFusion looks only in `public`.
    fn qualify(&self, name: &mut ObjectName) -> Result<()> {
        let [part] = &name.0[..] else { return Ok(()) };
        let Some(written) = part.as_ident().filter(|written| written.quote_style != Some('\'')) else { return Ok(()) };
        let table = name_of(written);
        match self.scope.schema_of(&table) {
            _ if self.names.common_tables.contains(&table) => {}
            Some("public") => {}
            Some(schema) => *name = vec![Ident::with_quote('"', schema), written.clone()].into(),
            None if self.scope.catalog.has_relation("public", &table) => {
                return Err(sql_error("42P01", format!("the table {table} is in public, which is not in search_path")));
            }
            None => {}
        }
        Ok(())
    }
}

fn rewrite_clauses(query: &mut Query) -> Result<()> {
    if !query.locks.is_empty() {
        return Err(sql_error("25006", "this server only reads, and locks no rows"));
    }
    if let Some(fetch) = query.fetch.take() {
        if fetch.with_ties || fetch.percent {
            return Err(unsupported("FETCH with ties or a percentage"));
        }
        let offset = match query.limit_clause.take() {
            Some(LimitClause::LimitOffset { limit: None, offset, .. }) => offset,
            Some(_) => return Err(sql_error("42601", "a query cannot have both LIMIT and FETCH")),
            None => None,
        };
        let limit = fetch.quantity.or(Some(number(1)));
        query.limit_clause = Some(LimitClause::LimitOffset { limit, offset, limit_by: Vec::new() });
    }
    // DataFusion takes no text for these numbers, as which some drivers send them.
    if let Some(LimitClause::LimitOffset { limit, offset, .. }) = &mut query.limit_clause {
        for count in limit.iter_mut().chain(offset.iter_mut().map(|offset| &mut offset.value)) {
            if !matches!(count, Expr::Value(literal) if matches!(literal.value, Value::Number(..))) {
                *count = as_bigint(count.clone());
            }
        }
    }
    check_body(&query.body, query.order_by.as_ref())
}

/// Refuses the forms for which DataFusion gives wrong results.
fn check_body(body: &SetExpr, order: Option<&OrderBy>) -> Result<()> {
    match body {
        SetExpr::Select(select) => check_merged_keys(select, order),
        // Its INTERSECT ALL and EXCEPT ALL do not count equal rows.
        SetExpr::SetOperation { op, set_quantifier: SetQuantifier::All, .. } if *op != SetOperator::Union => {
            Err(unsupported(format!("{op} ALL")))
        }
        SetExpr::SetOperation { left, right, .. } => check_body(left, None).and_then(|()| check_body(right, None)),
        _ => Ok(()),
    }
}

/// Makes a series in a select list give rows. As the argument of a function it stays DataFusion's list.
fn expand_series(expr: &mut Expr) {
    match expr {
        Expr::Function(function) if function_name(&function.name).as_deref() == Some("generate_series") => {
            *expr = unnest(expr.clone());
        }
        Expr::Nested(inner) | Expr::Cast { expr: inner, .. } => expand_series(inner),
        Expr::BinaryOp { left, right, .. } => [left, right].into_iter().for_each(|side| expand_series(side)),
        _ => {}
    }
}
