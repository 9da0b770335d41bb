//! Turns a parsed statement into a logical plan.

use datafusion::common::plan_err;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::parser::Statement;
use linkage_engine::runtime::Cancel;
use linkage_io::blocking::spawn_blocking;
use linkage_syntax::written_out_tables;

use super::advice::{with_advice, with_plain};
use super::copy::name_format;
use super::function_list;
use crate::stack::on_large_stack;

/// A chain of about 450 CTEs reaches this, and takes 0.1 GB to plan.
const MAX_WRITTEN_OUT_TABLES: usize = 100_000;

/// Plans the statement on a blocking thread, and stops when the future is dropped.
///
/// Planning may read a large file to infer its schema, which must not stall an async worker.
pub async fn plan_statement(state: SessionState, mut statement: Statement) -> Result<LogicalPlan> {
    name_format(&mut statement);
    let (cancel, runtime) = (Cancel::default(), tokio::runtime::Handle::current());
    let _guard = cancel.on_drop();
    let plan = async move {
        check_ctes(&mut statement)?;
        match state.statement_to_plan(statement.clone()).await {
            Ok(plan) => function_list::completed(plan, &statement, &state).await,
            Err(error) => Err(with_advice(error, statement, &state)),
        }
    };
    spawn_blocking(move || on_large_stack(|| cancel.during(|| runtime.block_on(plan)))).await
}

fn check_ctes(statement: &mut Statement) -> Result<()> {
    if with_plain(statement, written_out_tables).is_some_and(|tables| tables > MAX_WRITTEN_OUT_TABLES) {
        return plan_err!(
            "with each use of a CTE written out, the statement names over {MAX_WRITTEN_OUT_TABLES} tables. Store a part \
             of it with CREATE TABLE"
        );
    }
    Ok(())
}
