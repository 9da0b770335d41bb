//! What statements mean on one connection.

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
use datafusion_linkage::internal::plan_statement;
use datafusion_postgres::pgwire::error::PgWireResult;
use parking_lot::Mutex;

use super::errors::{of_planning, read_only, refusal};
use super::login::SERVER_VERSION;
use super::stand_ins;
use super::tables::Tables;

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

pub enum Action {
    Query(Box<LogicalPlan>),
    Set(String, String),
    /// Of one setting, or of all.
    Reset(Option<String>),
    Begin,
    /// With the tag of its answer.
    End(&'static str),
    Declare {
        cursor: String,
        plan: Box<LogicalPlan>,
        outlives_transaction: bool,
    },
    Fetch {
        cursor: String,
        rows: usize,
    },
    Close(Option<String>),
    Deallocate(Option<String>),
    /// It has no effect where nothing is written.
    Nothing(&'static str),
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

pub struct Session {
    pub context: SessionContext,
    pub notices: Arc<Notices>,
    pub timeout: Option<Duration>,
    /// What SHOW answers. Most of PostgreSQL's settings are only kept.
    variables: HashMap<String, String>,
    initial: HashMap<String, String>,
}

impl Session {
    pub fn new(tables: &Tables) -> Result<Self> {
        let (context, notices) = (tables.new_context()?, Arc::new(Notices::default()));
        datafusion_linkage::set_listener(&context, notices.clone());
        let own =
            context.copied_config().options().entries().into_iter().filter(|entry| entry.key.starts_with("linkage."));
        let initial = own
            .filter_map(|entry| Some((entry.key, entry.value?)))
            .chain(DEFAULTS.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let initial: HashMap<_, _> = initial.collect();
        Ok(Self { context, notices, timeout: None, variables: initial.clone(), initial })
    }

    /// Whatever is not named here is refused.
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
            Commit { .. } => Action::End("COMMIT"),
            Rollback { savepoint: None, .. } => Action::End("ROLLBACK"),
            Rollback { .. } => Action::Nothing("ROLLBACK"),
            Savepoint { .. } => Action::Nothing("SAVEPOINT"),
            ReleaseSavepoint { .. } => Action::Nothing("RELEASE"),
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
            stand_ins::apply(plain, &self.variables);
        }
        let plan = plan_statement(self.context.state(), statement).await.map_err(of_planning)?;
        // SELECT INTO, for one, creates a table.
        let only_reading = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
        only_reading.verify_plan(&plan).map_err(|_| read_only())?;
        Ok(Box::new(plan))
    }

    pub async fn start(&self, plan: &LogicalPlan) -> PgWireResult<SendableRecordBatchStream> {
        let state = self.context.state();
        let plan = state.create_physical_plan(plan).await.map_err(of_planning)?;
        datafusion::physical_plan::execute_stream(plan, state.task_ctx()).map_err(of_planning)
    }

    fn show(&self, words: &[ast::Ident]) -> PgWireResult<Box<LogicalPlan>> {
        let name = match words.iter().map(|word| word.value.to_lowercase()).collect::<Vec<_>>().join(".").as_str() {
            "time.zone" => "timezone".to_owned(),
            "transaction.isolation.level" => "transaction_isolation".to_owned(),
            other => other.to_owned(),
        };
        let value = self.variables.get(&name).ok_or_else(|| refusal("42704", format!("there is no setting {name}")))?;
        let plan =
            LogicalPlanBuilder::empty(true).project([lit(value).alias(name)]).and_then(LogicalPlanBuilder::build);
        plan.map(Box::new).map_err(of_planning)
    }

    pub fn set(&mut self, name: String, value: String) -> PgWireResult<()> {
        match name.split_once('.') {
            Some(("linkage", _)) => {
                self.context.state_ref().write().config_mut().options_mut().set(&name, &value).map_err(of_planning)?
            }
            // These reach the memory, threads and folders that all clients share.
            Some(_) => {
                return Err(refusal(
                    "42501",
                    format!("{name} can be set only in the script that the server starts with"),
                ));
            }
            None if name == "statement_timeout" => self.timeout = duration(&value)?,
            None if name == "client_encoding"
                && !["utf8", "utf-8", "unicode"].contains(&value.to_lowercase().as_str()) =>
            {
                return Err(refusal("0A000", "the only client_encoding is UTF8"));
            }
            None => {}
        }
        self.variables.insert(name, value);
        Ok(())
    }

    pub fn reset(&mut self, name: Option<&str>) -> PgWireResult<()> {
        let is_meant = |known: &String| name.is_none_or(|name| name == known);
        self.variables.retain(|known, _| !is_meant(known));
        self.initial
            .clone()
            .into_iter()
            .filter(|(known, _)| is_meant(known))
            .try_for_each(|(name, value)| self.set(name, value))
    }
}

fn assignment(set: &Set) -> Action {
    let spelled = |value: &Expr| match value {
        Expr::Value(literal) => literal.value.clone().into_string().unwrap_or_else(|| literal.to_string()),
        other => other.to_string(),
    };
    match set {
        Set::SingleAssignment { variable, values, .. } => {
            let (name, value) = (
                variable.to_string().replace('"', "").to_lowercase(),
                values.iter().map(spelled).collect::<Vec<_>>().join(", "),
            );
            if value.eq_ignore_ascii_case("default") { Action::Reset(Some(name)) } else { Action::Set(name, value) }
        }
        Set::SetTimeZone { value, .. } => Action::Set("timezone".to_owned(), spelled(value)),
        _ => Action::Nothing("SET"),
    }
}

/// Zero is none.
fn duration(text: &str) -> PgWireResult<Option<Duration>> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = [("", 1), ("ms", 1), ("s", 1000), ("min", 60_000), ("h", 3_600_000)]
        .into_iter()
        .find(|&(known, _)| known == unit);
    match number.trim().parse::<u32>().ok().zip(unit) {
        Some((number, (_, milliseconds))) => {
            Ok((number > 0).then(|| Duration::from_millis(u64::from(number) * milliseconds)))
        }
        None => Err(refusal("22023", "statement_timeout takes a time such as 500ms, 30s or 5min")),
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
    rows.ok_or_else(|| refusal("0A000", "a cursor moves only forward"))
}
