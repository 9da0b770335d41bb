//! Replaces DataFusion's errors for a newcomer's usual slips by ones that say what to write.

use datafusion::common::TableReference;
use datafusion::error::DataFusionError;
use datafusion::execution::SessionState;
use datafusion::sql::parser::{CopyToSource, Statement};
use datafusion::sql::sqlparser::ast::{self, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, TableFactor};
use linkage_engine::text::{Edits, edit_distance};
use linkage_io::files::quoting_advice;
use linkage_syntax::{each_expression, each_table};

use crate::sql::help::{TABLE_FUNCTIONS, calling_advice};

/// The most typing errors in the name of a function that still lead to a suggestion.
const MAX_TYPOS: usize = 2;

/// Returns the error as it is unless the statement, which failed with it, has one of the slips.
pub fn with_advice(error: DataFusionError, mut statement: Statement, state: &SessionState) -> DataFusionError {
    let advice = with_plain(&mut statement, |plain| advice(plain, state));
    advice.flatten().map_or(error, DataFusionError::Plan)
}

fn advice(statement: &mut ast::Statement, state: &SessionState) -> Option<String> {
    let (mut advice, mut calls) = (None, Vec::new());
    // A name such as `exports.csv` can be that of a table, so it counts only if there is no such table.
    let lacks_table = |name: &str| {
        let table = TableReference::from(name);
        !state.schema_for_ref(table.clone()).is_ok_and(|schema| schema.table_exist(table.table()))
    };
    let unquoted = |name: String| quoting_advice(&name.replace('"', "")).filter(|_| lacks_table(&name));
    if let ast::Statement::ExplainTable { table_name, .. } = statement {
        advice = unquoted(table_name.to_string());
    }
    each_table(statement, &mut |table| {
        let TableFactor::Table { name, args, .. } = table else { return };
        let name = name.to_string();
        calls.extend(args.iter().flat_map(|call| &call.args).map(ToString::to_string));
        let found = match args {
            None => calling_advice(&name).filter(|_| lacks_table(&name)).or_else(|| unquoted(name)),
            Some(call) if calling_advice(&name).is_some() => call.args.iter().find_map(|argument| match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(input)) => {
                    unquoted(input.to_string().replace(" / ", "/").replace(" - ", "-"))
                }
                _ => None,
            }),
            Some(_) => nearest(&name).map(|known| format!("there is no table function {name}. Did you mean {known}?")),
        };
        advice = advice.take().or(found);
    });
    each_expression(statement, &mut |expr| {
        // A table function may well be the input of another.
        if let Expr::Function(function @ ast::Function { name, args: FunctionArguments::List(call), .. }) = &*expr
            && let Some(how_to_call) = calling_advice(&name.to_string())
            && !calls.iter().any(|argument| argument.contains(&function.to_string()))
        {
            // Without named arguments, NGRAM_MATCH is also a condition.
            let has_names = call.args.iter().any(|argument| !matches!(argument, FunctionArg::Unnamed(_)));
            if has_names || !name.to_string().eq_ignore_ascii_case("ngram_match") {
                advice = Some(how_to_call);
            }
        }
    });
    advice
}

/// Calls `read` with the statement, or the query within it, as sqlparser has it.
pub fn with_plain<T>(statement: &mut Statement, read: impl FnOnce(&mut ast::Statement) -> T) -> Option<T> {
    match statement {
        Statement::Statement(plain) => Some(read(plain)),
        Statement::Explain(explain) => with_plain(&mut explain.statement, read),
        Statement::CopyTo(copy) => match &copy.source {
            CopyToSource::Query(query) => Some(read(&mut ast::Statement::Query(query.clone()))),
            CopyToSource::Relation(_) => None,
        },
        _ => None,
    }
}

fn nearest(name: &str) -> Option<&'static str> {
    let distance =
        |known: &'static str| Some((edit_distance(&name.to_uppercase(), known, MAX_TYPOS, Edits::Damerau)?, known));
    TABLE_FUNCTIONS.iter().filter_map(|known| distance(known.name())).min().map(|(_, known)| known)
}
