//! Names and texts as SQL writes them.

/// Quotes a column's name if SQL needs that.
pub fn identifier(name: &str) -> String {
    const RESERVED: [&str; 16] = [
        "all", "array", "case", "distinct", "end", "false", "from", "group", "interval", "not", "null", "order",
        "select", "true", "user", "with",
    ];
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
        && !RESERVED.contains(&name.to_lowercase().as_str());
    if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// Like [`identifier`] for a name in a comparison, where `name.last` needs no quotes.
pub fn column_name(name: &str) -> String {
    if name.split('.').all(|part| identifier(part) == part) { name.to_owned() } else { identifier(name) }
}

pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// Normalises a column's name, so that spellings such as `Birth Date` and `birth_date` become equal.
pub fn plain_name(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '-'], "_")
}
