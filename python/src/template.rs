//! Puts a caller's values into a statement's syntax tree, so that none becomes SQL text.

use datafusion::common::{plan_datafusion_err, plan_err};
use datafusion::error::Result;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{Expr, Ident, Value};
use datafusion::sql::sqlparser::tokenizer::Token;
use datafusion_linkage::internal::{each_expression, fragment_parser, replace_placeholder};

/// The value for one placeholder: its kind ("text", "number", "name" or "sql"), and the value as text.
pub type Hole = (String, String);

/// Replaces `$1` by the first of the `holes`, `$2` by the second, and so on.
pub fn fill(mut statement: Statement, holes: &[Hole]) -> Result<Statement> {
    let Statement::Statement(plain) = &mut statement else { return Ok(statement) };
    let values = holes.iter().map(expression).collect::<Result<Vec<_>>>()?;
    each_expression(plain, &mut |expr| replace_placeholder(expr, |index| values.get(index).cloned()));
    Ok(statement)
}

fn expression((kind, text): &Hole) -> Result<Expr> {
    Ok(match kind.as_str() {
        "text" => Expr::value(Value::SingleQuotedString(text.clone())),
        "number" => Expr::value(Value::Number(text.clone(), false)),
        "name" => Expr::Identifier(Ident::with_quote('"', text)),
        _ => {
            let syntax_error = |error| plan_datafusion_err!("`{text}` is no SQL expression: {error}");
            let mut parser = fragment_parser(text).map_err(syntax_error)?;
            let expr = parser.parse_expr().map_err(syntax_error)?;
            if parser.peek_token() != Token::EOF {
                return plan_err!("`{text}` is more than one SQL expression. Give several as a list");
            }
            expr
        }
    })
}
