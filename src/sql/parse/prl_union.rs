//! `PRL_UNION`, which returns several sources as one table. Its columns depend on the data, so it samples the sources
//! while the query is being planned.

use std::collections::HashSet;

use arrow::datatypes::DataType;
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::{Expr as LogicalExpr, LogicalPlan, LogicalPlanBuilder, cast, lit};
use datafusion::sql::sqlparser::ast::Expr;
use linkage_engine::column::Kind;
use linkage_engine::link::model::sql::{identifier, literal, plain_name};
use linkage_engine::link::{UnionColumn, pair_sources};
use linkage_engine::runtime::Code;
use linkage_io::error::{Error, Result, invalid, list};
use linkage_syntax::{parse_model_expression, without_parentheses};

use super::arguments::{items, quoted_text, require_column_pair};
use super::call::{TableFunction, TableFunctionCall};
use super::delivery::common_type;
use super::input_table::InputTable;
use super::sample::sample;

const MAX_SOURCES: usize = 64;
const OWN_COLUMNS: [&str; 2] = ["record_id", "source"];

pub const PRL_UNION: TableFunction =
    TableFunction { name: "PRL_UNION", inputs: 1..=MAX_SOURCES, arguments: &[&["id"]], plan };

struct Input {
    name: String,
    /// As the call gives it.
    sql: String,
    table: InputTable,
    key: Column,
}

fn plan(call: &mut TableFunctionCall<'_>) -> Result<LogicalPlan> {
    let inputs = read_inputs(call)?;
    let sources = inputs.iter().map(|input| sample(call, &input.table, &input.key)).collect::<Result<Vec<_>>>()?;
    let own = |name: &str, value: fn(&Input) -> String| UnionColumn {
        name: name.to_owned(),
        values: inputs.iter().map(|input| Some(value(input))).collect(),
    };
    let record_id = |input: &Input| {
        format!("{} || CAST({} AS TEXT)", literal(&format!("{}:", input.name)), identifier(&input.key.name))
    };
    let first = [own(OWN_COLUMNS[0], record_id), own(OWN_COLUMNS[1], |input| literal(&input.name))];
    let (mut taken, mut selects) = (HashSet::new(), vec![(Vec::new(), Vec::new()); inputs.len()]);
    for UnionColumn { name, values } in first.into_iter().chain(pair_sources(&sources)?) {
        let name = unique_name(&name, &mut taken);
        for ((texts, exprs), (sql, expr)) in selects.iter_mut().zip(with_one_type(call, &name, values, &inputs)?) {
            texts.push(if sql == identifier(&name) { sql } else { format!("{sql} AS {}", identifier(&name)) });
            exprs.push(expr.alias(&name));
        }
    }
    let written = selects
        .iter()
        .zip(&inputs)
        .map(|((texts, _), input)| format!("SELECT {} FROM {}", texts.join(", "), input.sql));
    let notice = format!("Chosen: {}", Vec::from_iter(written).join("\nUNION ALL "));
    call.tell(Code::Chosen, &notice);

    let mut parts = selects
        .into_iter()
        .zip(inputs)
        .map(|((_, exprs), input)| LogicalPlanBuilder::from(input.table.plan).project(exprs));
    let Some(first) = parts.next() else { invalid!("there is no source") };
    Ok(parts.try_fold(first?, |all, part| all.union(part?.build()?))?.build()?)
}

fn read_inputs(call: &mut TableFunctionCall<'_>) -> Result<Vec<Input>> {
    let (arguments, keys, mut names) = (call.arguments.positional.clone(), call.arguments.get("id"), HashSet::new());
    let keys = keys.as_ref().map_or(&[][..], items);
    if keys.len() > 1 && keys.len() != arguments.len() {
        invalid!("id takes one name for all sources, or a list with one for each of the {}", arguments.len());
    }
    let input = |(place, argument): (usize, &Expr)| {
        let table = InputTable { plan: call.input(place)?, role: "a source" };
        let name = unique_name(&source_name(argument).unwrap_or_else(|| format!("source_{}", place + 1)), &mut names);
        let key = match keys.get(place).or(keys.first()) {
            Some(key) => table.column(&require_column_pair("id", key)?[0].value)?,
            None => match table.default_key()? {
                Some(key) => key,
                None => invalid!(
                    "{name} needs a unique key; name those of all sources with id => [...]. Its columns are: {}",
                    list(table.names())
                ),
            },
        };
        table.kind(&key.clone().into())?;
        Ok(Input { name, sql: argument.to_string(), table, key })
    };
    arguments.iter().enumerate().map(input).collect()
}

/// A table's name, or a file's without its folder and its endings.
fn source_name(argument: &Expr) -> Option<String> {
    match without_parentheses(argument) {
        Expr::Identifier(name) => Some(name.value.clone()),
        Expr::CompoundIdentifier(parts) => parts.last().map(|name| name.value.clone()),
        path => {
            let file = quoted_text(path)?.split(['/', '\\']).rfind(|part| !part.is_empty() && !part.contains('*'))?;
            let file =
                [".gz", ".zst", ".bz2", ".xz"].iter().find_map(|ending| file.strip_suffix(ending)).unwrap_or(file);
            Some(file.rsplit_once('.').map_or(file, |(name, _)| name).to_owned())
        }
    }
}

fn unique_name(name: &str, taken: &mut HashSet<String>) -> String {
    let mut names = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
    names.find(|name| taken.insert(plain_name(name))).unwrap_or_default()
}

/// Returns each source's value as SQL, and planned. Values of different types become text, which keeps them all.
fn with_one_type(
    call: &mut TableFunctionCall<'_>,
    name: &str,
    values: Vec<Option<String>>,
    inputs: &[Input],
) -> Result<Vec<(String, LogicalExpr)>> {
    let mut planned = Vec::new();
    for (value, Input { table, .. }) in values.into_iter().zip(inputs) {
        let expr = match &value {
            Some(sql) => table.expression(&parse_model_expression(sql).map_err(Error::Invalid)?, call.context)?,
            None => lit(ScalarValue::Null),
        };
        planned.push((value.unwrap_or("NULL".to_owned()), table.data_type(&expr)?, expr));
    }
    let mut kinds = planned.iter().filter(|(_, own, _)| !own.is_null()).map(|(_, own, _)| Kind::of(own));
    let becomes_text = kinds.next().is_some_and(|first| kinds.any(|kind| kind != first));
    let common = planned.iter().try_fold(DataType::Null, |common, (_, own, _)| {
        if becomes_text { Ok(DataType::Utf8View) } else { common_type(name, [common, own.clone()]) }
    })?;
    let converted = |(sql, own, expr): (String, DataType, LogicalExpr)| {
        let is_converted = becomes_text && Kind::of(&own) != Some(Kind::Text);
        (
            if is_converted { format!("CAST({sql} AS TEXT)") } else { sql },
            if own == common { expr } else { cast(expr, common.clone()) },
        )
    };
    Ok(planned.into_iter().map(converted).collect())
}
