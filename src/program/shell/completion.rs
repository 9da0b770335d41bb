//! What Tab offers: functions, their named arguments, tables, columns, and within quotes the names of files.

use std::collections::BTreeSet;

use datafusion::catalog::TableProvider;
use datafusion::common::TableReference;
use datafusion::common::utils::quote_identifier;
use datafusion::prelude::SessionContext;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};
use linkage_engine::link::model::library;
use linkage_io::files::{FileTable, Root, table_name};
use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::validate::Validator;

use crate::program::runtime::InterruptibleRuntime;
use crate::sql::help::TABLE_FUNCTIONS;
use crate::sql::named_arguments;

/// The columns that the matching functions add to those of their inputs.
const ADDED_COLUMNS: [&str; 9] =
    ["weight", "probability", "status", "match_rank", "tied", "details", "similarity", "cluster_id", "cluster_size"];

pub struct Completion<'a> {
    pub runtime: &'a InterruptibleRuntime,
    pub context: &'a SessionContext,
    /// The lines of the statement before the one that is being typed.
    pub earlier_lines: String,
}

impl rustyline::Helper for Completion<'_> {}
impl Highlighter for Completion<'_> {}
impl Validator for Completion<'_> {}
impl Hinter for Completion<'_> {
    type Hint = String;
}

impl Completer for Completion<'_> {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &rustyline::Context<'_>) -> rustyline::Result<(usize, Vec<Pair>)> {
        let start = line[..cursor].trim_end_matches(|letter: char| letter.is_alphanumeric() || letter == '_').len();
        // Only text with an open quote cannot be split into tokens.
        let Some(before) = tokens(&format!("{}\n{}", self.earlier_lines, &line[..start])) else {
            return FilenameCompleter::new().complete_path(line, cursor);
        };
        let whole = tokens(&format!("{}\n{line}", self.earlier_lines)).unwrap_or_else(|| before.clone());
        let typed = &line[start..cursor];
        let fits = |name: &String| name.trim_start_matches('"').to_lowercase().starts_with(&typed.to_lowercase());
        let pair = |name: String| Pair { display: name.trim_end_matches(['(', ' ']).to_owned(), replacement: name };
        let candidates =
            self.candidates(&before, &whole).into_iter().map(|group| group.into_iter().filter(fits).collect());
        // The names that belong in this place come first, and hide the others.
        let names: BTreeSet<String> =
            candidates.into_iter().find(|names: &BTreeSet<String>| !names.is_empty()).unwrap_or_default();
        Ok((start, names.into_iter().map(pair).collect()))
    }
}

impl Completion<'_> {
    /// Returns groups of names, from the most likely one on. `before` is the statement up to the word being typed.
    fn candidates(&self, before: &[Token], whole: &[Token]) -> Vec<Vec<String>> {
        let linking = || TABLE_FUNCTIONS.iter().map(|help| help.name());
        let last = before.last().map(|token| token.to_string().to_lowercase()).unwrap_or_default();
        let called = open_call(before).unwrap_or_default();
        match (last.as_str(), before.iter().rev().nth(1)) {
            ("h", Some(Token::Backslash)) => vec![linking().map(str::to_owned).collect(), self.functions("")],
            ("d", Some(Token::Backslash)) => vec![self.tables()],
            ("from" | "join", _) => {
                vec![self.tables().into_iter().chain(linking().map(|name| format!("{name}("))).collect()]
            }
            ("(" | ",", _) if !named_arguments(&called).is_empty() => {
                let arguments =
                    named_arguments(&called).into_iter().filter(|_| last == ",").map(|name| format!("{name} => "));
                vec![arguments.chain(self.tables()).collect(), self.columns(whole)]
            }
            ("[" | ",", _) if called == "compare" => {
                vec![library::FUNCTIONS.iter().map(|function| format!("{}(", function.name)).collect()]
            }
            _ => vec![self.columns(whole), [self.tables(), self.functions("(")].concat()],
        }
    }

    fn functions(&self, ending: &str) -> Vec<String> {
        let state = self.context.state();
        let names = state
            .scalar_functions()
            .keys()
            .chain(state.aggregate_functions().keys())
            .chain(state.window_functions().keys());
        names.map(|name| format!("{name}{ending}")).collect()
    }

    fn table_names(&self) -> Vec<String> {
        self.context.state().schema_for_ref("any").map_or(Vec::new(), |schema| schema.table_names())
    }

    fn tables(&self) -> Vec<String> {
        self.table_names().iter().map(|name| written(name)).collect()
    }

    /// Returns the columns of the tables and files that the statement names, or of all tables if it names none yet.
    fn columns(&self, statement: &[Token]) -> Vec<String> {
        let (mut tables, mut paths, mut is_linkage) = (self.table_names(), Vec::new(), false);
        let mut words = BTreeSet::new();
        for token in statement {
            match token {
                Token::SingleQuotedString(path) if table_name(path).is_some() => paths.push(path),
                Token::Word(word) => {
                    is_linkage |= !named_arguments(&word.value).is_empty();
                    words.extend([word.value.to_lowercase(), word.value.clone()]);
                }
                _ => {}
            }
        }
        if !paths.is_empty() || tables.iter().any(|table| words.contains(table)) {
            tables.retain(|table| words.contains(table));
        }
        let schemas = self.runtime.run(async {
            let mut schemas = Vec::new();
            for table in tables {
                schemas
                    .extend(self.context.table_provider(TableReference::bare(table)).await.map(|table| table.schema()));
            }
            for path in paths {
                schemas.extend(
                    FileTable::open(path, Root::default(), &self.context.state()).await.map(|file| file.schema()),
                );
            }
            Ok(schemas)
        });
        let mut names: Vec<String> = schemas
            .unwrap_or_default()
            .iter()
            .flat_map(|schema| schema.fields())
            .map(|field| field.name().clone())
            .collect();
        if is_linkage {
            let prefixed =
                names.iter().flat_map(|name| ["a_", "b_"].map(|prefix| format!("{prefix}{}", name.to_lowercase())));
            names = prefixed.chain(ADDED_COLUMNS.map(str::to_owned)).chain(names.clone()).collect();
        }
        names.iter().map(|name| written(name)).collect()
    }
}

/// Returns the tokens without white space and comments.
fn tokens(sql: &str) -> Option<Vec<Token>> {
    let all = Tokenizer::new(&GenericDialect, sql).tokenize().ok()?;
    Some(all.into_iter().filter(|token| !matches!(token, Token::Whitespace(_))).collect())
}

/// Returns the name of the function whose parenthesis is open, or that of the argument whose list is.
fn open_call(before: &[Token]) -> Option<String> {
    let mut depth = 0;
    let opening = before.iter().rposition(|token| {
        depth += i32::from(matches!(token, Token::RParen | Token::RBracket))
            - i32::from(matches!(token, Token::LParen | Token::LBracket));
        depth < 0
    })?;
    before[..opening].iter().rfind(|token| **token != Token::RArrow).map(|name| name.to_string().to_lowercase())
}

/// Quotes a name that SQL would otherwise misread, or turn into lower case.
fn written(name: &str) -> String {
    quote_identifier(name).into_owned()
}
