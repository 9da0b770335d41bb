//! Turns a parsed statement into a logical plan.

use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::parser::Statement;
use linkage_engine::runtime::Cancel;

use crate::blocking::spawn_blocking;

/// Plans the statement on a blocking thread, and stops when the future is dropped.
///
/// Planning may read a large file to infer its schema, which must not stall an async worker.
pub async fn plan_statement(state: SessionState, statement: Statement) -> Result<LogicalPlan> {
    let (cancel, runtime) = (Cancel::default(), tokio::runtime::Handle::current());
    let _guard = cancel.on_drop();
    spawn_blocking(move || cancel.during(|| runtime.block_on(state.statement_to_plan(statement)))).await
}
