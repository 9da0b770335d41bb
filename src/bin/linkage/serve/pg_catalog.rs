//! Installs `pg_catalog`, and tells the catalog queries of PostgreSQL's clients from queries over the data.

use std::sync::LazyLock;

use datafusion::error::Result;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{self, TableFactor};
use datafusion_linkage::internal::{each_table, parse_statements};
use datafusion_postgres::datafusion_pg_catalog::pg_catalog::context::EmptyContextProvider;
use datafusion_postgres::datafusion_pg_catalog::setup_pg_catalog;
use datafusion_postgres::datafusion_pg_catalog::sql::PostgresCompatibilityParser;
use datafusion_postgres::datafusion_pg_catalog::sql::rules::{
    CurrentUserVariableToSessionUserFunctionCall, SqlStatementRewriteRule,
};

pub const CATALOG: &str = "linkage";

static PARSER: LazyLock<PostgresCompatibilityParser> = LazyLock::new(PostgresCompatibilityParser::new);

pub fn install(context: &SessionContext) -> Result<()> {
    setup_pg_catalog(context, CATALOG, EmptyContextProvider).map_err(|error| *error)
}

/// Parses a client's SQL. Catalog queries are rewritten until DataFusion can run them, at the price of some columns,
/// such as those from subqueries. Queries over the data are parsed as in the shell, and lose nothing.
pub fn parse(sql: &str, context: &SessionContext) -> Result<Vec<Statement>> {
    let as_written = parse_statements(sql, context.copied_config().options());
    let is_too_deep = matches!(as_written, Err(datafusion::error::DataFusionError::Plan(_)));
    if sql.to_lowercase().contains("pg_")
        && !is_too_deep
        && let Ok(rewritten) = PARSER.parse(sql)
        && !as_written
            .iter()
            .flatten()
            .any(|statement| matches!(statement, Statement::Statement(plain) if reads_data(plain, context)))
    {
        return Ok(rewritten.into_iter().map(|statement| Statement::Statement(Box::new(statement))).collect());
    }
    let with_session_user = |statement| match statement {
        Statement::Statement(plain) => {
            Statement::Statement(Box::new(CurrentUserVariableToSessionUserFunctionCall.rewrite(*plain)))
        }
        other => other,
    };
    Ok(as_written?.into_iter().map(with_session_user).collect())
}

fn reads_data(statement: &ast::Statement, context: &SessionContext) -> bool {
    let is_data = |name: &String| {
        name.starts_with('\'')
            || ["prl_", "ngram_", "match_"].iter().any(|start| name.to_lowercase().starts_with(start))
            || (!is_catalog(name) && context.table_exist(name).unwrap_or(false))
    };
    table_names(&mut statement.clone()).iter().any(is_data)
}

pub fn is_catalog(name: &str) -> bool {
    ["pg_catalog.", "information_schema."].iter().any(|schema| name.to_lowercase().starts_with(schema))
}

/// Names the tables that the statement reads, except `generate_series`, with which catalog queries count.
pub fn table_names(statement: &mut ast::Statement) -> Vec<String> {
    let mut names = Vec::new();
    each_table(statement, &mut |table| {
        if let TableFactor::Table { name, .. } = table {
            names.push(name.to_string());
        }
    });
    names.retain(|name| name != "generate_series");
    names
}
