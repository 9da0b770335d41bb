//! Plans the queries of one connection.

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::execution::context::SQLOptions;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use linkage_postgres::{Backend, Catalog, ResultColumn, Scope, Settings, translate};
use parking_lot::{Mutex, MutexGuard};
use pgwire::error::PgWireResult;

use super::errors::{planning_error, read_only};
use super::rows::{Columns, RowStream};
use super::shared_state::SharedState;
use crate::statement::{plan_statement, stream_query};
use crate::{Level, Listener, Message};

/// Warnings and notices for the client.
#[derive(Default)]
pub struct Notices(pub Mutex<Vec<Message>>);

impl Listener for Notices {
    fn message(&self, message: &Message) {
        self.0.lock().extend((message.code.level() != Level::Info).then(|| message.clone()));
    }
}

/// A query that is planned, and has not started.
pub struct Query {
    pub plan: LogicalPlan,
    pub columns: Columns,
    /// The state that it was planned in, with the connection's settings of that moment.
    pub state: SessionState,
}

impl Query {
    /// Its errors get no file paths added, because `errors` decides what a client may see of them.
    pub async fn start(self) -> PgWireResult<RowStream> {
        Ok(RowStream::new(self.columns, stream_query(self.state, self.plan).await.map_err(planning_error)?))
    }
}

pub struct ClientSession {
    pub notices: Arc<Notices>,
    context: SessionContext,
    catalog: Arc<Catalog>,
    backend: Arc<Backend>,
}

impl ClientSession {
    pub fn new(shared: &SharedState, backend: &Arc<Backend>) -> Result<Self> {
        let (context, notices) = (shared.new_context()?, Arc::new(Notices::default()));
        crate::set_listener(&context, notices.clone());
        Ok(Self { notices, context, catalog: Arc::clone(&shared.catalog), backend: Arc::clone(backend) })
    }

    pub fn settings(&self) -> MutexGuard<'_, Settings> {
        self.backend.settings.lock()
    }

    pub async fn plan(&self, mut statement: Statement) -> PgWireResult<Box<Query>> {
        let scope = Scope::new(self.context.state(), &self.catalog, &self.backend).map_err(planning_error)?;
        let state = translate(&mut statement, &scope).map_err(planning_error)?;
        let plan = plan_statement(state.clone(), statement).await.map_err(planning_error)?;
        // The plan is checked too, because a query can still write: SELECT INTO creates a table.
        let only_reading = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
        only_reading.verify_plan(&plan).map_err(|_| read_only())?;
        Ok(Box::new(Query { columns: ResultColumn::all_of(&plan, &scope).into(), plan, state }))
    }
}

impl Drop for ClientSession {
    fn drop(&mut self) {
        self.backend.close();
    }
}
