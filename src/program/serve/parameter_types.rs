//! Infers the types of a prepared statement's parameters, and its columns, before the parameters have values.

use std::collections::BTreeMap;

use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr, TableFactor, Value};
use linkage_postgres::{pg_type_of, written_type};
use linkage_syntax::{each_expression, each_part, each_table, parse_expression};
use pgwire::api::Type;
use pgwire::error::PgWireResult;

use super::action::Action;
use super::parameters::{bound, inner_statement, parameter_index};
use super::session::ClientSession;

/// `given` has the types that the client chose. A parameter whose type nothing hints at is text.
pub async fn infer(
    statement: &Statement,
    given: &[Option<Type>],
    session: &ClientSession,
) -> PgWireResult<(Vec<Type>, Action)> {
    let (mut statement, mut inferred) = without_named_arguments(statement);
    inferred.extend(types_of_casts(&mut statement));
    let statement = bound(&statement, |index| null_of(given.get(index)?.as_ref()?));
    let action = match Action::of(statement.clone(), session).await {
        Ok(Action::Query(query)) if query.columns.iter().all(|column| !column.data_type.is_null()) => {
            Action::Query(query)
        }
        _ => Action::of(bound(&statement, |_| Some(Expr::value(Value::Null))), session).await?,
    };
    let planned = match &action {
        Action::Query(query) => query.plan.get_parameter_types().unwrap_or_default(),
        _ => Default::default(),
    };
    let pg_type = |(index, given): (usize, &Option<Type>)| {
        let in_plan = || Some(pg_type_of(planned.get(&format!("${}", index + 1))?.as_ref()?));
        given.clone().or(inferred.remove(&index)).or_else(in_plan).unwrap_or(Type::TEXT)
    };
    Ok((given.iter().enumerate().map(pg_type).collect(), action))
}

/// A parameter that is cast has the type of the cast. A `regclass` and its kin come as names.
fn types_of_casts(statement: &mut Statement) -> BTreeMap<usize, Type> {
    let mut types = BTreeMap::new();
    let mut note = |expr: &mut Expr| {
        if let Expr::Cast { expr, data_type, .. } = expr {
            let pg_type = written_type(data_type).map(|to| if to.name().starts_with("reg") { Type::TEXT } else { to });
            types.extend(parameter_index(expr).zip(pg_type));
        }
    };
    inner_statement(statement).into_iter().for_each(|inner| each_expression(inner, &mut note));
    types
}

/// Returns a NULL of this type. In place of a parameter, it gives an expression the type that the real value will.
fn null_of(pg_type: &Type) -> Option<Expr> {
    let name = match *pg_type {
        Type::INT2 | Type::INT4 | Type::INT8 => "BIGINT",
        Type::NUMERIC => "DECIMAL(38, 10)",
        Type::FLOAT4 => "REAL",
        Type::FLOAT8 => "DOUBLE",
        Type::BOOL | Type::DATE | Type::TIMESTAMP | Type::TIMESTAMPTZ | Type::INTERVAL | Type::TEXT | Type::VARCHAR => {
            pg_type.name()
        }
        _ => return None,
    };
    parse_expression(&format!("CAST(NULL AS {name})"))
}

/// Removes the named arguments that hold parameters, so that the statement can be planned without their values.
/// Also returns the types of the parameters that were removed.
///
/// Of these arguments only `details` changes the columns of a result. It stays, and is taken as true.
fn without_named_arguments(statement: &Statement) -> (Statement, BTreeMap<usize, Type>) {
    let (mut statement, mut types) = (statement.clone(), BTreeMap::new());
    let mut keeps_argument = |argument: &mut FunctionArg| {
        let (name, value) = match argument {
            FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. }
            | FunctionArg::ExprNamed { name: Expr::Identifier(name), arg: FunctionArgExpr::Expr(value), .. } => {
                (name.value.to_lowercase(), value)
            }
            _ => return true,
        };
        let pg_type = match name.as_str() {
            "only_if" | "block" | "frequencies" | "pairs" => return true,
            "model" | "measure" | "weighting" | "aggregate" | "padding" => Type::TEXT,
            "one_to_one" | "stop_at_link" | "normalize" | "details" => Type::BOOL,
            "top_k" | "n" => Type::INT8,
            _ => Type::FLOAT8,
        };
        let mut indexes = Vec::new();
        each_part(value, &mut |expr| indexes.extend(parameter_index(expr)));
        types.extend(indexes.iter().map(|&index| (index, pg_type.clone())));
        if name == "details" && !indexes.is_empty() {
            *value = Expr::value(Value::Boolean(true));
        }
        indexes.is_empty() || name == "details"
    };
    if let Some(inner) = inner_statement(&mut statement) {
        each_table(inner, &mut |table| {
            if let TableFactor::Table { args: Some(arguments), .. } = table {
                arguments.args.retain_mut(&mut keeps_argument);
            }
        });
    }
    (statement, types)
}
