//! The interactive shell.

mod completion;
mod help;

use std::path::PathBuf;

use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Editor};

use self::completion::Completion;
use crate::program::failure::Failure;
use crate::program::runner::Runner;
use crate::program::runtime::InterruptibleRuntime;
use crate::program::table_layout::TableLayout;

/// The shell shows at most this many rows of a table.
const MAX_ROWS: usize = 100;
const LIST_TABLES: &str = "SELECT table_name AS name, CASE table_type WHEN 'VIEW' THEN 'view' ELSE 'table' END AS type
    FROM information_schema.tables WHERE table_schema <> 'information_schema' ORDER BY 1";

impl From<ReadlineError> for Failure {
    fn from(error: ReadlineError) -> Self {
        Self::other(format!("cannot read from the terminal: {error}"))
    }
}

pub fn run(runtime: &InterruptibleRuntime, runner: &Runner) -> Result<(), Failure> {
    let mut editor =
        Editor::<_, DefaultHistory>::with_config(Config::builder().completion_type(CompletionType::List).build())?;
    // The shell works without a history, so errors with its file are ignored.
    let history = history_file();
    if let Some(path) = &history {
        let _ = editor.load_history(path);
    }
    eprintln!("linkage {}. Type \\? for help.", env!("CARGO_PKG_VERSION"));

    let (mut text, mut is_expanded) = (String::new(), false);
    loop {
        editor.set_helper(Some(Completion { runtime, context: &runner.context, earlier_lines: text.clone() }));
        let line = match editor.readline(if text.is_empty() { "linkage> " } else { "      -> " }) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => {
                text.clear();
                continue;
            }
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        let is_command = text.is_empty() && is_command(&line);
        text = if text.is_empty() { line } else { format!("{text}\n{line}") };
        if text.trim().is_empty() {
            text.clear();
        }
        if !is_command && !is_complete(&text) {
            continue;
        }
        let typed = std::mem::take(&mut text);
        editor.add_history_entry(typed.trim())?;
        if let Some(path) = &history {
            let _ = editor.append_history(path);
        }
        let command = typed.trim().trim_end_matches(';');
        let script = match command.split_once(' ').map_or((command, ""), |(word, rest)| (word, rest.trim())) {
            _ if !is_command => typed.clone(),
            ("\\q" | "quit" | "exit", _) => return Ok(()),
            ("\\d", "") => LIST_TABLES.to_owned(),
            ("\\d", table) => format!("DESCRIBE {table}"),
            ("\\x", _) => {
                is_expanded = !is_expanded;
                eprintln!("Each row is now shown as {}.", if is_expanded { "a list" } else { "one line" });
                continue;
            }
            (word, topic) => {
                eprintln!(
                    "{}\n",
                    if word == "\\h" { help::on(topic, &runner.context) } else { help::COMMANDS.to_owned() }
                );
                continue;
            }
        };
        let width = editor.dimensions().map(|(columns, _)| columns.into());
        match runtime.run(runner.run(&script, Some(TableLayout { max_rows: MAX_ROWS, width, is_expanded }))) {
            _ if runtime.is_terminated() => return Err(Failure::Interrupted),
            Err(failure) => {
                runner.console.report(&failure);
                eprintln!();
            }
            Ok(()) => {}
        }
    }
}

/// Returns whether the line is for the shell itself, and needs no semicolon.
fn is_command(line: &str) -> bool {
    let line = line.trim().trim_end_matches(';');
    line.starts_with('\\') || ["quit", "exit", "help"].contains(&line)
}

fn history_file() -> Option<PathBuf> {
    Some(dirs::home_dir()?.join(".linkage_history"))
}

/// Returns whether the text ends in a semicolon outside quotes and comments.
fn is_complete(text: &str) -> bool {
    let tokens = Tokenizer::new(&GenericDialect, text).tokenize().unwrap_or_default();
    tokens.iter().rfind(|token| !matches!(token, Token::Whitespace(_))) == Some(&Token::SemiColon)
}
