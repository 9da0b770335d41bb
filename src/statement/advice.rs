//! Replaces DataFusion's errors for a newcomer's usual slips by ones that say what to write.

use datafusion::error::DataFusionError;
use datafusion::sql::parser::{CopyToSource, Statement};
use datafusion::sql::sqlparser::ast::{self, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, TableFactor};
use linkage_engine::text::{Edits, edit_distance};
use linkage_io::error::message_of;
use linkage_io::files::quoting_advice;
use linkage_syntax::{each_expression, each_table};

use crate::sql::help::{TABLE_FUNCTIONS, calling_advice};

/// The most typing errors in the name of a function that still lead to a suggestion.
const MAX_TYPOS: usize = 2;

/// Returns the error as it is unless the statement, which failed with it, has one of the slips.
pub fn with_advice(error: DataFusionError, mut statement: Statement) -> DataFusionError {
    let advice = with_plain(&mut statement, |plain| advice(&message_of(&error), plain));
    advice.flatten().map_or(error, DataFusionError::Plan)
}

fn advice(message: &str, statement: &mut ast::Statement) -> Option<String> {
    let mut advice = None;
    // A name such as `exports.csv` can be that of a table, so it counts only if a table was not found.
    let lacks_table = ["not found", "failed to resolve", "is no input", "there is no table"]
        .iter()
        .any(|words| message.contains(words));
    let unquoted = |name: String| quoting_advice(&name.replace('"', "")).filter(|_| lacks_table);
    if let ast::Statement::ExplainTable { table_name, .. } = statement {
        advice = unquoted(table_name.to_string());
    }
    each_table(statement, &mut |table| {
        let TableFactor::Table { name, args, .. } = table else { return };
        let name = name.to_string();
        let found = match args {
            None => calling_advice(&name).filter(|_| lacks_table).or_else(|| unquoted(name)),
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
        if let Expr::Function(ast::Function { name, args: FunctionArguments::List(call), .. }) = expr
            && let Some(how_to_call) = calling_advice(&name.to_string())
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
