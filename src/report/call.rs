//! The call that a report describes.

use datafusion::sql::sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr, FunctionArguments};
use datafusion::sql::sqlparser::tokenizer::Token;
use linkage_io::error::{Result, invalid};
use linkage_syntax::fragment_parser;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Function {
    Link,
    Dedupe,
    Cluster,
}

#[derive(Clone)]
pub struct Call {
    pub function: Function,
    /// The call as it was written. If it returns pairs, it asks for their details too.
    pub sql: String,
    /// The unnamed arguments, as SQL.
    pub inputs: Vec<String>,
    named: Vec<(String, Expr)>,
}

impl Call {
    pub fn parse(sql: &str) -> Result<Self> {
        let sql = sql.trim().trim_end_matches(';').trim_end();
        let parsed = fragment_parser(sql)
            .and_then(|mut parser| parser.parse_expr().and_then(|expr| parser.expect_token(&Token::EOF).map(|_| expr)));
        let expected =
            "a report takes one call of PRL_LINK, PRL_DEDUPE or PRL_CLUSTER, such as PRL_LINK(a, b, top_k => 2)";
        let (name, arguments) = match parsed {
            Ok(Expr::Function(call)) => (call.name.to_string().to_uppercase(), call.args),
            Ok(_) => invalid!("{expected}"),
            Err(error) => invalid!("{expected}: {error}"),
        };
        let (function, FunctionArguments::List(arguments), Some(open)) =
            (name.as_str(), arguments, sql.strip_suffix(')'))
        else {
            invalid!("{expected}")
        };
        let function = match function {
            "PRL_LINK" => Function::Link,
            "PRL_DEDUPE" => Function::Dedupe,
            "PRL_CLUSTER" => Function::Cluster,
            _ => invalid!("{expected}"),
        };
        let mut call = Self { function, sql: sql.to_owned(), inputs: Vec::new(), named: Vec::new() };
        for argument in arguments.args {
            match argument {
                FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. } => {
                    call.named.push((name.value.to_lowercase(), value));
                }
                unnamed => call.inputs.push(unnamed.to_string()),
            }
        }
        if function != Function::Cluster && call.argument("details").is_none() {
            call.sql = format!("{open}, details => true)");
        }
        Ok(call)
    }

    pub fn argument(&self, name: &str) -> Option<&Expr> {
        self.named.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }
}
