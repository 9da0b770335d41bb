//! The values of a script's `$name`. Each becomes one token, so that no value can be taken for SQL.

use std::collections::HashMap;

use datafusion::common::plan_err;
use datafusion::error::Result;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

pub type Parameters = HashMap<String, String>;

/// A value that is written as a number is one, except where a text does as well or better. DataFusion converts a text
/// that is held equal to a number, and so `code = $code` works for a column of either kind.
pub fn fill(tokens: &mut [TokenWithSpan], parameters: &Parameters) -> Result<()> {
    let mut tokens =
        Vec::from_iter(tokens.iter_mut().map(|own| &mut own.token).filter(|own| !matches!(own, Token::Whitespace(_))));
    let has_own_parameters = tokens.iter().any(|token| keyword(token) == Keyword::PREPARE);
    let mut are_in_lists = Vec::new();
    for place in 0..tokens.len() {
        let [before, after] =
            [place.wrapping_sub(1), place + 1].map(|own| tokens.get(own).map_or(&Token::EOF, |token| token));
        let name = match &*tokens[place] {
            Token::LParen => {
                are_in_lists.push(keyword(before) == Keyword::IN && keyword(after) != Keyword::SELECT);
                continue;
            }
            Token::RParen => {
                are_in_lists.pop();
                continue;
            }
            Token::Placeholder(name) if let Some(name) = name.strip_prefix('$').filter(|name| is_name(name)) => name,
            _ => continue,
        };
        let wants_text = [before, after]
            .iter()
            .any(|token| matches!(token, Token::Eq | Token::Neq | Token::StringConcat))
            || matches!(keyword(before), Keyword::FROM | Keyword::JOIN | Keyword::TO | Keyword::LIKE | Keyword::ILIKE)
            || are_in_lists.last() == Some(&true);
        let is_operand =
            [before, after].iter().any(|token| matches!(token, Token::Plus | Token::Minus | Token::Div | Token::Mod))
                || *after == Token::Mul
                || *before == Token::Mul;
        *tokens[place] = match parameters.get(name) {
            Some(value) if is_number(value) && (is_operand || !wants_text) => Token::Number(value.clone(), false),
            Some(value) => Token::SingleQuotedString(value.clone()),
            None if has_own_parameters => continue,
            None => return plan_err!("${name} has no value. Give it one with -p {name}=..."),
        };
    }
    Ok(())
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_numeric()) && text.chars().all(|own| own.is_alphanumeric() || own == '_')
}

fn keyword(token: &Token) -> Keyword {
    if let Token::Word(word) = token { word.keyword } else { Keyword::NoKeyword }
}

/// JSON has no leading zeros, so a postcode such as 01234 stays a text.
fn is_number(value: &str) -> bool {
    value.parse::<serde_json::Number>().is_ok()
}
