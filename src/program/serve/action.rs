//! Decides what a statement asks the server to do. Every kind of statement that is not listed here is refused.

use datafusion::error::Result;
use datafusion::sql::parser::{ResetStatement, Statement};
use datafusion::sql::sqlparser::ast::{
    self, CloseCursor, ContextModifier, CopySource, CopyTarget, DiscardObject, Expr, FetchDirection, Ident, Set, Value,
};
use linkage_postgres::{Dialect, Lifetime, Settings, name_of, parse_statement};
use pgwire::error::PgWireResult;

use super::copy::CopyFormat;
use super::errors::{client_error, planning_error, read_only};
use super::session::{ClientSession, Query};
use crate::sql::parse_script;

type Change = Box<dyn FnOnce(&mut Settings) -> Result<()> + Send + Sync>;

pub enum Action {
    Query(Box<Query>),
    Copy {
        query: Box<Query>,
        format: CopyFormat,
    },
    /// Changes the settings, and answers with this command tag. A savepoint is such a change too, because the settings
    /// are all that a rollback can undo on a server that writes nothing.
    Change {
        change: Change,
        tag: &'static str,
    },
    Begin,
    EndTransaction {
        commits: bool,
    },
    DiscardAll,
    Declare {
        cursor: String,
        query: Box<Query>,
        outlives_transaction: bool,
    },
    Fetch {
        cursor: String,
        rows: usize,
    },
    /// Closes the named cursor, or all cursors.
    Close(Option<String>),
    /// Drops the named prepared statement, or all of them.
    Deallocate(Option<String>),
    /// Only answers with this command tag, because the statement has no effect on a server that writes nothing.
    NoOp(&'static str),
}

pub fn parse(sql: &str) -> PgWireResult<Vec<Statement>> {
    parse_script(sql, &Dialect, parse_statement).map_err(planning_error)
}

impl Action {
    pub async fn of(statement: Statement, session: &ClientSession) -> PgWireResult<Self> {
        use ast::Statement::{
            Close, Commit, Copy, Deallocate, Declare, Discard, Explain, ExplainTable, Fetch, Query, ReleaseSavepoint,
            Rollback, Savepoint, ShowColumns, ShowFunctions, ShowTables, ShowVariable, StartTransaction, UNLISTEN,
        };
        let plain = match &statement {
            Statement::Statement(plain) => &**plain,
            Statement::Explain(explain) if matches!(&*explain.statement, Statement::Statement(plain) if matches!(**plain, Query(_))) =>
            {
                return Ok(Self::Query(session.plan(statement).await?));
            }
            Statement::Reset(ResetStatement::Variable(name)) => return Ok(reset(name.to_string().replace('"', ""))),
            _ => return Err(read_only()),
        };
        let of_query =
            |query: &ast::Query| session.plan(Statement::Statement(Box::new(Query(Box::new(query.clone())))));
        let of_text = async |sql: String| session.plan(parse(&sql)?.swap_remove(0)).await;
        Ok(match plain {
            Query(_) | ExplainTable { .. } | ShowTables { .. } | ShowColumns { .. } | ShowFunctions { .. } => {
                Self::Query(session.plan(statement).await?)
            }
            // This is DESCRIBE of a query or a quoted path.
            Explain { statement: described, analyze: false, .. } if matches!(**described, Query(_)) => {
                Self::Query(session.plan(statement).await?)
            }
            ShowVariable { variable } => Self::Query(of_text(show(variable, session)?).await?),
            Copy { source, to: true, target: CopyTarget::Stdout, options, legacy_options, .. } => {
                let query = match source {
                    CopySource::Query(query) => of_query(query).await?,
                    CopySource::Table { table_name, columns } if columns.is_empty() => {
                        of_text(format!("SELECT * FROM {table_name}")).await?
                    }
                    CopySource::Table { table_name, columns } => {
                        let columns: Vec<_> = columns.iter().map(Ident::to_string).collect();
                        of_text(format!("SELECT {} FROM {table_name}", columns.join(", "))).await?
                    }
                };
                Self::Copy { format: CopyFormat::new(options, legacy_options, &query.columns)?, query }
            }
            ast::Statement::Set(set) => assignment(set),
            Discard { object_type: DiscardObject::ALL } => Self::DiscardAll,
            Discard { .. } => Self::NoOp("DISCARD"),
            UNLISTEN { .. } => Self::NoOp("UNLISTEN"),
            StartTransaction { .. } => Self::Begin,
            Commit { .. } => Self::EndTransaction { commits: true },
            Rollback { savepoint: None, .. } => Self::EndTransaction { commits: false },
            Rollback { savepoint: Some(name), .. } => savepoint("ROLLBACK", name, Settings::roll_back_to),
            Savepoint { name } => savepoint("SAVEPOINT", name, Settings::add_savepoint),
            ReleaseSavepoint { name } => savepoint("RELEASE", name, Settings::release_savepoint),
            Deallocate { name, .. } => Self::Deallocate(Some(name_of(name)).filter(|name| name != "all")),
            Declare { stmts } => match &stmts[..] {
                [ast::Declare { binary: Some(true), .. }] => {
                    return Err(client_error("0A000", "a cursor cannot be BINARY. Ask for binary rows when you fetch"));
                }
                [ast::Declare { names, for_query: Some(query), hold, .. }] if names.len() == 1 => Self::Declare {
                    query: of_query(query).await?,
                    cursor: name_of(&names[0]),
                    outlives_transaction: *hold == Some(true),
                },
                _ => return Err(read_only()),
            },
            Fetch { name, direction, .. } => Self::Fetch { cursor: name_of(name), rows: fetched_rows(direction)? },
            Close { cursor: CloseCursor::Specific { name } } => Self::Close(Some(name_of(name))),
            Close { .. } => Self::Close(None),
            _ => return Err(read_only()),
        })
    }
}

fn change(tag: &'static str, change: impl FnOnce(&mut Settings) -> Result<()> + Send + Sync + 'static) -> Action {
    Action::Change { change: Box::new(change), tag }
}

fn savepoint(tag: &'static str, name: &Ident, apply: fn(&mut Settings, &str) -> Result<()>) -> Action {
    let name = name_of(name);
    change(tag, move |settings| apply(settings, &name))
}

fn reset(name: String) -> Action {
    change("RESET", move |settings| {
        if !name.eq_ignore_ascii_case("all") {
            return settings.set(&name, None, Lifetime::Session);
        }
        settings.reset_all();
        Ok(())
    })
}

/// Returns the query that answers a SHOW.
fn show(words: &[Ident], session: &ClientSession) -> PgWireResult<String> {
    let name = match words.iter().map(|word| word.value.to_lowercase()).collect::<Vec<_>>().join(".").as_str() {
        "all" => return Ok("SELECT name, setting, short_desc AS description FROM pg_catalog.pg_settings".to_owned()),
        "time.zone" => "timezone".to_owned(),
        "transaction.isolation.level" => "transaction_isolation".to_owned(),
        "session.authorization" => "session_authorization".to_owned(),
        other => other.to_owned(),
    };
    let name = session.settings().get(&name).map_err(planning_error)?.0.to_owned();
    Ok(format!(
        "SELECT current_setting({}) AS {}",
        Value::SingleQuotedString(name.clone()),
        Ident::with_quote('"', name)
    ))
}

fn assignment(set: &Set) -> Action {
    let (name, values, is_local) = match set {
        Set::SingleAssignment { scope, variable, values, .. } => {
            (variable.to_string().replace('"', "").to_lowercase(), &values[..], *scope == Some(ContextModifier::Local))
        }
        Set::SetTimeZone { local, value } => ("timezone".to_owned(), std::slice::from_ref(value), *local),
        Set::SetNames { charset_name, .. } => {
            let encoding = charset_name.value.clone();
            return change("SET", move |settings| settings.set("client_encoding", Some(&encoding), Lifetime::Session));
        }
        // There is one user, and no transaction holds a snapshot.
        _ => return Action::NoOp("SET"),
    };
    let as_text = |value: &Expr| match value {
        Expr::Value(literal) => literal.value.clone().into_string().unwrap_or_else(|| literal.to_string()),
        Expr::Identifier(word) if name != "search_path" => word.value.clone(),
        other => other.to_string(),
    };
    let means_default = |word: &str| word == "default" || (word == "local" && name == "timezone");
    let value = match values {
        [Expr::Identifier(word)] if word.quote_style.is_none() && means_default(&name_of(word)) => None,
        // An interval counts to the east, and an offset in a zone's name to the west.
        [Expr::Interval(east)] if name == "timezone" => Some(match as_text(&east.value).strip_prefix('-') {
            Some(west) => format!("+{west}"),
            None => format!("-{}", as_text(&east.value).trim_start_matches('+')),
        }),
        _ => Some(values.iter().map(as_text).collect::<Vec<_>>().join(", ")),
    };
    let lifetime = if is_local { Lifetime::Transaction } else { Lifetime::Session };
    change("SET", move |settings| settings.set(&name, value.as_deref(), lifetime))
}

fn fetched_rows(direction: &FetchDirection) -> PgWireResult<usize> {
    let rows = match direction {
        FetchDirection::Next | FetchDirection::Forward { limit: None } => Some(1),
        FetchDirection::All | FetchDirection::ForwardAll => Some(usize::MAX),
        FetchDirection::Count { limit } | FetchDirection::Forward { limit: Some(limit) } => {
            limit.to_string().parse().ok()
        }
        _ => None,
    };
    rows.ok_or_else(|| client_error("0A000", "a cursor moves only forward"))
}
