//! Plans the statements of one connection, and keeps its settings.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::context::SQLOptions;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, lit};
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::{ResetStatement, Statement};
use datafusion::sql::sqlparser::ast::{self, CloseCursor, Expr, FetchDirection, Set};
use datafusion_linkage::Listener;
use datafusion_linkage::internal::{plan_statement, stream_query};
use datafusion_postgres::pgwire::error::PgWireResult;
use parking_lot::Mutex;

use super::catalog_shims;
use super::errors::{client_error, planning_error, read_only};
use super::login::SERVER_VERSION;
use super::shared_state::SharedState;

/// PostgreSQL's settings that clients ask for.
const DEFAULTS: [(&str, &str); 15] = [
    ("client_encoding", "UTF8"),
    ("datestyle", "ISO, YMD"),
    ("default_transaction_read_only", "on"),
    ("integer_datetimes", "on"),
    ("max_identifier_length", "63"),
    ("max_index_keys", "32"),
    ("search_path", "public"),
    ("server_encoding", "UTF8"),
    ("server_version", SERVER_VERSION),
    ("server_version_num", "160006"),
    ("standard_conforming_strings", "on"),
    ("statement_timeout", "0"),
    ("timezone", "UTC"),
    ("transaction_isolation", "read committed"),
    ("transaction_read_only", "on"),
];

/// What a statement asks the server to do.
pub enum Action {
    Query(Box<LogicalPlan>),
    Set(String, String),
    /// Resets the named setting, or all settings.
    Reset(Option<String>),
    Begin,
    /// Ends a transaction, and answers with this command tag.
    EndTransaction(&'static str),
    Declare {
        cursor: String,
        plan: Box<LogicalPlan>,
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

/// Messages for the client, each with its severity.
#[derive(Default)]
pub struct Notices(pub Mutex<Vec<(&'static str, String)>>);

impl Listener for Notices {
    fn warning(&self, message: &str) {
        self.0.lock().push(("WARNING", message.to_owned()));
    }

    fn notice(&self, message: &str) {
        self.0.lock().push(("NOTICE", message.to_owned()));
    }
}

pub struct ClientSession {
    pub context: SessionContext,
    pub notices: Arc<Notices>,
    pub timeout: Option<Duration>,
    /// The values that SHOW answers with. Most of PostgreSQL's settings are only stored here, and have no effect.
    variables: HashMap<String, String>,
    initial: HashMap<String, String>,
}

impl ClientSession {
    pub fn new(shared: &SharedState) -> Result<Self> {
        let (context, notices) = (shared.new_context()?, Arc::new(Notices::default()));
        datafusion_linkage::set_listener(&context, notices.clone());
        let own =
            context.copied_config().options().entries().into_iter().filter(|entry| entry.key.starts_with("linkage."));
        let initial = own
            .filter_map(|entry| Some((entry.key, entry.value?)))
            .chain(DEFAULTS.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let initial: HashMap<_, _> = initial.collect();
        Ok(Self { context, notices, timeout: None, variables: initial.clone(), initial })
    }

    /// Decides what to do for a statement. Every kind of statement that is not listed here is refused.
    pub async fn plan(&self, statement: Statement) -> PgWireResult<Action> {
        let plain = match &statement {
            Statement::Statement(plain) => &**plain,
            Statement::Explain(explain) if matches!(&*explain.statement, Statement::Statement(plain) if matches!(**plain, ast::Statement::Query(_))) =>
            {
                return Ok(Action::Query(self.query(statement).await?));
            }
            Statement::Reset(ResetStatement::Variable(name)) => {
                let name = name.to_string().to_lowercase();
                return Ok(Action::Reset(Some(name).filter(|name| name != "all")));
            }
            _ => return Err(read_only()),
        };
        let name =
            |name: &ast::Ident| if name.quote_style.is_some() { name.value.clone() } else { name.value.to_lowercase() };
        use ast::Statement::{
            Close, Commit, Deallocate, Declare, Discard, ExplainTable, Fetch, Query, ReleaseSavepoint, Rollback,
            Savepoint, ShowColumns, ShowTables, ShowVariable, StartTransaction,
        };
        Ok(match plain {
            Query(_) | ExplainTable { .. } | ShowTables { .. } | ShowColumns { .. } => {
                Action::Query(self.query(statement).await?)
            }
            ShowVariable { variable } => Action::Query(self.show(variable)?),
            ast::Statement::Set(set) => assignment(set),
            Discard { .. } => Action::Reset(None),
            StartTransaction { .. } => Action::Begin,
            Commit { .. } => Action::EndTransaction("COMMIT"),
            Rollback { savepoint: None, .. } => Action::EndTransaction("ROLLBACK"),
            Rollback { .. } => Action::NoOp("ROLLBACK"),
            Savepoint { .. } => Action::NoOp("SAVEPOINT"),
            ReleaseSavepoint { .. } => Action::NoOp("RELEASE"),
            Deallocate { name: prepared, .. } => Action::Deallocate(Some(name(prepared)).filter(|name| name != "all")),
            Declare { stmts } => match &stmts[..] {
                [ast::Declare { names, for_query: Some(query), hold, .. }] if names.len() == 1 => Action::Declare {
                    plan: self.query(Statement::Statement(Box::new(Query(query.clone())))).await?,
                    cursor: name(&names[0]),
                    outlives_transaction: *hold == Some(true),
                },
                _ => return Err(read_only()),
            },
            Fetch { name: cursor, direction, .. } => {
                Action::Fetch { cursor: name(cursor), rows: fetched_rows(direction)? }
            }
            Close { cursor: CloseCursor::Specific { name: cursor } } => Action::Close(Some(name(cursor))),
            Close { .. } => Action::Close(None),
            _ => return Err(read_only()),
        })
    }

    async fn query(&self, mut statement: Statement) -> PgWireResult<Box<LogicalPlan>> {
        if let Statement::Statement(plain) = &mut statement {
            catalog_shims::apply(plain, &self.variables);
        }
        let plan = plan_statement(self.context.state(), statement).await.map_err(planning_error)?;
        // The plan is checked too, because a query can still write: SELECT INTO creates a table.
        let only_reading = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
        only_reading.verify_plan(&plan).map_err(|_| read_only())?;
        Ok(Box::new(plan))
    }

    /// Starts a query. Its errors get no file paths added, because `errors` decides what a client may see of them.
    pub async fn start(&self, plan: &LogicalPlan) -> PgWireResult<SendableRecordBatchStream> {
        stream_query(self.context.state(), plan.clone()).await.map_err(planning_error)
    }

    fn show(&self, words: &[ast::Ident]) -> PgWireResult<Box<LogicalPlan>> {
        let name = match words.iter().map(|word| word.value.to_lowercase()).collect::<Vec<_>>().join(".").as_str() {
            "time.zone" => "timezone".to_owned(),
            "transaction.isolation.level" => "transaction_isolation".to_owned(),
            other => other.to_owned(),
        };
        let value =
            self.variables.get(&name).ok_or_else(|| client_error("42704", format!("there is no setting {name}")))?;
        let plan =
            LogicalPlanBuilder::empty(true).project([lit(value).alias(name)]).and_then(LogicalPlanBuilder::build);
        plan.map(Box::new).map_err(planning_error)
    }

    pub fn set(&mut self, name: String, value: String) -> PgWireResult<()> {
        match name.split_once('.') {
            Some(("linkage", _)) => self
                .context
                .state_ref()
                .write()
                .config_mut()
                .options_mut()
                .set(&name, &value)
                .map_err(planning_error)?,
            // DataFusion's settings reach the memory, threads and folders that all clients share.
            Some(_) => {
                return Err(client_error(
                    "42501",
                    format!("{name} can be set only in the script that the server starts with"),
                ));
            }
            None if name == "statement_timeout" => self.timeout = parse_timeout(&value)?,
            None if name == "client_encoding"
                && !["utf8", "utf-8", "unicode"].contains(&value.to_lowercase().as_str()) =>
            {
                return Err(client_error("0A000", "the only client_encoding is UTF8"));
            }
            None => {}
        }
        self.variables.insert(name, value);
        Ok(())
    }

    pub fn reset(&mut self, name: Option<&str>) -> PgWireResult<()> {
        let is_reset = |known: &String| name.is_none_or(|name| name == known);
        self.variables.retain(|known, _| !is_reset(known));
        self.initial
            .clone()
            .into_iter()
            .filter(|(known, _)| is_reset(known))
            .try_for_each(|(name, value)| self.set(name, value))
    }
}

fn assignment(set: &Set) -> Action {
    let as_text = |value: &Expr| match value {
        Expr::Value(literal) => literal.value.clone().into_string().unwrap_or_else(|| literal.to_string()),
        other => other.to_string(),
    };
    match set {
        Set::SingleAssignment { variable, values, .. } => {
            let (name, value) = (
                variable.to_string().replace('"', "").to_lowercase(),
                values.iter().map(as_text).collect::<Vec<_>>().join(", "),
            );
            if value.eq_ignore_ascii_case("default") { Action::Reset(Some(name)) } else { Action::Set(name, value) }
        }
        Set::SetTimeZone { value, .. } => Action::Set("timezone".to_owned(), as_text(value)),
        _ => Action::NoOp("SET"),
    }
}

/// Parses a value of `statement_timeout`. Zero means no timeout, and gives `None`.
fn parse_timeout(text: &str) -> PgWireResult<Option<Duration>> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = [("", 1), ("ms", 1), ("s", 1000), ("min", 60_000), ("h", 3_600_000)]
        .into_iter()
        .find(|&(known, _)| known == unit);
    match number.trim().parse::<u32>().ok().zip(unit) {
        Some((number, (_, milliseconds))) => {
            Ok((number > 0).then(|| Duration::from_millis(u64::from(number) * milliseconds)))
        }
        None => Err(client_error("22023", "statement_timeout takes a time such as 500ms, 30s or 5min")),
    }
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
