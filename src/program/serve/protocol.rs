//! Answers one client's messages, in the simple and the extended query protocol.

use std::collections::{BTreeMap, HashMap};

use datafusion::sql::parser::Statement;
use futures::SinkExt;
use pgwire::api::Type;
use pgwire::api::portal::Format;
use pgwire::api::results::Tag;
use pgwire::error::{ErrorInfo, PgWireError, PgWireResult};
use pgwire::messages::data::{NoData, ParameterDescription};
use pgwire::messages::extendedquery::{
    Bind, BindComplete, CloseComplete, Parse, ParseComplete, PortalSuspended, TARGET_TYPE_BYTE_STATEMENT,
};
use pgwire::messages::response::{EmptyQueryResponse, ReadyForQuery, TransactionStatus};
use pgwire::messages::startup::ParameterStatus;
use pgwire::messages::{PgWireBackendMessage as BackendMessage, PgWireFrontendMessage as FrontendMessage};

use super::action::{Action, parse};
use super::errors::{client_error, planning_error};
use super::rows::{self, Columns, RowStream};
use super::session::{ClientSession, Query};
use super::socket::Socket;
use super::{parameter_types, parameters};
use linkage_engine::runtime::{Level, Message};

/// Each result that has been begun holds threads, and one client must not take all that the system allows.
const MAX_OPEN_RESULTS: usize = 64;

struct PreparedStatement {
    /// This is `None` for an empty query.
    statement: Option<Statement>,
    /// The types of the parameters. One that the client left open is `None` until it has been inferred.
    types: Vec<Option<Type>>,
    /// The columns that the client was told of before it gave values.
    described: Option<Columns>,
}

struct Portal {
    state: PortalState,
    columns: Option<Columns>,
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
    /// The settings as the client was last told of them.
    reported: BTreeMap<String, String>,
}

fn missing(kind: &str, name: &str) -> PgWireError {
    client_error(if kind == "statement" { "26000" } else { "34000" }, format!("there is no {kind} \"{name}\""))
}

impl<S: Socket> Protocol<S> {
    pub fn new(socket: S, session: ClientSession) -> Self {
        let (statements, portals, cursors) = Default::default();
        let reported = session.settings().reported();
        Self { socket, session, statements, portals, cursors, is_in_transaction: false, reported }
    }

    pub async fn answer(&mut self, message: FrontendMessage) -> PgWireResult<()> {
        let answer = match message {
            FrontendMessage::Query(query) => return self.simple_query(&query.query).await,
            FrontendMessage::Parse(parse) => {
                self.prepare(parse).map(|()| BackendMessage::ParseComplete(ParseComplete::new()))?
            }
            FrontendMessage::Bind(bind) => {
                self.bind(&bind).await.map(|()| BackendMessage::BindComplete(BindComplete::new()))?
            }
            FrontendMessage::Describe(target) if target.target_type == TARGET_TYPE_BYTE_STATEMENT => {
                let name = target.name.unwrap_or_default();
                let (types, columns) = self.infer(&name).await?;
                self.statements.entry(name).and_modify(|prepared| prepared.described = columns.clone());
                self.socket
                    .feed(BackendMessage::ParameterDescription(ParameterDescription::new(
                        types.iter().map(Type::oid).collect(),
                    )))
                    .await?;
                description(columns.as_ref(), &Format::UnifiedText)?
            }
            FrontendMessage::Describe(target) => {
                let name = target.name.unwrap_or_default();
                match (self.portals.get(&name), self.cursors.get(&name)) {
                    (Some(portal), _) => description(portal.columns.as_ref(), &portal.format)?,
                    (None, Some(cursor)) => description(Some(&cursor.rows.columns), &Format::UnifiedText)?,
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
        if !self.is_in_transaction {
            self.session.settings().roll_back();
        }
        self.send_notices().await?;
        self.socket.send(BackendMessage::ErrorResponse(ErrorInfo::from(error).into())).await
    }

    pub async fn ready(&mut self) -> std::io::Result<()> {
        if !self.is_in_transaction {
            self.portals.clear();
            self.cursors.retain(|_, cursor| cursor.outlives_transaction);
            self.session.settings().commit();
        }
        let reported = self.session.settings().reported();
        for (name, value) in reported.iter().filter(|(name, value)| self.reported.get(*name) != Some(value)) {
            self.socket
                .feed(BackendMessage::ParameterStatus(ParameterStatus::new(name.clone(), value.clone())))
                .await?;
        }
        self.reported = reported;
        let status = if self.is_in_transaction { TransactionStatus::Transaction } else { TransactionStatus::Idle };
        self.socket.send(BackendMessage::ReadyForQuery(ReadyForQuery::new(status))).await
    }

    async fn send_notices(&mut self) -> std::io::Result<()> {
        let mut notices = std::mem::take(&mut *self.session.notices.0.lock());
        notices.dedup();
        for Message { code, text, .. } in notices {
            let severity = if code.level() == Level::Warning { "WARNING" } else { "NOTICE" };
            let mut notice = ErrorInfo::new(severity.to_owned(), "01000".to_owned(), text);
            notice.detail = Some(format!("code: {code}"));
            self.socket.feed(BackendMessage::NoticeResponse(notice.into())).await?;
        }
        Ok(())
    }

    async fn simple_query(&mut self, sql: &str) -> PgWireResult<()> {
        let statements = parse(sql)?;
        if statements.is_empty() {
            self.socket.feed(BackendMessage::EmptyQueryResponse(EmptyQueryResponse::new())).await?;
        }
        for statement in statements {
            let portal = self.open(Some(statement), Format::UnifiedText).await?;
            if portal.columns.is_some() {
                self.socket.feed(description(portal.columns.as_ref(), &portal.format)?).await?;
            }
            self.execute(portal, usize::MAX).await?;
        }
        Ok(())
    }

    fn prepare(&mut self, message: Parse) -> PgWireResult<()> {
        let mut statements = parse(&message.query)?;
        if statements.len() > 1 {
            return Err(client_error("42601", "a prepared statement cannot hold several statements"));
        }
        let statement = statements.pop();
        let mut types: Vec<_> =
            message.type_oids.iter().map(|&oid| Type::from_oid(oid).filter(|known| *known != Type::UNKNOWN)).collect();
        types.resize(types.len().max(statement.as_ref().map_or(0, parameters::count)), None);
        self.statements
            .insert(message.name.unwrap_or_default(), PreparedStatement { statement, types, described: None });
        Ok(())
    }

    /// Infers the types of a prepared statement's parameters and its columns, before the parameters have values.
    async fn infer(&mut self, name: &str) -> PgWireResult<(Vec<Type>, Option<Columns>)> {
        let prepared = self.statements.get_mut(name).ok_or_else(|| missing("statement", name))?;
        let Some(statement) = &prepared.statement else { return Ok((Vec::new(), None)) };
        let (types, action) = parameter_types::infer(statement, &prepared.types, &self.session).await?;
        prepared.types = types.iter().cloned().map(Some).collect();
        self.session.notices.0.lock().clear();
        Ok((types, self.columns_of(&action)))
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
        if let Some((described, columns)) = described.zip(portal.columns.as_mut()) {
            *columns = rows::as_described(columns, &described)?;
        }
        self.portals.insert(bind.portal_name.clone().unwrap_or_default(), portal);
        Ok(())
    }

    async fn open(&mut self, statement: Option<Statement>, format: Format) -> PgWireResult<Portal> {
        let action = match statement {
            Some(statement) => Some(Action::of(statement, &self.session).await?),
            None => None,
        };
        Ok(Portal {
            columns: action.as_ref().and_then(|action| self.columns_of(action)),
            state: PortalState::Pending(action),
            format,
        })
    }

    fn columns_of(&self, action: &Action) -> Option<Columns> {
        match action {
            Action::Query(query) => Some(query.columns.clone()),
            Action::Fetch { cursor, .. } => self.cursors.get(cursor).map(|open| open.rows.columns.clone()),
            _ => None,
        }
    }

    /// Sends up to `max_rows` rows, and returns the portal if it may have more.
    async fn execute(&mut self, portal: Portal, max_rows: usize) -> PgWireResult<Option<Portal>> {
        let Portal { state, columns, format } = portal;
        let mut rows = match (state, &columns) {
            (PortalState::Sending(rows), _) => rows,
            (PortalState::Pending(Some(Action::Query(query))), Some(columns)) => {
                self.start(Query { columns: columns.clone(), ..*query }).await?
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
            sent if sent == max_rows => Ok(Some(Portal { state: PortalState::Sending(rows), columns, format })),
            sent => self.complete(Tag::new("SELECT").with_rows(sent)).await,
        }
    }

    async fn start(&mut self, query: Query) -> PgWireResult<RowStream> {
        let sending = self.portals.values().filter(|portal| matches!(portal.state, PortalState::Sending(_)));
        if sending.count() + self.cursors.len() >= MAX_OPEN_RESULTS {
            return Err(client_error(
                "54000",
                format!("a connection can have {MAX_OPEN_RESULTS} open cursors. Close one first"),
            ));
        }
        query.start().await
    }

    async fn complete(&mut self, tag: Tag) -> PgWireResult<Option<Portal>> {
        self.send_notices().await?;
        self.socket.feed(BackendMessage::CommandComplete(tag.into())).await?;
        Ok(None)
    }

    async fn send_rows(&mut self, rows: &mut RowStream, format: &Format, max_rows: usize) -> PgWireResult<usize> {
        rows::check_format(&rows.columns, format)?;
        let mut sent = 0;
        while sent < max_rows {
            let Some(encoded) = rows.next(max_rows - sent, format).await? else { break };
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
            Action::Change { change, tag } => {
                change(&mut self.session.settings()).map(|()| tag).map_err(planning_error)?
            }
            Action::Begin => {
                self.is_in_transaction = true;
                "BEGIN"
            }
            Action::EndTransaction { commits } => {
                self.is_in_transaction = false;
                if commits {
                    self.session.settings().commit()
                } else {
                    self.session.settings().roll_back()
                }
                if commits { "COMMIT" } else { "ROLLBACK" }
            }
            Action::DiscardAll => {
                self.session.settings().reset_all();
                self.cursors.clear();
                self.statements.retain(|name, _| name.is_empty());
                "DISCARD ALL"
            }
            Action::Copy { query, format } => {
                let rows = self.start(*query).await?;
                return Ok(Tag::new("COPY").with_rows(format.send(rows, &mut self.socket).await?));
            }
            Action::Declare { cursor, query, outlives_transaction } => {
                let rows = self.start(*query).await?;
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

fn description(columns: Option<&Columns>, format: &Format) -> PgWireResult<BackendMessage> {
    Ok(match columns {
        Some(columns) => BackendMessage::RowDescription(rows::describe(columns, format)?),
        None => BackendMessage::NoData(NoData::new()),
    })
}
