//! The names that identifiers stand for.

use datafusion::sql::sqlparser::ast::Ident;

const SUFFIX_MARK: char = '\u{1f}';

/// Returns the name that an identifier stands for: without quotes, it is in lower case.
pub fn name_of(identifier: &Ident) -> String {
    if identifier.quote_style.is_some() { identifier.value.clone() } else { identifier.value.to_lowercase() }
}

/// Returns the names in a text such as `public."My table"`, where the separator is a full stop.
pub fn identifiers(text: &str, separator: char) -> Vec<String> {
    let mut is_quoted = false;
    let parts = text.split(|letter| {
        is_quoted ^= letter == '"';
        letter == separator && !is_quoted
    });
    let name = |part: &str| match part.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(quoted) => quoted.replace("\"\"", "\""),
        None => part.to_lowercase(),
    };
    parts.map(str::trim).map(name).collect()
}

/// Makes the name of a column unique within its query. Clients are not shown the suffix.
pub fn with_suffix(name: &str, place: usize) -> String {
    format!("{name}{SUFFIX_MARK}{place}")
}

pub fn shown_name(name: &str) -> &str {
    name.rsplit_once(SUFFIX_MARK).map_or(name, |(shown, _)| shown)
}
