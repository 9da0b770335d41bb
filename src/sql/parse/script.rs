//! Splits a script into statements.

use datafusion::common::plan_err;
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::sql::parser::{DFParserBuilder, Statement};
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::dialect::{GenericDialect, dialect_from_str};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};

/// A chain such as `1 + 1 + ...` is as deep as it is long, and DataFusion walks it on the stack.
const MOST_CHAINED_TERMS: usize = 2000;

/// The statements of a script. `DESCRIBE` also takes a quoted path.
pub fn parse_statements(script: &str, options: &ConfigOptions) -> Result<Vec<Statement>> {
    let dialect = dialect_from_str(options.sql_parser.dialect).unwrap_or(Box::new(GenericDialect));
    if longest_chain(&Tokenizer::new(&*dialect, script).tokenize().unwrap_or_default()) > MOST_CHAINED_TERMS {
        return plan_err!(
            "the statement chains more than {MOST_CHAINED_TERMS} operators. For many values, use IN or VALUES"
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

/// An upper bound on how deep operators nest. A comma ends a chain of terms, but not one of queries.
fn longest_chain(tokens: &[Token]) -> usize {
    #[derive(Default)]
    struct Level {
        terms: usize,
        queries: usize,
        inner: usize,
        longest_item: usize,
    }
    let depth = |level: &Level| level.queries + level.longest_item.max(level.terms + level.inner);
    let (mut level, mut outer, mut longest) = (Level::default(), Vec::new(), 0);
    for token in tokens {
        match token {
            Token::LParen | Token::LBracket => {
                level.terms += usize::from(*token == Token::LBracket);
                outer.push(std::mem::take(&mut level));
            }
            Token::RParen | Token::RBracket => {
                let inner = depth(&std::mem::replace(&mut level, outer.pop().unwrap_or_default()));
                level.inner = level.inner.max(inner);
            }
            Token::Comma => {
                level =
                    Level { longest_item: depth(&level) - level.queries, queries: level.queries, ..Level::default() }
            }
            Token::SemiColon => level = Level::default(),
            Token::Word(word) => match word.keyword {
                Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT | Keyword::JOIN => level.queries += 1,
                Keyword::NoKeyword | Keyword::WHEN | Keyword::THEN => {}
                _ => level.terms += 1,
            },
            Token::Whitespace(_)
            | Token::Number(..)
            | Token::SingleQuotedString(_)
            | Token::Period
            | Token::Placeholder(_) => {}
            _ => level.terms += 1,
        }
        longest = longest.max(depth(&level));
    }
    longest
}

fn described_file(statement: &Statement) -> Option<String> {
    let Statement::Statement(statement) = statement else { return None };
    let ast::Statement::ExplainTable { table_name, .. } = &**statement else { return None };
    Some(table_name.to_string()).filter(|name| name.starts_with('\''))
}
