//! Parses PostgreSQL's SQL, and rewrites its syntax tree into one that DataFusion plans.

mod column_names;
mod dialect;
mod expressions;
mod frames;
mod joins;
mod names;
mod queries;
mod rows;

use datafusion::error::Result;
use datafusion::sql::parser::{DFParser, Statement};
use datafusion::sql::sqlparser::ast::{self, CopySource, Query};
use datafusion::sql::sqlparser::keywords::Keyword;

pub use self::dialect::Dialect;
pub use self::expressions::{CALL_PREFIX, positional};
use crate::scope::Scope;

/// Parses the next statement, and gives its columns PostgreSQL's names.
pub fn parse_statement(parser: &mut DFParser) -> Result<Statement> {
    // DataFusion has a COPY of its own, which writes files.
    let mut statement = match parser.parser.peek_keyword(Keyword::COPY) {
        true => Statement::Statement(Box::new(parser.parser.parse_statement()?)),
        false => parser.parse_statement()?,
    };
    let is_explained = match &statement {
        Statement::Statement(plain) => matches!(**plain, ast::Statement::Explain { .. }),
        _ => true,
    };
    if let Some(query) = query_of(&mut statement) {
        column_names::assign(query, !is_explained);
    }
    Ok(statement)
}

pub fn translate(statement: &mut Statement, scope: &Scope) -> Result<()> {
    query_of(statement).map_or(Ok(()), |query| queries::translate(query, scope))
}

fn query_of(statement: &mut Statement) -> Option<&mut Query> {
    match statement {
        Statement::Explain(explain) => query_of(&mut explain.statement),
        Statement::Statement(plain) => match &mut **plain {
            ast::Statement::Query(query) | ast::Statement::Copy { source: CopySource::Query(query), .. } => Some(query),
            ast::Statement::Explain { statement, .. } => match &mut **statement {
                ast::Statement::Query(query) => Some(query),
                _ => None,
            },
            ast::Statement::Declare { stmts } => stmts.first_mut()?.for_query.as_deref_mut(),
            _ => None,
        },
        _ => None,
    }
}
