//! Reads the settings that a client sends with its login.

use std::collections::BTreeMap;

use linkage_postgres::Settings;
use pgwire::error::PgWireResult;

use super::errors::{client_error, planning_error};

pub fn settings(parameters: &BTreeMap<String, String>, mut settings: Settings) -> PgWireResult<Settings> {
    // The server answers that the encoding is UTF8, whichever was asked for, and clients go by that answer.
    let is_setting =
        |name: &str| !["user", "database", "options", "client_encoding"].contains(&name) && !name.starts_with("_pq_.");
    let named =
        parameters.iter().filter(|(name, _)| is_setting(name)).map(|(name, value)| (name.clone(), value.clone()));
    for (name, value) in options(parameters.get("options").map_or("", String::as_str))?.into_iter().chain(named) {
        settings.set_initial(&name, &value).map_err(planning_error)?;
    }
    Ok(settings)
}

/// Reads flags such as `-c timezone=UTC --search-path=public`.
fn options(line: &str) -> PgWireResult<Vec<(String, String)>> {
    let setting = |flag: String| {
        let assignment = flag.strip_prefix("-c").or(flag.strip_prefix("--")).unwrap_or(&flag);
        let wrong = || client_error("42601", format!("options takes -c name=value, not {flag}"));
        assignment.split_once('=').map(|(name, value)| (name.replace('-', "_"), value.to_owned())).ok_or_else(wrong)
    };
    words(line).into_iter().filter(|word| !word.is_empty() && word != "-c").map(setting).collect()
}

/// Splits at white space, unless a backslash comes before it.
fn words(line: &str) -> Vec<String> {
    let (mut words, mut word, mut letters) = (Vec::new(), String::new(), line.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => word.extend(letters.next()),
            _ if letter.is_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(letter),
        }
    }
    words.push(word);
    words
}
