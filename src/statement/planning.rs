//! Turns a parsed statement into a logical plan.

use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::parser::Statement;
use linkage_engine::runtime::Cancel;

use super::advice::with_advice;
use super::function_list;
use crate::blocking::spawn_blocking;

/// Plans the statement on a blocking thread, and stops when the future is dropped.
///
/// Planning may read a large file to infer its schema, which must not stall an async worker.
pub async fn plan_statement(state: SessionState, statement: Statement) -> Result<LogicalPlan> {
    let (cancel, runtime) = (Cancel::default(), tokio::runtime::Handle::current());
    let _guard = cancel.on_drop();
    let plan = async move {
        match state.statement_to_plan(statement.clone()).await {
            Ok(plan) => function_list::completed(plan, &statement, &state).await,
            Err(error) => Err(with_advice(error, statement)),
        }
    };
    spawn_blocking(move || cancel.during(|| runtime.block_on(plan))).await
}
