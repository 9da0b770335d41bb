//! The call that a report or a review is about.

use datafusion::sql::sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr, FunctionArguments};
use datafusion::sql::sqlparser::tokenizer::Token;
use linkage_io::error::{Result, invalid, list};
use linkage_syntax::fragment_parser;

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub enum Function {
    Link,
    Dedupe,
    Cluster,
    Questions,
    NgramMatch,
}

impl Function {
    fn name(self) -> &'static str {
        ["PRL_LINK", "PRL_DEDUPE", "PRL_CLUSTER", "PRL_QUESTIONS", "NGRAM_MATCH"][self as usize]
    }
}

#[derive(Clone)]
pub struct Call {
    pub function: Function,
    /// The call as it was written.
    pub sql: String,
    /// The unnamed arguments, as SQL.
    pub inputs: Vec<String>,
    named: Vec<(String, Expr)>,
}

impl Call {
    /// The call must be of one of these `functions`. An error says that `taker` needs one.
    pub fn parse(sql: &str, taker: &str, functions: &[Function]) -> Result<Self> {
        let sql = sql.trim().trim_end_matches(';').trim_end();
        let parsed = fragment_parser(sql)
            .and_then(|mut parser| parser.parse_expr().and_then(|expr| parser.expect_token(&Token::EOF).map(|_| expr)));
        let names = Vec::from_iter(functions.iter().map(|function| function.name()));
        let (others, last) = names.split_at(names.len() - 1);
        let expected =
            format!("{taker} takes one call of {} or {}, such as PRL_LINK(a, b, top_k => 2)", list(others), last[0]);
        let (name, arguments) = match parsed {
            Ok(Expr::Function(call)) => (call.name.to_string().to_uppercase(), call.args),
            Ok(_) => invalid!("{expected}"),
            Err(error) => invalid!("{expected}: {error}"),
        };
        let function = functions.iter().find(|function| function.name() == name);
        let (Some(&function), FunctionArguments::List(arguments), true) = (function, arguments, sql.ends_with(')'))
        else {
            invalid!("{expected}")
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
        Ok(call)
    }

    /// The call as it was written, asking for the details of its pairs.
    pub fn with_details(&self) -> String {
        let open = self.sql.strip_suffix(')').filter(|_| self.argument("details").is_none());
        open.map_or(self.sql.clone(), |open| format!("{open}, details => true)"))
    }

    /// A call of any function with this one's named arguments. Each of the `changes` sets one, or leaves it out.
    #[cfg(feature = "cli")]
    pub fn rewritten(&self, function: Function, inputs: &[String], changes: &[(&str, Option<&str>)]) -> String {
        let kept = self.named.iter().filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
        let kept = kept.map(|(name, value)| format!("{name} => {value}"));
        let set = changes.iter().filter_map(|&(name, value)| Some(format!("{name} => {}", value?)));
        format!("{}({})", function.name(), list(inputs.iter().cloned().chain(kept).chain(set)))
    }

    pub fn argument(&self, name: &str) -> Option<&Expr> {
        self.named.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }
}
