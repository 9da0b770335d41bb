//! PostgreSQL's grammar, with those of DataFusion's extensions that mean nothing else there.

use std::any::TypeId;

use datafusion::sql::sqlparser::ast::{Expr, Statement, UnaryOperator};
use datafusion::sql::sqlparser::dialect::{self, PostgreSqlDialect, Precedence};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;
use linkage_syntax::fragment_parser;

const POSTGRES: PostgreSqlDialect = PostgreSqlDialect {};
const TRANSACTION_WORDS: &str =
    "WORK TRANSACTION , ISOLATION LEVEL SERIALIZABLE REPEATABLE READ COMMITTED UNCOMMITTED ONLY WRITE NOT DEFERRABLE";

/// It leaves out geometric types and users' own operators, with which `path` or `a=-1` would be misread.
#[derive(Debug)]
pub struct Dialect;

macro_rules! yes_to {
    ($($question:ident)*) => {
        $(fn $question(&self) -> bool {
            true
        })*
    };
}

impl dialect::Dialect for Dialect {
    fn dialect(&self) -> TypeId {
        TypeId::of::<PostgreSqlDialect>()
    }

    fn is_identifier_start(&self, letter: char) -> bool {
        POSTGRES.is_identifier_start(letter)
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        POSTGRES.is_identifier_part(letter)
    }

    fn is_reserved_for_identifier(&self, keyword: Keyword) -> bool {
        POSTGRES.is_reserved_for_identifier(keyword)
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        POSTGRES.get_next_precedence(parser)
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        POSTGRES.prec_value(precedence)
    }

    fn parse_statement(&self, parser: &mut Parser) -> Option<Result<Statement, ParserError>> {
        let respelled =
            if parser.parse_keyword(Keyword::BEGIN) || parser.parse_keywords(&[Keyword::START, Keyword::TRANSACTION]) {
                without_modes(parser, "BEGIN")
            } else if parser.parse_keyword(Keyword::ABORT) {
                without_modes(parser, "ROLLBACK")
            } else {
                parser.maybe_parse(fetch_forward).ok()??
            };
        Some(fragment_parser(&respelled).and_then(|mut parser| parser.parse_statement()))
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        // A sign binds more tightly than ^ does.
        if parser.consume_token(&Token::Minus) {
            let operand = parser.parse_subexpr(self.prec_value(Precedence::AtTz));
            return Some(operand.map(|operand| Expr::UnaryOp { op: UnaryOperator::Minus, expr: Box::new(operand) }));
        }
        if !parser.peek_keyword(Keyword::TRIM) {
            return None;
        }
        // sqlparser needs the characters to trim before FROM.
        let trim = |parser: &mut Parser| {
            parser.advance_token();
            parser.expect_token(&Token::LParen)?;
            let trim_where = if parser.peek_keyword(Keyword::FROM) { None } else { Some(parser.parse_trim_where()?) };
            parser.expect_keyword(Keyword::FROM)?;
            let expr = Box::new(parser.parse_expr()?);
            parser.expect_token(&Token::RParen)?;
            Ok(Expr::Trim { expr, trim_where, trim_what: None, trim_characters: None })
        };
        parser.maybe_parse(trim).transpose()
    }

    /// sqlparser takes all that follows IS DISTINCT FROM for its operand, also an AND.
    fn parse_infix(&self, parser: &mut Parser, left: &Expr, precedence: u8) -> Option<Result<Expr, ParserError>> {
        use Keyword::{DISTINCT, FROM, IS, NOT};
        let comparison = if parser.parse_keywords(&[IS, DISTINCT, FROM]) {
            Expr::IsDistinctFrom
        } else if parser.parse_keywords(&[IS, NOT, DISTINCT, FROM]) {
            Expr::IsNotDistinctFrom
        } else {
            return None;
        };
        Some(parser.parse_subexpr(precedence).map(|right| comparison(Box::new(left.clone()), Box::new(right))))
    }

    // PostgreSQL's own syntax.
    yes_to! {
        allow_extract_custom allow_extract_single_quotes supports_array_typedef_with_brackets
        supports_bitwise_shift_operators supports_comma_separated_trim supports_comment_on supports_empty_projections
        supports_explain_with_utility_options supports_filter_during_aggregation supports_group_by_expr
        supports_interval_options supports_listen_notify supports_named_fn_args_with_assignment_operator
        supports_nested_comments supports_notnull_operator supports_numeric_literal_underscores supports_set_names
        supports_string_escape_constant supports_unicode_string_literal
    }

    // DataFusion's extensions.
    yes_to! {
        support_map_literal_syntax supports_dictionary_syntax supports_extract_comma_syntax supports_from_first_select
        supports_group_by_with_modifier supports_limit_comma supports_parens_around_table_factor supports_pipe_operator
        supports_projection_trailing_commas supports_select_wildcard_except supports_select_wildcard_exclude
        supports_select_wildcard_ilike supports_select_wildcard_rename supports_select_wildcard_replace
        supports_struct_literal supports_values_as_table_factor supports_window_clause_named_window_reference
        supports_window_function_null_treatment_arg
    }
}

/// Skips the modes of a transaction. None changes anything here, and sqlparser does not know them all.
fn without_modes(parser: &mut Parser, statement: &str) -> String {
    let is_of_mode = |word: &str| TRANSACTION_WORDS.split(' ').any(|known| known.eq_ignore_ascii_case(word));
    while is_of_mode(&parser.peek_token_ref().to_string()) {
        parser.advance_token();
    }
    statement.to_owned()
}

/// Spells out a FETCH that leaves out words which sqlparser needs.
fn fetch_forward(parser: &mut Parser) -> Result<String, ParserError> {
    parser.expect_keyword(Keyword::FETCH)?;
    let _ = parser.parse_one_of_keywords(&[Keyword::FORWARD, Keyword::NEXT]);
    let count = match parser.maybe_parse(|parser| parser.parse_literal_uint())? {
        Some(count) => count.to_string(),
        None => if parser.parse_keyword(Keyword::ALL) { "ALL" } else { "1" }.to_owned(),
    };
    let cursor = parser.parse_identifier()?;
    match parser.peek_token_ref().token {
        Token::EOF | Token::SemiColon => Ok(format!("FETCH {count} FROM {cursor}")),
        _ => parser.expected("the end of the statement", parser.peek_token()),
    }
}
