//! Names a query's columns as PostgreSQL does.
//!
//! DataFusion refuses two columns by one name, and confuses a result column with an input column of the same name. So
//! where no other part of the statement needs the name, it gets a suffix that makes it unique, and that is not sent.

use std::collections::HashSet;
use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    AccessExpr, Distinct, Expr, GroupByExpr, Ident, OrderByKind, Query, Select, SelectItem, SetExpr, TrimWhereField,
    VisitMut, VisitorMut,
};
use linkage_syntax::without_parentheses;

use super::names::Names;
use crate::identifiers::{name_of, with_suffix};
use crate::values::{element_of, written_type};

/// `is_sent` says whether the query's own result goes to the client.
pub fn assign(query: &mut Query, is_sent: bool) {
    let mentioned = Names::within(query).columns;
    let ControlFlow::Continue(()) = query.visit(&mut Namer { is_next_sent: is_sent, mentioned });
}

struct Namer {
    is_next_sent: bool,
    /// The columns that the statement reads anywhere.
    mentioned: HashSet<String>,
}

impl VisitorMut for Namer {
    type Break = Infallible;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Infallible> {
        let order = match query.order_by.as_mut().map(|order| &mut order.kind) {
            Some(OrderByKind::Expressions(keys)) => keys.iter_mut().map(|key| &mut key.expr).collect(),
            _ => Vec::new(),
        };
        // The ORDER BY after a UNION or after parentheses needs the plain names.
        let is_sent = std::mem::take(&mut self.is_next_sent) && matches!(*query.body, SetExpr::Select(_));
        self.name_all(&mut query.body, order, is_sent);
        ControlFlow::Continue(())
    }
}

impl Namer {
    fn name_all(&self, body: &mut SetExpr, order: Vec<&mut Expr>, is_sent: bool) {
        match body {
            SetExpr::Select(select) => self.name_items(select, order, is_sent),
            SetExpr::SetOperation { left, right, .. } => {
                [left, right].into_iter().for_each(|side| self.name_all(side, Vec::new(), false))
            }
            _ => {}
        }
    }

    /// Returns whether the item needs DataFusion's names: it is read as `"count(*)"` or the like, or is the fields of
    /// a list's structs.
    fn keeps_own_name(&self, item: &SelectItem, name: &str) -> bool {
        let SelectItem::UnnamedExpr(expr @ Expr::Function(_)) = item else { return false };
        let start = format!("{name}(");
        self.mentioned.iter().any(|column| column.starts_with(&start))
            || (name == "unnest" && expr.to_string().to_lowercase().starts_with("unnest(unnest("))
    }

    fn name_items<'a>(&self, select: &'a mut Select, mut order: Vec<&'a mut Expr>, is_sent: bool) {
        if let Some(Distinct::On(keys)) = &mut select.distinct {
            order.extend(keys);
        }
        let groups = if let GroupByExpr::Expressions(keys, _) = &select.group_by { &keys[..] } else { &[] };
        let in_order: HashSet<_> = order
            .iter()
            .filter(|key| !matches!(key, Expr::Identifier(_)))
            .flat_map(|key| mentioned_names(key))
            .collect();
        let elsewhere: HashSet<_> =
            groups.iter().chain(&select.having).chain(&select.qualify).flat_map(mentioned_names).collect();
        let has_wildcard = select
            .projection
            .iter()
            .any(|item| matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..)));

        let mut taken = HashSet::new();
        for (place, item) in select.projection.iter_mut().enumerate() {
            let Some((expr, name)) = named(item).filter(|(_, name)| !self.keeps_own_name(item, name)) else { continue };
            let (is_column, is_repeated) = (is_column(expr, &name), !taken.insert(name.clone()));
            // If the expression reads a column by this name, then that column is what other clauses mean by it.
            let hides_column = mentioned_names(expr).contains(&name);
            let is_needed = !hides_column && (in_order.contains(&name) || elsewhere.contains(&name));
            let has_suffix = is_repeated || (is_sent && !is_needed && (has_wildcard || !is_column));
            let would_clash = hides_column && in_order.contains(&name) && matches!(item, SelectItem::UnnamedExpr(_));
            if !has_suffix && (is_column || would_clash) {
                continue;
            }
            let alias = Ident::with_quote('"', if has_suffix { with_suffix(&name, place) } else { name.clone() });
            for key in &mut order {
                let means_item = match &**key {
                    Expr::Identifier(key) => !is_repeated && name_of(key) == name,
                    Expr::Value(_) => false,
                    key => key == expr,
                };
                if means_item {
                    **key = Expr::Identifier(alias.clone());
                }
            }
            *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias };
        }
    }
}

fn named(item: &SelectItem) -> Option<(&Expr, String)> {
    match item {
        SelectItem::ExprWithAlias { expr, alias } => Some((expr, name_of(alias))),
        SelectItem::UnnamedExpr(expr) => {
            Some((expr, own_name(expr).or_else(|| kind_name(expr)).unwrap_or("?column?".to_owned())))
        }
        _ => None,
    }
}

/// Returns whether the expression is only the column by this name, so that DataFusion names it alike.
fn is_column(expr: &Expr, name: &str) -> bool {
    let is_keyword = ["current_schema", "current_role"].contains(&name);
    !is_keyword
        && matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_))
        && own_name(expr).as_deref() == Some(name)
}

/// Returns the names of the columns that the expression reads.
fn mentioned_names(expr: &Expr) -> HashSet<String> {
    Names::within(&mut expr.clone()).columns
}

/// The name of a column or function. It shows through a cast.
fn own_name(expr: &Expr) -> Option<String> {
    let word = match expr {
        Expr::Identifier(name) => return Some(name_of(name)),
        Expr::CompoundIdentifier(names) => return names.last().map(name_of),
        Expr::Function(function) => return function.name.0.last()?.as_ident().map(name_of),
        Expr::Nested(expr) | Expr::Cast { expr, .. } | Expr::Collate { expr, .. } => return own_name(expr),
        Expr::Case { else_result, .. } => return own_name(else_result.as_ref()?),
        Expr::CompoundFieldAccess { root, access_chain } => {
            let field = access_chain
                .iter()
                .rev()
                .find_map(|access| if let AccessExpr::Dot(field) = access { Some(field) } else { None });
            return own_name(field.unwrap_or(root));
        }
        Expr::Subquery(query) => return named(query.body.as_select()?.projection.first()?).map(|(_, name)| name),
        Expr::Array(_) => "array",
        Expr::AtTimeZone { .. } => "timezone",
        Expr::Ceil { .. } => "ceil",
        Expr::Exists { negated: false, .. } => "exists",
        Expr::Extract { .. } => "extract",
        Expr::Floor { .. } => "floor",
        Expr::Overlay { .. } => "overlay",
        Expr::Position { .. } => "position",
        Expr::Substring { shorthand: true, .. } => "substr",
        Expr::Substring { .. } => "substring",
        Expr::Trim { trim_where: Some(TrimWhereField::Leading), .. } => "ltrim",
        Expr::Trim { trim_where: Some(TrimWhereField::Trailing), .. } => "rtrim",
        Expr::Trim { .. } => "btrim",
        Expr::Tuple(_) => "row",
        _ => return None,
    };
    Some(word.to_owned())
}

/// The name of an expression that has none of its own.
fn kind_name(expr: &Expr) -> Option<String> {
    let data_type = match without_parentheses(expr) {
        Expr::Cast { data_type, .. } => data_type,
        Expr::TypedString(typed) => &typed.data_type,
        Expr::Interval(_) => return Some("interval".to_owned()),
        Expr::Case { .. } => return Some("case".to_owned()),
        _ => return None,
    };
    written_type(data_type).map(|pg_type| element_of(&pg_type).unwrap_or(pg_type).name().to_owned())
}
