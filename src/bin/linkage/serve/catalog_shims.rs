//! Rewrites the catalog queries that ask for what this server lacks: it has no keys, indexes, defaults,
//! comments or types of its own. Queries over the data are left alone.

use std::collections::HashMap;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, GroupByExpr, Ident, JoinOperator, Query,
    Select, SelectItem, SetExpr, Statement, TableFactor, Value,
};
use datafusion_linkage::internal::{each_expression, each_part, each_table, fragment_parser, parse_expression};

use super::login::{SERVER_VERSION, USER};
use super::pg_catalog::{CATALOG, is_catalog, table_names};

const EMPTY_TABLES: [&str; 8] =
    ["pg_attrdef", "pg_constraint", "pg_enum", "pg_index", "pg_inherits", "pg_policy", "pg_sequence", "pg_trigger"];

/// Each entry is a pattern for the start of an Arrow type's name, followed by PostgreSQL's long and short name for
/// the type in which it is sent. Any other type is sent as text.
const TYPE_NAMES: [(&str, &str, &str); 12] = [
    ("Boolean", "boolean", "bool"),
    ("(U?Int8|Int16)", "smallint", "int2"),
    ("(UInt16|Int32)", "integer", "int4"),
    ("(UInt32|Int64)", "bigint", "int8"),
    ("(UInt64|Decimal128)", "numeric", "numeric"),
    ("Float(16|32)", "real", "float4"),
    ("Float64", "double precision", "float8"),
    ("Date", "date", "date"),
    ("Timestamp.*,", "timestamp with time zone", "timestamptz"),
    ("Timestamp", "timestamp without time zone", "timestamp"),
    ("(Struct|Map|List.Struct)", "json", "json"),
    ("List", "ARRAY", "_text"),
];

pub fn apply(statement: &mut Statement, settings: &HashMap<String, String>) {
    let tables = table_names(statement);
    if !tables.iter().all(|name| is_catalog(name)) {
        return;
    }
    let Statement::Query(query) = &mut *statement else { return };
    if let SetExpr::Select(select) = &mut *query.body {
        for item in &mut select.projection {
            // A column must keep its name when its expression is replaced.
            if let (SelectItem::UnnamedExpr(expr), Some(alias)) = (&*item, column_name(item))
                && shim_for(expr, settings).is_some()
            {
                *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias };
            }
            // Subqueries within CASE fetch defaults, sequences and collations row by row, which DataFusion cannot plan.
            if !tables.is_empty()
                && let SelectItem::ExprWithAlias { expr: case @ Expr::Case { .. }, .. } = item
            {
                each_part(case, &mut |expr| {
                    if matches!(expr, Expr::Subquery(_)) {
                        *expr = Expr::value(Value::Null)
                    }
                });
            }
        }
    }
    if let Some(simpler) = without_rows(query).or_else(|| setting_lookup(query)) {
        *query = simpler;
    }
    each_table(statement, &mut |table| {
        if let Some(replacement) = columns_with_postgres_types(table) {
            *table = replacement;
        }
    });
    each_expression(statement, &mut |expr| {
        if let Some(replacement) = shim_for(expr, settings) {
            *expr = replacement;
        }
    });
}

/// Returns a replacement for `information_schema.columns`, in which DataFusion names Arrow's types and counts
/// columns from 0.
fn columns_with_postgres_types(table: &TableFactor) -> Option<TableFactor> {
    let TableFactor::Table { name, alias, .. } = table else { return None };
    if !name.to_string().eq_ignore_ascii_case("information_schema.columns") {
        return None;
    }
    let [long, short] = [0, 1].map(|form| {
        let cases = TYPE_NAMES
            .map(|(arrow, long, short)| format!("WHEN data_type ~ '^{arrow}' THEN '{}'", [long, short][form]));
        format!("CASE {} ELSE 'text' END", cases.join(" "))
    });
    let sql = format!(
        "(SELECT * REPLACE ({long} AS data_type, CAST(ordinal_position + 1 AS INT) AS ordinal_position), {short} AS udt_name
          FROM {CATALOG}.information_schema.columns) AS {}",
        alias.as_ref().map_or("columns".to_owned(), |alias| alias.name.to_string())
    );
    fragment_parser(&sql).ok()?.parse_table_factor().ok()
}

fn text(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Cast { expr, .. } | Expr::Nested(expr) => text(expr),
        Expr::Value(literal) => literal.value.clone().into_string(),
        _ => None,
    }
}

fn last_name(expr: &Expr) -> Option<&Ident> {
    match expr {
        Expr::Identifier(name) => Some(name),
        Expr::CompoundIdentifier(names) => names.last(),
        Expr::Function(function) => function.name.0.last()?.as_ident(),
        Expr::Cast { expr, .. } => last_name(expr),
        _ => None,
    }
}

fn column_name(item: &SelectItem) -> Option<Ident> {
    match item {
        SelectItem::ExprWithAlias { alias, .. } => Some(alias.clone()),
        SelectItem::UnnamedExpr(expr) => {
            Some(last_name(expr).cloned().unwrap_or_else(|| Ident::with_quote('"', expr.to_string())))
        }
        _ => None,
    }
}

/// Returns a replacement for an expression that DataFusion cannot evaluate as PostgreSQL does.
fn shim_for(expr: &Expr, settings: &HashMap<String, String>) -> Option<Expr> {
    let quoted = |text: String| Some(Expr::value(Value::SingleQuotedString(text)));
    let sql = match (expr, last_name(expr).map(|name| name.value.to_lowercase()).unwrap_or_default().as_str()) {
        (Expr::Function(_), "version") => {
            return quoted(format!("PostgreSQL {SERVER_VERSION} (linkage {})", env!("CARGO_PKG_VERSION")));
        }
        (Expr::Function(call), "current_setting") => {
            let FunctionArguments::List(arguments) = &call.args else { return None };
            let FunctionArg::Unnamed(FunctionArgExpr::Expr(name)) = arguments.args.first()? else { return None };
            return quoted(settings.get(&text(name)?.to_lowercase()).cloned().unwrap_or_default());
        }
        (Expr::Function(_), "pg_type_is_visible" | "pg_collation_is_visible" | "pg_function_is_visible") => {
            "true".to_owned()
        }
        (Expr::Function(_), "session_user") => return quoted(USER.to_owned()),

        (Expr::Function(_), "to_regtype") => "CAST(NULL AS INT)".to_owned(),
        (
            Expr::Function(_),
            "obj_description" | "col_description" | "shobj_description" | "pg_get_viewdef" | "pg_size_pretty",
        )
        | (Expr::CompoundIdentifier(_), "reloptions") => "CAST(NULL AS TEXT)".to_owned(),
        // DataFusion accepts only the backslash as the escape character of LIKE.
        (Expr::Like { negated, expr, pattern, escape_char: Some(escape), .. }, _) => {
            format!("{expr} {}LIKE replace({pattern}, {escape}, chr(92))", if *negated { "NOT " } else { "" })
        }
        _ => return None,
    };
    parse_expression(&sql)
}

/// If the query cannot have rows, returns a trivial query with the same column names.
fn without_rows(query: &Query) -> Option<Box<Query>> {
    let select = query.body.as_select().filter(|select| has_no_rows(select))?;
    let column = |item| column_name(item).map(|name| format!("CAST(NULL AS TEXT) AS {name}"));
    let mut columns = select.projection.iter().map(column).collect::<Option<Vec<_>>>()?;
    for index in 1..columns.len() {
        if columns[..index].contains(&columns[index]) {
            columns[index] = format!("CAST(NULL AS TEXT) AS column_{index}");
        }
    }
    fragment_parser(&format!("SELECT {} WHERE false", columns.join(", "))).ok()?.parse_query().ok()
}

/// Turns a lookup in `pg_settings`, which lacks most settings, into a call of `current_setting`.
fn setting_lookup(query: &Query) -> Option<Box<Query>> {
    let sql = query.to_string();
    let name = sql.strip_prefix("SELECT setting FROM pg_catalog.pg_settings WHERE name = ")?;
    fragment_parser(&format!("SELECT current_setting({name}) AS setting")).ok()?.parse_query().ok()
}

fn has_no_rows(select: &Select) -> bool {
    let is_empty = |table: &TableFactor| match table {
        TableFactor::Table { name, .. } => {
            name.to_string().strip_prefix("pg_catalog.").is_some_and(|name| EMPTY_TABLES.contains(&name))
        }
        TableFactor::Derived { subquery, .. } => subquery.body.as_select().is_some_and(has_no_rows),
        _ => false,
    };
    let has_empty_source = select.from.iter().any(|source| {
        let is_inner = |operator: &JoinOperator| matches!(operator, JoinOperator::Join(_) | JoinOperator::Inner(_));
        is_empty(&source.relation)
            || source.joins.iter().any(|join| is_inner(&join.join_operator) && is_empty(&join.relation))
    });
    // An aggregate without GROUP BY gives a row even when its input has none.
    let is_grouped = !matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty());
    let may_aggregate =
        !is_grouped && select.projection.iter().any(|item| item.to_string().to_lowercase().contains("count("));
    (has_empty_source || select.selection.as_ref().is_some_and(selects_user_types)) && !may_aggregate
}

/// Returns whether the condition selects only enums or domains, of which this server has none.
fn selects_user_types(condition: &Expr) -> bool {
    match condition {
        Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
            selects_user_types(left) || selects_user_types(right)
        }
        Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => {
            last_name(left).is_some_and(|name| name.value == "typtype")
                && text(right).is_some_and(|kind| kind == "e" || kind == "d")
        }
        _ => false,
    }
}
