//! Completes the result of `SHOW FUNCTIONS`.

use datafusion::common::Column;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, col, lit, when};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{self, ShowStatementFilter};

use crate::sql::help::{FunctionHelp, TABLE_FUNCTIONS};

/// DataFusion lists a function once for each list of argument types, and so leaves out those that take any type.
const UNLISTED: &str = "SELECT DISTINCT routine_name AS function_name, function_type, description, syntax_example
    FROM information_schema.routines
    WHERE function_type <> 'TABLE'
        AND routine_name NOT IN (SELECT specific_name FROM information_schema.parameters WHERE parameter_mode = 'OUT')";

/// Returns the plan of any other statement unchanged.
pub async fn completed(plan: LogicalPlan, statement: &Statement, state: &SessionState) -> Result<LogicalPlan> {
    let Statement::Statement(plain) = statement else { return Ok(plan) };
    let ast::Statement::ShowFunctions { filter } = &**plain else { return Ok(plan) };
    let pattern = if let Some(ShowStatementFilter::Like(pattern)) = filter { pattern } else { "%" };
    let unlisted = LogicalPlanBuilder::from(state.create_logical_plan(UNLISTED).await?)
        .filter(col("function_name").like(lit(pattern)))?
        .build()?;
    let functions = LogicalPlanBuilder::from(plan).union_by_name(unlisted)?;
    let columns = functions.schema().columns().into_iter().map(with_table_function_help).collect::<Result<Vec<_>>>()?;
    functions.project(columns)?.sort_by([col("function_name"), col("function_type")])?.build()
}

/// DataFusion has no place for the description of a table function, so it is added afterwards.
fn with_table_function_help(column: Column) -> Result<Expr> {
    let text_of: fn(&FunctionHelp) -> &str = match column.name() {
        "description" => |help| help.summary,
        "syntax_example" => |help| help.syntax,
        _ => return Ok(column.into()),
    };
    let mut texts = when(col("function_type").not_eq(lit("TABLE")), column.clone().into());
    for help in &TABLE_FUNCTIONS {
        texts.when(col("function_name").eq(lit(help.name().to_lowercase())), lit(text_of(help)));
    }
    Ok(texts.end()?.alias(column.name))
}
