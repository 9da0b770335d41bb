//! Binds a prepared statement's parameters. They become literals in the syntax tree, because the linkage functions
//! cannot be planned without the values of their arguments.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::common::{ParamValues, ScalarValue};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{self, Expr, FunctionArg, FunctionArgExpr, TableFactor, Value};
use datafusion_linkage::internal::{
    each_expression, each_part, each_table, parse_expression, placeholder_index, replace_placeholder,
};
use datafusion_postgres::arrow_pg::datatypes::df::deserialize_parameters;
use datafusion_postgres::pgwire::api::Type;
use datafusion_postgres::pgwire::api::portal::Portal;
use datafusion_postgres::pgwire::api::stmt::StoredStatement;
use datafusion_postgres::pgwire::error::PgWireResult;
use datafusion_postgres::pgwire::messages::extendedquery::Bind;

use super::errors::client_error;

/// The protocol counts parameters in 16 bits. A placeholder with a higher number is left for the planner to reject.
const MAX_PARAMETERS: usize = u16::MAX as usize;

/// Returns the statement as sqlparser represents it, looking through `EXPLAIN`.
fn inner_statement(statement: &mut Statement) -> Option<&mut ast::Statement> {
    match statement {
        Statement::Statement(inner) => Some(inner),
        Statement::Explain(explain) => inner_statement(&mut explain.statement),
        _ => None,
    }
}

/// Returns the index of a parameter, counting `$1` as 0, or `None` for any other expression.
fn parameter_index(expr: &Expr) -> Option<usize> {
    placeholder_index(expr).filter(|&index| index < MAX_PARAMETERS)
}

pub fn count(statement: &Statement) -> usize {
    let mut count = 0;
    if let Some(inner) = inner_statement(&mut statement.clone()) {
        each_expression(inner, &mut |expr| count = count.max(parameter_index(expr).map_or(0, |index| index + 1)));
    }
    count
}

/// Returns the statement with each parameter replaced for which `value_at` has a value.
pub fn bound(statement: &Statement, mut value_at: impl FnMut(usize) -> Option<Expr>) -> Statement {
    let mut statement = statement.clone();
    if let Some(inner) = inner_statement(&mut statement) {
        each_expression(inner, &mut |expr| {
            if parameter_index(expr).is_some() {
                replace_placeholder(expr, &mut value_at);
            }
        });
    }
    statement
}

/// Returns a NULL of this type. In place of a parameter, it gives an expression the type that the real value will.
pub fn null_of(pg_type: &Type) -> Option<Expr> {
    let name = match *pg_type {
        Type::INT2 | Type::INT4 | Type::INT8 => "BIGINT",
        Type::NUMERIC => "DECIMAL(38, 10)",
        Type::FLOAT4 => "REAL",
        Type::FLOAT8 => "DOUBLE",
        Type::BOOL | Type::DATE | Type::TIMESTAMP | Type::TEXT | Type::VARCHAR => pg_type.name(),
        _ => return None,
    };
    parse_expression(&format!("CAST(NULL AS {name})"))
}

/// Removes the named arguments that hold parameters, so that the statement can be planned without their values.
/// Also returns the types of the parameters that were removed.
///
/// Of these arguments only `details` changes the columns of a result. It stays, and is taken as true.
pub fn without_named_arguments(statement: &Statement) -> (Statement, BTreeMap<usize, Type>) {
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

/// Decodes the values of a Bind message into SQL literals.
pub fn literals(bind: &Bind, types: &[Type]) -> PgWireResult<Vec<Expr>> {
    let (given, codes) = (bind.parameters.len(), &bind.parameter_format_codes);
    if given != types.len() || (codes.len() > 1 && codes.len() != given) {
        return Err(client_error(
            "08P01",
            format!("the statement has {} parameters, but {given} were given", types.len()),
        ));
    }
    let read = |index: usize| {
        let (Some(bytes), pg_type) = (&bind.parameters[index], &types[index]) else {
            return Some(Expr::value(Value::Null));
        };
        let code = codes.get(index).or(codes.first()).copied().unwrap_or(0);
        let text = || Some(quoted(str::from_utf8(bytes).ok()?));
        if matches!(*pg_type, Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME | Type::UNKNOWN) {
            return text();
        }
        let alone = Bind::new(None, None, vec![code], vec![Some(bytes.clone())], Vec::new());
        let portal =
            Portal::try_new(&alone, Arc::new(StoredStatement::new(String::new(), (), vec![Some(pg_type.clone())])))
                .ok()?;
        match deserialize_parameters(&portal, &[None]) {
            Ok(ParamValues::List(values)) => literal(values.first()?.value()),
            // Text that is not of the declared type, such as 'all' for top_k, is passed on as text. The function that
            // takes it reports if it is wrong.
            _ if code == 0 => text(),
            _ => None,
        }
    };
    (0..given)
        .map(|index| {
            read(index).ok_or_else(|| {
                client_error("22P02", format!("parameter ${} is no valid {}", index + 1, types[index].name()))
            })
        })
        .collect()
}

fn quoted(text: &str) -> Expr {
    Expr::value(Value::SingleQuotedString(text.to_owned()))
}

fn literal(value: &ScalarValue) -> Option<Expr> {
    let data_type = value.data_type();
    let text = || arrow::util::display::array_value_to_string(&value.to_array().ok()?, 0).ok();
    Some(match value {
        _ if value.is_null() => Expr::value(Value::Null),
        _ if data_type.is_integer() => Expr::value(Value::Number(text()?, false)),
        ScalarValue::Boolean(Some(flag)) => Expr::value(Value::Boolean(*flag)),
        ScalarValue::Utf8(Some(text)) => quoted(text),
        ScalarValue::Binary(Some(_)) => Expr::value(Value::HexStringLiteral(text()?)),
        ScalarValue::List(list) => {
            let items = list.value(0);
            let elem = (0..items.len())
                .map(|index| literal(&ScalarValue::try_from_array(&items, index).ok()?))
                .collect::<Option<_>>()?;
            Expr::Array(ast::Array { elem, named: false })
        }
        _ => {
            let mut cast = parse_expression("arrow_cast($1, $2)")?;
            let arguments = [quoted(&text()?), quoted(&data_type.to_string())];
            each_part(&mut cast, &mut |expr| replace_placeholder(expr, |index| arguments.get(index).cloned()));
            cast
        }
    })
}
