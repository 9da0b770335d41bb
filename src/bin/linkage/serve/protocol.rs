//! Answers one client's messages, in the simple and the extended query protocol.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{Expr, Value};
use datafusion_postgres::arrow_pg::datatypes::into_pg_type;
use datafusion_postgres::pgwire::api::Type;
use datafusion_postgres::pgwire::api::portal::Format;
use datafusion_postgres::pgwire::api::results::Tag;
use datafusion_postgres::pgwire::error::{ErrorInfo, PgWireError, PgWireResult};
use datafusion_postgres::pgwire::messages::data::{NoData, ParameterDescription, RowDescription};
use datafusion_postgres::pgwire::messages::extendedquery::{
    Bind, BindComplete, CloseComplete, Parse, ParseComplete, PortalSuspended, TARGET_TYPE_BYTE_STATEMENT,
};
use datafusion_postgres::pgwire::messages::response::{EmptyQueryResponse, ReadyForQuery, TransactionStatus};
use datafusion_postgres::pgwire::messages::{
    PgWireBackendMessage as BackendMessage, PgWireFrontendMessage as FrontendMessage,
};
use futures::SinkExt;

use super::errors::{client_error, planning_error};
use super::rows::{self, RowStream};
use super::session::{Action, ClientSession};
use super::socket::Socket;
use super::{parameters, pg_catalog};

/// Each result that has been begun holds threads, and one client must not take all that the system allows.
const MAX_OPEN_RESULTS: usize = 64;

struct PreparedStatement {
    /// This is `None` for an empty query.
    statement: Option<Statement>,
    /// The types of the parameters. One that the client left open is `None` until it has been inferred.
    types: Vec<Option<Type>>,
    /// The columns that the client was told of before it gave values.
    described: Option<SchemaRef>,
}

struct Portal {
    state: PortalState,
    schema: Option<SchemaRef>,
    format: Format,
}

enum PortalState {
    /// The portal has not been executed yet. An empty query has no action.
    Pending(Option<Action>),
    Sending(RowStream),
}

struct DeclaredCursor {
    rows: RowStream,
    outlives_transaction: bool,
}

pub struct Protocol<S> {
    pub socket: S,
    pub session: ClientSession,
    statements: HashMap<String, PreparedStatement>,
    /// A portal or cursor is taken out of its map while it runs, so that an error or a cancel request drops it.
    portals: HashMap<String, Portal>,
    cursors: HashMap<String, DeclaredCursor>,
    /// There is no failed state as in PostgreSQL: nothing is written, so an error leaves a transaction usable.
    is_in_transaction: bool,
}

fn missing(kind: &str, name: &str) -> PgWireError {
    client_error(if kind == "statement" { "26000" } else { "34000" }, format!("there is no {kind} \"{name}\""))
}

impl<S: Socket> Protocol<S> {
    pub fn new(socket: S, session: ClientSession) -> Self {
        let (statements, portals, cursors) = Default::default();
        Self { socket, session, statements, portals, cursors, is_in_transaction: false }
    }

    pub async fn answer(&mut self, message: FrontendMessage) -> PgWireResult<()> {
        let answer = match message {
            FrontendMessage::Query(query) => return self.simple_query(&query.query).await,
            FrontendMessage::Parse(parse) => {
                self.parse(parse).map(|()| BackendMessage::ParseComplete(ParseComplete::new()))?
            }
            FrontendMessage::Bind(bind) => {
                self.bind(&bind).await.map(|()| BackendMessage::BindComplete(BindComplete::new()))?
            }
            FrontendMessage::Describe(target) if target.target_type == TARGET_TYPE_BYTE_STATEMENT => {
                let name = target.name.unwrap_or_default();
                let (types, schema) = self.infer(&name).await?;
                self.statements.entry(name).and_modify(|prepared| prepared.described = schema.clone());
                self.socket
                    .feed(BackendMessage::ParameterDescription(ParameterDescription::new(
                        types.iter().map(Type::oid).collect(),
                    )))
                    .await?;
                description(schema.as_ref(), &Format::UnifiedText)?
            }
            FrontendMessage::Describe(target) => {
                let name = target.name.unwrap_or_default();
                match (self.portals.get(&name), self.cursors.get(&name)) {
                    (Some(portal), _) => description(portal.schema.as_ref(), &portal.format)?,
                    (None, Some(cursor)) => description(Some(&cursor.rows.schema), &Format::UnifiedText)?,
                    (None, None) => return Err(missing("portal", &name)),
                }
            }
            FrontendMessage::Execute(execute) => {
                let name = execute.name.unwrap_or_default();
                let portal = self.portals.remove(&name).ok_or_else(|| missing("portal", &name))?;
                let max_rows = usize::try_from(execute.max_rows).ok().filter(|&rows| rows > 0).unwrap_or(usize::MAX);
                let Some(unfinished) = self.execute(portal, max_rows).await? else { return Ok(()) };
                self.portals.insert(name, unfinished);
                BackendMessage::PortalSuspended(PortalSuspended::new())
            }
            FrontendMessage::Close(target) => {
                let name = target.name.unwrap_or_default();
                if target.target_type == TARGET_TYPE_BYTE_STATEMENT {
                    self.statements.remove(&name);
                } else {
                    self.portals.remove(&name);
                }
                BackendMessage::CloseComplete(CloseComplete::new())
            }
            FrontendMessage::Flush(_) => return Ok(self.socket.flush().await?),
            _ => return Ok(()),
        };
        Ok(self.socket.feed(answer).await?)
    }

    pub async fn fail(&mut self, error: PgWireError) -> std::io::Result<()> {
        self.send_notices().await?;
        self.socket.send(BackendMessage::ErrorResponse(ErrorInfo::from(error).into())).await
    }

    pub async fn ready(&mut self) -> std::io::Result<()> {
        if !self.is_in_transaction {
            self.portals.clear();
            self.cursors.retain(|_, cursor| cursor.outlives_transaction);
        }
        let status = if self.is_in_transaction { TransactionStatus::Transaction } else { TransactionStatus::Idle };
        self.socket.send(BackendMessage::ReadyForQuery(ReadyForQuery::new(status))).await
    }

    async fn send_notices(&mut self) -> std::io::Result<()> {
        let mut notices = std::mem::take(&mut *self.session.notices.0.lock());
        notices.dedup();
        for (severity, message) in notices {
            self.socket
                .feed(BackendMessage::NoticeResponse(
                    ErrorInfo::new(severity.to_owned(), "01000".to_owned(), message).into(),
                ))
                .await?;
        }
        Ok(())
    }

    async fn simple_query(&mut self, sql: &str) -> PgWireResult<()> {
        let statements = pg_catalog::parse(sql, &self.session.context).map_err(planning_error)?;
        if statements.is_empty() {
            self.socket.feed(BackendMessage::EmptyQueryResponse(EmptyQueryResponse::new())).await?;
        }
        for statement in statements {
            let portal = self.open(Some(statement), Format::UnifiedText).await?;
            if portal.schema.is_some() {
                self.socket.feed(description(portal.schema.as_ref(), &portal.format)?).await?;
            }
            self.execute(portal, usize::MAX).await?;
        }
        Ok(())
    }

    fn parse(&mut self, parse: Parse) -> PgWireResult<()> {
        let mut statements = pg_catalog::parse(&parse.query, &self.session.context).map_err(planning_error)?;
        if statements.len() > 1 {
            return Err(client_error("42601", "a prepared statement cannot hold several statements"));
        }
        let statement = statements.pop();
        let mut types: Vec<_> =
            parse.type_oids.iter().map(|&oid| Type::from_oid(oid).filter(|known| *known != Type::UNKNOWN)).collect();
        types.resize(types.len().max(statement.as_ref().map_or(0, parameters::count)), None);
        self.statements.insert(parse.name.unwrap_or_default(), PreparedStatement { statement, types, described: None });
        Ok(())
    }

    /// Infers the types of a prepared statement's parameters and its columns, before the parameters have values.
    async fn infer(&mut self, name: &str) -> PgWireResult<(Vec<Type>, Option<SchemaRef>)> {
        let prepared = self.statements.get(name).ok_or_else(|| missing("statement", name))?;
        let Some(statement) = &prepared.statement else { return Ok((Vec::new(), None)) };
        let (statement, mut inferred) = parameters::without_named_arguments(statement);
        let statement =
            parameters::bound(&statement, |index| parameters::null_of(prepared.types.get(index)?.as_ref()?));
        let action = match self.session.plan(statement.clone()).await {
            Ok(Action::Query(plan)) if plan.schema().fields().iter().all(|field| !field.data_type().is_null()) => {
                Action::Query(plan)
            }
            _ => self.session.plan(parameters::bound(&statement, |_| Some(Expr::value(Value::Null)))).await?,
        };
        if let Action::Query(plan) = &action {
            let types = plan.get_parameter_types().unwrap_or_default();
            let pg_type = |index: usize| into_pg_type(types.get(&format!("${}", index + 1))?.as_ref()?).ok();
            inferred.extend((0..prepared.types.len()).filter_map(|index| Some((index, pg_type(index)?))));
        }
        let types = prepared
            .types
            .iter()
            .enumerate()
            .map(|(index, given)| given.clone().or(inferred.remove(&index)).unwrap_or(Type::TEXT));
        let types: Vec<Type> = types.collect();
        self.statements
            .entry(name.to_owned())
            .and_modify(|prepared| prepared.types = types.iter().cloned().map(Some).collect());
        self.session.notices.0.lock().clear();
        Ok((types, self.schema_of(&action)))
    }

    async fn bind(&mut self, bind: &Bind) -> PgWireResult<()> {
        let name = bind.statement_name.clone().unwrap_or_default();
        if self.statements.get(&name).is_some_and(|prepared| prepared.types.contains(&None)) {
            // An error is ignored here: with its values the statement may still be planned, or it fails again below.
            let _ = self.infer(&name).await;
        }
        let prepared = self.statements.get(&name).ok_or_else(|| missing("statement", &name))?;
        let types: Vec<Type> = prepared.types.iter().map(|known| known.clone().unwrap_or(Type::TEXT)).collect();
        let values = parameters::literals(bind, &types)?;
        let format = match &bind.result_column_format_codes[..] {
            [] => Format::UnifiedText,
            [all] => Format::from(*all),
            each => Format::Individual(each.to_vec()),
        };
        let (statement, described) = (
            prepared
                .statement
                .as_ref()
                .map(|statement| parameters::bound(statement, |index| values.get(index).cloned())),
            prepared.described.clone(),
        );
        let mut portal = self.open(statement, format).await?;
        if let Some((described, schema)) = described.zip(portal.schema.as_mut()) {
            *schema = rows::as_described(schema, &described)?;
        }
        self.portals.insert(bind.portal_name.clone().unwrap_or_default(), portal);
        Ok(())
    }

    async fn open(&mut self, statement: Option<Statement>, format: Format) -> PgWireResult<Portal> {
        let action = match statement {
            Some(statement) => Some(self.session.plan(statement).await?),
            None => None,
        };
        Ok(Portal {
            schema: action.as_ref().and_then(|action| self.schema_of(action)),
            state: PortalState::Pending(action),
            format,
        })
    }

    fn schema_of(&self, action: &Action) -> Option<SchemaRef> {
        match action {
            Action::Query(plan) => Some(Arc::clone(plan.schema().inner())),
            Action::Fetch { cursor, .. } => self.cursors.get(cursor).map(|open| Arc::clone(&open.rows.schema)),
            _ => None,
        }
    }

    /// Sends up to `max_rows` rows, and returns the portal if it may have more.
    async fn execute(&mut self, portal: Portal, max_rows: usize) -> PgWireResult<Option<Portal>> {
        let Portal { state, schema, format } = portal;
        let mut rows = match (state, &schema) {
            (PortalState::Sending(rows), _) => rows,
            (PortalState::Pending(Some(Action::Query(plan))), Some(schema)) => {
                RowStream::new(Arc::clone(schema), self.start(&plan).await?)
            }
            (PortalState::Pending(Some(action)), _) => {
                let tag = self.command(action, &format).await?;
                return self.complete(tag).await;
            }
            (PortalState::Pending(None), _) => {
                return Ok(self
                    .socket
                    .feed(BackendMessage::EmptyQueryResponse(EmptyQueryResponse::new()))
                    .await
                    .map(|()| None)?);
            }
        };
        match self.send_rows(&mut rows, &format, max_rows).await? {
            sent if sent == max_rows => Ok(Some(Portal { state: PortalState::Sending(rows), schema, format })),
            sent => self.complete(Tag::new("SELECT").with_rows(sent)).await,
        }
    }

    async fn start(&mut self, plan: &LogicalPlan) -> PgWireResult<SendableRecordBatchStream> {
        let sending = self.portals.values().filter(|portal| matches!(portal.state, PortalState::Sending(_)));
        if sending.count() + self.cursors.len() >= MAX_OPEN_RESULTS {
            return Err(client_error(
                "54000",
                format!("a connection can have {MAX_OPEN_RESULTS} open cursors. Close one first"),
            ));
        }
        self.session.start(plan).await
    }

    async fn complete(&mut self, tag: Tag) -> PgWireResult<Option<Portal>> {
        self.send_notices().await?;
        self.socket.feed(BackendMessage::CommandComplete(tag.into())).await?;
        Ok(None)
    }

    async fn send_rows(&mut self, rows: &mut RowStream, format: &Format, max_rows: usize) -> PgWireResult<usize> {
        let (fields, mut sent) = (rows::describe(&rows.schema, format)?, 0);
        while sent < max_rows {
            let Some(encoded) = rows.next(max_rows - sent, &fields).await? else { break };
            self.send_notices().await?;
            sent += encoded.len();
            for row in encoded {
                self.socket.feed(BackendMessage::DataRow(row)).await?;
            }
        }
        Ok(sent)
    }

    async fn command(&mut self, action: Action, format: &Format) -> PgWireResult<Tag> {
        Ok(Tag::new(match action {
            Action::Set(name, value) => self.session.set(name, value).map(|()| "SET")?,
            Action::Reset(name) => self.session.reset(name.as_deref()).map(|()| "RESET")?,
            Action::Begin => {
                self.is_in_transaction = true;
                "BEGIN"
            }
            Action::EndTransaction(tag) => {
                self.is_in_transaction = false;
                tag
            }
            Action::Declare { cursor, plan, outlives_transaction } => {
                let rows = RowStream::new(Arc::clone(plan.schema().inner()), self.start(&plan).await?);
                self.cursors.insert(cursor, DeclaredCursor { rows, outlives_transaction });
                "DECLARE CURSOR"
            }
            Action::Fetch { cursor, rows } => {
                let mut open = self.cursors.remove(&cursor).ok_or_else(|| missing("cursor", &cursor))?;
                let sent = self.send_rows(&mut open.rows, format, rows).await?;
                self.cursors.insert(cursor, open);
                return Ok(Tag::new("FETCH").with_rows(sent));
            }
            Action::Close(name) => {
                self.cursors.retain(|known, _| name.as_ref().is_some_and(|name| name != known));
                "CLOSE CURSOR"
            }
            Action::Deallocate(name) => {
                self.statements.retain(|known, _| name.as_ref().is_some_and(|name| name != known));
                "DEALLOCATE"
            }
            Action::NoOp(tag) => tag,
            Action::Query(_) => "SELECT",
        }))
    }
}

fn description(schema: Option<&SchemaRef>, format: &Format) -> PgWireResult<BackendMessage> {
    Ok(match schema {
        Some(schema) => BackendMessage::RowDescription(RowDescription::new(
            rows::describe(schema, format)?.iter().map(Into::into).collect(),
        )),
        None => BackendMessage::NoData(NoData::new()),
    })
}
