//! Regular expressions, and the patterns of LIKE and SIMILAR TO.

use std::sync::{Arc, LazyLock};

use arrow::array::StringArray;
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::functions_nested::expr_fn::array_element;
use datafusion::logical_expr::{Expr, lit};
use postgres_types::Type;
use regex::{Captures, Regex};

use super::call::{Call, Function};
use super::casts::literal_text;
use crate::error::sql_error;
use crate::udf::{LastCompiled, Typed, Udf, text};
use crate::values::list;

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "substring" => substring,
        "like_escape" => |call| rewrite_pattern(call, like_pattern),
        "similar_to_escape" => |call| rewrite_pattern(call, similar_pattern),
        "regexp_split_to_array" | "regexp_split_to_table" => split,
        "regexp_match" => groups,
        "regexp_like" | "regexp_count" | "regexp_instr" | "regexp_replace" => {
            |call| call.datafusion_function(call.name, with_pattern(call.arguments.clone(), call.name))
        }
        _ => return None,
    })
}

/// Returns the text with each escape, and each `$`, replaced as the function says.
fn with_escapes(text: &str, replacement: fn(&str) -> Option<String>) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\.|\$").expect("the expression is valid"));
    ESCAPE.replace_all(text, |escape: &Captures| replacement(&escape[0]).unwrap_or_else(|| escape[0].to_owned())).into()
}

fn translated(name: &str, value: Typed, translate: fn(&str) -> String) -> Typed {
    if !value.data_type.is_string() {
        return value;
    }
    let expr = Udf::new(name, DataType::Utf8).by_row(vec![value], move |row| Ok(translate(text(&row[0])).into()));
    Typed { expr, data_type: DataType::Utf8 }
}

/// Spells PostgreSQL's word boundaries as DataFusion does, and lets a full stop match a line break too.
pub fn regular_expression(pattern: Typed) -> Typed {
    translated("regular expression", pattern, |pattern| {
        let start = if pattern.contains('.') && !pattern.starts_with("(?m") { "(?s)" } else { "" };
        let spellings = |escape: &str| {
            let known = [(r"\m", r"\b{start}"), (r"\M", r"\b{end}"), (r"\y", r"\b"), (r"\Y", r"\B"), (r"\Z", r"\z")];
            known.into_iter().find(|(written, _)| *written == escape).map(|(_, spelling)| spelling.to_owned())
        };
        start.to_owned() + &with_escapes(pattern, spellings)
    })
}

/// PostgreSQL refers to groups only by a backslash, and `$` is text there.
fn replacement(template: &str) -> String {
    with_escapes(template, |escape| match escape {
        "$" => Some("$$".to_owned()),
        r"\$" => Some(r"\$$".to_owned()),
        r"\&" => Some("${0}".to_owned()),
        // The group that never exists keeps DataFusion from joining the backslash with a digit after it.
        r"\\" => Some(r"\${none}".to_owned()),
        _ => escape[1..].parse::<u8>().ok().map(|group| format!("${{{group}}}")),
    })
}

/// Translates the arguments of a function, the second of which is a regular expression.
fn with_pattern(mut arguments: Vec<Typed>, function: &str) -> Vec<Typed> {
    let flags = arguments
        .iter()
        .skip(if function == "regexp_replace" { 3 } else { 2 })
        .find_map(|flags| literal_text(&flags.expr));
    // With the flag m, a full stop ends at a line break in PostgreSQL too.
    if !flags.is_some_and(|flags| flags.contains('m'))
        && let Some(pattern) = arguments.get_mut(1)
    {
        *pattern = regular_expression(pattern.clone());
    }
    if let Some(template) = arguments.get_mut(2).filter(|_| function == "regexp_replace") {
        *template = translated("replacement", template.clone(), replacement);
    }
    arguments
}

fn compiled_patterns() -> LastCompiled<Regex> {
    LastCompiled::new(|written| {
        Regex::new(written).map_err(|_| sql_error("2201B", "the regular expression is not valid"))
    })
}

/// A group that takes no part in the match is NULL. DataFusion leaves it out, so that later groups change their places.
fn groups(call: &Call) -> Result<Expr> {
    let (arguments, patterns) = (call.taking(&[Type::TEXT, Type::TEXT, Type::TEXT], 1)?, compiled_patterns());
    let udf = Udf::new("regexp_match", DataType::new_list(DataType::Utf8, true));
    Ok(udf.by_row(with_pattern(arguments, call.name), move |row| {
        let flags = row.get(2).map(text).filter(|flags| !flags.is_empty());
        let pattern = patterns.get(&(flags.map(|flags| format!("(?{flags})")).unwrap_or_default() + text(&row[1])))?;
        let Some(found) = pattern.captures(text(&row[0])) else { return Ok(ScalarValue::Null) };
        let groups = found.iter().skip(usize::from(found.len() > 1)).map(|group| Some(group?.as_str()));
        Ok(list(Arc::new(groups.collect::<StringArray>())))
    }))
}

/// With text in place of a position, it gives what that regular expression or its first group matches.
fn substring(call: &Call) -> Result<Expr> {
    match &call.arguments[..] {
        [_, pattern] if pattern.data_type.is_string() => Ok(array_element(groups(call)?, lit(1_i64))),
        _ => call.in_datafusion(),
    }
}

fn split(call: &Call) -> Result<Expr> {
    let (arguments, patterns) =
        (with_pattern(call.taking(&[Type::TEXT, Type::TEXT], 0)?, call.name), compiled_patterns());
    Ok(call.udf(DataType::new_list(DataType::Utf8, true)).by_row(arguments, move |row| {
        let (whole, pattern) = (text(&row[0]), patterns.get(text(&row[1]))?);
        let (mut parts, mut start) = (Vec::new(), 0);
        // An empty match splits nothing off at either end, nor right after another match.
        for found in pattern.find_iter(whole) {
            if !found.is_empty() || (found.start() > start && found.start() < whole.len()) {
                parts.push(&whole[start..found.start()]);
                start = found.end();
            }
        }
        parts.push(&whole[start..]);
        Ok(list(Arc::new(StringArray::from(parts))))
    }))
}

/// Each letter of a pattern comes with whether it is escaped.
type Letters<'a> = &'a mut dyn Iterator<Item = (char, bool)>;

fn rewrite_pattern(call: &Call, rewrite: fn(Letters) -> String) -> Result<Expr> {
    Ok(call.udf(DataType::Utf8).by_row(call.taking(&[Type::TEXT, Type::TEXT], 0)?, move |row| {
        let (mut letters, escape) = (text(&row[0]).chars(), text(&row[1]));
        if escape.chars().count() > 1 {
            return Err(sql_error("22025", "ESCAPE takes one character"));
        }
        let next = || {
            letters.next().and_then(|letter| {
                if escape.contains(letter) { Some((letters.next()?, true)) } else { Some((letter, false)) }
            })
        };
        Ok(rewrite(&mut std::iter::from_fn(next)).into())
    }))
}

/// DataFusion's LIKE has only the backslash as its escape character.
fn like_pattern(letters: Letters) -> String {
    letters
        .map(
            |(letter, is_escaped)| {
                if is_escaped || letter == '\\' { format!("\\{letter}") } else { letter.to_string() }
            },
        )
        .collect()
}

/// Turns a pattern of SIMILAR TO into a regular expression.
fn similar_pattern(letters: Letters) -> String {
    let mut is_in_brackets = false;
    let parts = letters.map(|(letter, is_escaped)| {
        let part = match letter {
            _ if is_escaped && letter.is_ascii_alphabetic() => format!("\\{letter}"),
            _ if is_escaped || letter == '\\' => regex::escape(&letter.to_string()),
            '%' if !is_in_brackets => ".*".to_owned(),
            '_' if !is_in_brackets => ".".to_owned(),
            '.' | '^' | '$' if !is_in_brackets => format!("\\{letter}"),
            _ => letter.to_string(),
        };
        is_in_brackets = if is_escaped { is_in_brackets } else { letter == '[' || (is_in_brackets && letter != ']') };
        part
    });
    format!("^(?s:{})$", parts.collect::<String>())
}
