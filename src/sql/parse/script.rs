//! Splits a script into statements.

use datafusion::common::plan_err;
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::sql::parser::{DFParserBuilder, Statement};
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::dialect::{GenericDialect, dialect_from_str};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};

/// A chain such as `1 + 1 + ...` makes a tree as deep as the chain is long. DataFusion walks that tree
/// recursively, so a longer chain could overflow the stack.
const MAX_CHAINED_TERMS: usize = 2000;

/// Parses the statements of a script. Unlike DataFusion's parser, it lets `DESCRIBE` take a quoted path.
pub fn parse_statements(script: &str, options: &ConfigOptions) -> Result<Vec<Statement>> {
    let dialect = dialect_from_str(options.sql_parser.dialect).unwrap_or(Box::new(GenericDialect));
    if longest_chain(&Tokenizer::new(&*dialect, script).tokenize().unwrap_or_default()) > MAX_CHAINED_TERMS {
        return plan_err!(
            "the statement chains more than {MAX_CHAINED_TERMS} operators. For many values, use IN or VALUES"
        );
    }
    let parse = |sql: &str| DFParserBuilder::new(sql).with_dialect(&*dialect).build()?.parse_statements();
    let mut statements = Vec::new();
    for statement in parse(script)? {
        match described_file(&statement) {
            // Only a query reaches the planner that opens quoted paths.
            Some(path) => statements.extend(parse(&format!("DESCRIBE SELECT * FROM {path}"))?),
            None => statements.push(statement),
        }
    }
    Ok(statements)
}

/// Returns an upper bound on how deeply operators nest. A comma ends a chain of terms, but not a chain of
/// queries.
fn longest_chain(tokens: &[Token]) -> usize {
    /// The counts within one pair of brackets.
    #[derive(Default)]
    struct Nesting {
        terms: usize,
        queries: usize,
        inner: usize,
        longest_item: usize,
    }
    let depth = |nesting: &Nesting| nesting.queries + nesting.longest_item.max(nesting.terms + nesting.inner);
    let (mut nesting, mut outer, mut longest) = (Nesting::default(), Vec::new(), 0);
    for token in tokens {
        match token {
            Token::LParen | Token::LBracket => {
                nesting.terms += usize::from(*token == Token::LBracket);
                outer.push(std::mem::take(&mut nesting));
            }
            Token::RParen | Token::RBracket => {
                let inner = depth(&std::mem::replace(&mut nesting, outer.pop().unwrap_or_default()));
                nesting.inner = nesting.inner.max(inner);
            }
            Token::Comma => {
                nesting = Nesting {
                    longest_item: depth(&nesting) - nesting.queries,
                    queries: nesting.queries,
                    ..Nesting::default()
                }
            }
            Token::SemiColon => nesting = Nesting::default(),
            Token::Word(word) => match word.keyword {
                Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT | Keyword::JOIN => nesting.queries += 1,
                Keyword::NoKeyword | Keyword::WHEN | Keyword::THEN => {}
                _ => nesting.terms += 1,
            },
            Token::Whitespace(_)
            | Token::Number(..)
            | Token::SingleQuotedString(_)
            | Token::Period
            | Token::Placeholder(_) => {}
            _ => nesting.terms += 1,
        }
        longest = longest.max(depth(&nesting));
    }
    longest
}

fn described_file(statement: &Statement) -> Option<String> {
    let Statement::Statement(statement) = statement else { return None };
    let ast::Statement::ExplainTable { table_name, .. } = &**statement else { return None };
    Some(table_name.to_string()).filter(|name| name.starts_with('\''))
}
