//! The interactive shell.

use std::path::PathBuf;

use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use crate::failure::Failure;
use crate::runner::Runner;
use crate::runtime::InterruptibleRuntime;

const HELP: &str = "\
End a statement with a semicolon. Ctrl-C cancels it, and Ctrl-D leaves.
  \\d         list the tables
  \\d NAME    list the columns of a table or a quoted file
  \\?         this help
  \\q         leave
Try it on the files that `linkage sample sample` writes:
  SELECT a_id, b_id, weight, status
  FROM PRL_LINK('sample/reports.parquet', 'sample/registry.parquet', model => 'ekr');";

impl From<ReadlineError> for Failure {
    fn from(error: ReadlineError) -> Self {
        Self::Error(format!("cannot read from the terminal: {error}"))
    }
}

pub fn run(runtime: &InterruptibleRuntime, runner: &Runner) -> Result<(), Failure> {
    let mut editor = DefaultEditor::new()?;
    // The shell works without a history, so errors with its file are ignored.
    let history = history_file();
    if let Some(path) = &history {
        let _ = editor.load_history(path);
    }
    eprintln!("linkage {}. Type \\? for help.", env!("CARGO_PKG_VERSION"));

    let mut text = String::new();
    loop {
        let line = match editor.readline(if text.is_empty() { "linkage> " } else { "      -> " }) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => {
                text.clear();
                continue;
            }
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        let command = if text.is_empty() { line.trim().trim_end_matches(';') } else { "..." };
        let script = match command {
            "" => continue,
            "\\q" | "quit" | "exit" => return Ok(()),
            "\\d" => "SHOW TABLES".to_owned(),
            _ if command.starts_with("\\d ") => format!("DESCRIBE {}", &command[3..]),
            _ if command == "help" || command.starts_with('\\') => {
                eprintln!("{HELP}");
                continue;
            }
            _ => {
                text.push_str(&line);
                text.push('\n');
                if !is_complete(&text) {
                    continue;
                }
                std::mem::take(&mut text)
            }
        };
        editor.add_history_entry(script.trim())?;
        if let Some(path) = &history {
            let _ = editor.append_history(path);
        }
        match runtime.run(runner.run(&script, true)) {
            _ if runtime.is_terminated() => return Err(Failure::Interrupted),
            Err(failure) => eprintln!("{failure}\n"),
            Ok(()) => {}
        }
    }
}

fn history_file() -> Option<PathBuf> {
    Some(dirs::home_dir()?.join(".linkage_history"))
}

/// Returns whether the text ends in a semicolon outside quotes and comments.
fn is_complete(text: &str) -> bool {
    let tokens = Tokenizer::new(&GenericDialect, text).tokenize().unwrap_or_default();
    tokens.iter().rfind(|token| !matches!(token, Token::Whitespace(_))) == Some(&Token::SemiColon)
}
