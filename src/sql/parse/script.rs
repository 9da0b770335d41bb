//! Splits a script into statements.

use datafusion::common::plan_err;
use datafusion::config::ConfigOptions;
use datafusion::error::{DataFusionError, Result};
use datafusion::sql::parser::{DFParser, DFParserBuilder, Statement};
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::dialect::{Dialect, GenericDialect, dialect_from_str};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};
use linkage_io::error::message_of;
use linkage_io::files::quoting_advice;

use super::arguments::quoted_path;
use super::parameters::{self, Parameters};
use crate::sql::help::calling_advice;

/// A chain such as `1 + 1 + ...` makes a tree as deep as the chain is long. DataFusion walks that tree
/// recursively, so a longer chain could overflow the stack.
const MAX_CHAINED_TERMS: usize = 2000;

type ParseOne = fn(&mut DFParser) -> Result<Statement>;

/// Parses the statements of a script. Unlike DataFusion's parser, it lets `DESCRIBE` take a quoted path.
pub fn parse_statements(script: &str, options: &ConfigOptions) -> Result<Vec<Statement>> {
    parse_script(script, &*dialect_of(options), |parser| parser.parse_statement())
}

/// Does as [`parse_statements`], with a value for each `$name`.
pub fn parse_with_parameters(script: &str, options: &ConfigOptions, parameters: &Parameters) -> Result<Vec<Statement>> {
    let dialect = dialect_of(options);
    let mut tokens = tokens_of(script, &*dialect)?;
    parameters::fill(&mut tokens, parameters)?;
    parse_tokens(tokens, &*dialect, |parser| parser.parse_statement())
}

/// Does as [`parse_statements`] in another dialect. `parse_one` parses the next statement.
pub fn parse_script(script: &str, dialect: &dyn Dialect, parse_one: ParseOne) -> Result<Vec<Statement>> {
    parse_tokens(tokens_of(script, dialect)?, dialect, parse_one)
}

fn dialect_of(options: &ConfigOptions) -> Box<dyn Dialect> {
    dialect_from_str(options.sql_parser.dialect).unwrap_or(Box::new(GenericDialect))
}

fn tokens_of(script: &str, dialect: &dyn Dialect) -> Result<Vec<TokenWithSpan>> {
    Ok(Tokenizer::new(dialect, script).tokenize_with_location().map_err(ParserError::from)?)
}

fn parse_tokens(tokens: Vec<TokenWithSpan>, dialect: &dyn Dialect, parse_one: ParseOne) -> Result<Vec<Statement>> {
    if longest_chain(&tokens) > MAX_CHAINED_TERMS {
        return plan_err!(
            "the statement chains more than {MAX_CHAINED_TERMS} operators, joins, UNIONs or CTEs. For many values, use IN or VALUES"
        );
    }
    let parser_for = |tokens: Vec<TokenWithSpan>| DFParserBuilder::new(tokens).with_dialect(dialect).build();
    let (mut parser, mut statements) = (parser_for(tokens)?, Vec::new());
    loop {
        while parser.parser.consume_token(&Token::SemiColon) {}
        if parser.parser.peek_token() == Token::EOF {
            return Ok(statements);
        }
        let start = parser.parser.index();
        let parsed = parse_one(&mut parser).and_then(|statement| match parser.parser.peek_token() {
            next if matches!(next.token, Token::SemiColon | Token::EOF) => Ok(statement),
            next => Ok(parser.parser.expected("end of statement", next)?),
        });
        let mut statement = parsed.map_err(|error| with_syntax_hint(error, &parser.parser, start))?;
        select_all_if_none(&mut statement);
        statements.push(match described_file(&statement) {
            // Only a query reaches the planner that opens quoted paths.
            Some(path) => {
                let path = TokenWithSpan::wrap(Token::SingleQuotedString(path.to_owned()));
                parse_one(&mut parser_for([tokens_of("DESCRIBE SELECT * FROM", dialect)?, vec![path]].concat())?)?
            }
            None => statement,
        });
    }
}

/// Adds to a syntax error what to write instead, if the statement from the token at `start` on has a usual slip.
fn with_syntax_hint(error: DataFusionError, parser: &Parser, start: usize) -> DataFusionError {
    let tokens = (start..).map(|index| &parser.token_at(index).token);
    let tokens: Vec<_> = tokens.take_while(|token| !matches!(token, Token::SemiColon | Token::EOF)).collect();
    let words =
        tokens.split(|token| matches!(token, Token::Whitespace(_) | Token::LParen | Token::RParen | Token::Comma));
    let words: Vec<String> = words
        .map(|word| word.iter().map(ToString::to_string).collect())
        .filter(|word: &String| !word.is_empty())
        .collect();
    match words
        .first()
        .and_then(|first| calling_advice(first))
        .or_else(|| words.iter().find_map(|word| quoting_advice(word)))
    {
        Some(advice) => DataFusionError::SQL(
            Box::new(ParserError::ParserError(format!("{}. Hint: {advice}", message_of(&error)))),
            None,
        ),
        None => error,
    }
}

/// `FROM t` alone means all its columns. DataFusion would give none.
fn select_all_if_none(statement: &mut Statement) {
    if let Statement::Statement(plain) = statement
        && let ast::Statement::Query(query) = &mut **plain
        && let ast::SetExpr::Select(select) = &mut *query.body
        && select.flavor == ast::SelectFlavor::FromFirstNoSelect
    {
        select.projection = vec![ast::SelectItem::Wildcard(Default::default())];
        select.flavor = ast::SelectFlavor::FromFirst;
    }
}

/// Returns about how deeply operators nest, or queries if they nest deeper. A comma ends a chain of terms, but not a
/// chain of queries.
fn longest_chain(tokens: &[TokenWithSpan]) -> usize {
    /// A chain within one pair of brackets.
    #[derive(Clone, Copy, Default)]
    struct Chain {
        links: usize,
        /// The longest chain within the brackets of this one.
        inner: usize,
        longest_earlier: usize,
    }
    let depth = |chain: Chain| chain.longest_earlier.max(chain.links + chain.inner);
    let ended = |chain: Chain| Chain { longest_earlier: depth(chain), ..Chain::default() };
    let ([mut terms, mut queries], mut outer) = ([Chain::default(); 2], Vec::new());
    let (mut longest, mut follows_link, mut follows_as) = (0, false, false);
    for token in tokens.iter().map(|own| &own.token).filter(|token| !matches!(token, Token::Whitespace(_))) {
        let mut is_link = false;
        match token {
            Token::LParen | Token::LBracket => {
                // This is how a CTE begins.
                queries.links += usize::from(*token == Token::LParen && follows_as);
                terms.links += usize::from(*token == Token::LBracket);
                outer.push([&mut terms, &mut queries].map(std::mem::take));
            }
            Token::RParen | Token::RBracket => {
                for (chain, around) in [&mut terms, &mut queries].into_iter().zip(outer.pop().unwrap_or_default()) {
                    *chain = Chain { inner: around.inner.max(depth(*chain)), ..around };
                }
            }
            Token::Comma => terms = ended(terms),
            Token::SemiColon => [terms, queries] = Default::default(),
            Token::Word(word) => match word.keyword {
                Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT | Keyword::JOIN => {
                    (terms, queries.links) = (ended(terms), queries.links + 1);
                }
                Keyword::NoKeyword | Keyword::WHEN | Keyword::THEN => {}
                // Many names of columns are keywords too, and after an operator comes an operand.
                _ => is_link = !follows_link,
            },
            Token::Number(..) | Token::SingleQuotedString(_) | Token::Period | Token::Placeholder(_) => {}
            _ => is_link = true,
        }
        (terms.links, follows_link) = (terms.links + usize::from(is_link), is_link);
        follows_as = matches!(token, Token::Word(word) if matches!(word.keyword, Keyword::AS | Keyword::MATERIALIZED));
        longest = longest.max(depth(terms)).max(depth(queries));
    }
    longest
}

fn described_file(statement: &Statement) -> Option<&str> {
    let Statement::Statement(statement) = statement else { return None };
    let ast::Statement::ExplainTable { table_name, .. } = &**statement else { return None };
    quoted_path(table_name)
}
