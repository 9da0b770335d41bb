//! Parses and splits pieces of SQL that are less than a statement.

use sqlparser::ast::{BinaryOperator, Expr};
use sqlparser::dialect::{DuckDbDialect, GenericDialect};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

/// A chain of operators is as deep as it is long, so this keeps every recursion over an expression shallow.
const MAX_BYTES: usize = 8000;

/// Returns a parser for a fragment of SQL, such as an expression or a subquery.
pub fn fragment_parser(sql: &str) -> Result<Parser<'static>, ParserError> {
    Parser::new(&GenericDialect).try_with_sql(sql)
}

/// Parses the expression with which the text starts. Returns `None` if it starts with none.
pub fn parse_expression(sql: &str) -> Option<Expr> {
    fragment_parser(sql).ok()?.parse_expr().ok()
}

/// Parses a blocking rule or a condition from a model file. Those are in DuckDB's dialect, which Splink writes. The
/// error says what is wrong with the text.
pub fn parse_model_expression(sql: &str) -> Result<Expr, String> {
    if sql.len() > MAX_BYTES {
        return Err(format!("it is longer than {MAX_BYTES} bytes"));
    }
    let parse = || {
        let mut parser = Parser::new(&DuckDbDialect).try_with_sql(sql)?;
        parser.parse_expr().and_then(|expr| parser.expect_token(&Token::EOF).map(|_| expr))
    };
    parse().map_err(|error| error.to_string())
}

/// Splits a chain of one operator, such as `a AND (b AND c)`, into its operands.
pub fn split_sql(expr: Expr, operator: &BinaryOperator) -> Vec<Expr> {
    let (mut open, mut parts) = (vec![expr], Vec::new());
    while let Some(expr) = open.pop() {
        match expr {
            Expr::Nested(inner) => open.push(*inner),
            Expr::BinaryOp { left, op, right } if op == *operator => open.extend([*right, *left]),
            other => parts.push(other),
        }
    }
    parts
}

pub fn without_parentheses(expr: &Expr) -> &Expr {
    if let Expr::Nested(inner) = expr { without_parentheses(inner) } else { expr }
}
