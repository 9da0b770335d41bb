//! `PRL_ENCODE`, which replaces a table's values by Bloom filters.

use datafusion::logical_expr::{Expr as LogicalExpr, LogicalPlan, LogicalPlanBuilder, lit};
use datafusion::sql::sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr};
use linkage_encode::{FIELD_KINDS, Field, Level, Recipe, Secret};
use linkage_engine::column::Kind;
use linkage_engine::link::model::sql::plain_name;
use linkage_engine::link::{FieldKind, Source, has_month_first};
use linkage_engine::runtime::Code;
use linkage_io::error::{Error, Result, invalid, list};
use linkage_syntax::parse_model_expression;

use super::arguments::{function_call, items, value_name};
use super::call::{TableFunction, TableFunctionCall};
use super::encodings::ENCODING;
use super::input_pair::InputPair;
use super::sample::sample;
use crate::sql::WithoutSecrets;

pub const PRL_ENCODE: TableFunction = TableFunction {
    name: "PRL_ENCODE",
    inputs: 1..=1,
    arguments: &[&["secret", "level", "columns", "ignore", "id"]],
    plan,
};

fn plan(call: &mut TableFunctionCall<'_>) -> Result<LogicalPlan> {
    let session = call.resolver.state(call.context.context_provider().options());
    if let Some(refusal) = WithoutSecrets::refusal(session.config(), "it") {
        invalid!("{refusal}");
    }
    let Some(secret_name) = call.arguments.get("secret").and_then(|name| call.text_of(&name)) else {
        invalid!("give the name of a secret, as in secret => 'study'. That one is read from LINKAGE_SECRET_STUDY")
    };
    let secret = Secret::strong(&secret_name)?;
    let level = call.choice("level", &[("record", Level::Record), ("field", Level::Field)])?.unwrap_or(Level::Record);
    let InputPair { tables: [table, _], keys: [Some(key), _] } = InputPair::read(call)? else {
        invalid!("the table needs a unique key; name it with id => ...")
    };
    let source = sample(call, &table, &key)?;
    let wanted = wanted_columns(call, &source)?;
    let left_out = (0..source.columns.len()).filter(|place| wanted.iter().all(|(own, _)| own != place));
    let left_out = list(left_out.map(|place| &source.columns[place].name));
    let recipe =
        Recipe::new(level, wanted.iter().map(|&(place, kind)| field(&source, place, kind)).collect::<Result<_>>()?)?;
    let notice = format!("Chosen: {recipe}\nIn the clear: {} (the key)\nLeft out: {left_out}", key.name);
    call.tell(Code::Chosen, &notice);

    let mut columns = vec![LogicalExpr::from(key)];
    for (name, sql) in recipe.filters(&secret_name) {
        columns
            .push(table.expression(&parse_model_expression(&sql).map_err(Error::Invalid)?, call.context)?.alias(name));
    }
    columns.push(lit(recipe.encoding(&secret)).alias(ENCODING));
    Ok(LogicalPlanBuilder::from(table.plan).project(columns)?.build()?)
}

/// The places of the columns to encode, each with its kind if the call gives one.
fn wanted_columns(call: &TableFunctionCall<'_>, source: &Source) -> Result<Vec<(usize, Option<FieldKind>)>> {
    let place_of = |name: &Expr| {
        let plain = value_name(name).map(|name| plain_name(&name));
        match source.columns.iter().position(|column| Some(plain_name(&column.name)) == plain) {
            Some(place) => Ok(place),
            None => invalid!(
                "{name} is none of the columns besides the key: {}",
                list(source.columns.iter().map(|own| &own.name))
            ),
        }
    };
    let with_kind = |item: &Expr| match function_call(item) {
        None => Ok((place_of(item)?, None)),
        Some((word, arguments)) => match (FIELD_KINDS.iter().find(|(known, _)| *known == word), arguments) {
            (Some(&(_, kind)), [FunctionArg::Unnamed(FunctionArgExpr::Expr(name))]) => {
                Ok((place_of(name)?, Some(kind)))
            }
            _ => invalid!(
                "{item} is neither a column, nor one within a kind. The kinds are: {}",
                list(FIELD_KINDS.map(|own| own.0))
            ),
        },
    };
    match (call.arguments.get("columns"), call.arguments.get("ignore")) {
        (Some(_), Some(_)) => invalid!("give columns or ignore, not both"),
        (Some(columns), None) => items(&columns).iter().map(with_kind).collect(),
        (None, ignored) => {
            let ignored = ignored.iter().flat_map(items).map(place_of).collect::<Result<Vec<_>>>()?;
            let is_wanted =
                |place: &usize| !ignored.contains(place) && Kind::of(&source.columns[*place].data_type).is_some();
            Ok((0..source.columns.len()).filter(is_wanted).map(|place| (place, None)).collect())
        }
    }
}

fn field(source: &Source, place: usize, kind: Option<FieldKind>) -> Result<Field> {
    let (column, values) = (&source.columns[place], &source.rows.columns[place]);
    let kind = kind.unwrap_or_else(|| FieldKind::of(column, values));
    let sql = match kind {
        FieldKind::Date => format!("iso_date({}, {})", column.sql, has_month_first(column, values)?),
        _ => column.sql.clone(),
    };
    Ok(Field { name: column.name.clone(), kind, sql })
}
