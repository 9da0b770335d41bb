//! Binds a prepared statement's parameters. They become literals in the syntax tree, because the linkage functions
//! cannot be planned without the values of their arguments.

use std::sync::Arc;

use arrow::datatypes::DECIMAL128_MAX_PRECISION;
use arrow_pg::datatypes::df::deserialize_parameters;
use bytes::{Buf, Bytes};
use chrono::DateTime;
use datafusion::common::{ParamValues, ScalarValue};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{self, Expr, Value};
use linkage_engine::text::canonical_number;
use linkage_postgres::{element_of, read_array};
use linkage_syntax::{each_expression, each_part, parse_expression, placeholder_index, replace_placeholder};
use pgwire::api::Type;
use pgwire::api::portal::Portal;
use pgwire::api::results::FieldFormat;
use pgwire::api::stmt::StoredStatement;
use pgwire::error::PgWireResult;
use pgwire::messages::extendedquery::Bind;
use uuid::Uuid;

use super::errors::client_error;
use super::numeric;

/// The protocol counts parameters in 16 bits. A placeholder with a higher number is left for the planner to reject.
const MAX_PARAMETERS: usize = u16::MAX as usize;
/// Binary timestamps count from the year 2000.
const POSTGRES_EPOCH_MICROS: i64 = 946_684_800_000_000;

/// Returns the statement as sqlparser represents it, looking through `EXPLAIN`.
pub fn inner_statement(statement: &mut Statement) -> Option<&mut ast::Statement> {
    match statement {
        Statement::Statement(inner) => Some(inner),
        Statement::Explain(explain) => inner_statement(&mut explain.statement),
        _ => None,
    }
}

/// Returns the index of a parameter, counting `$1` as 0, or `None` for any other expression.
pub fn parameter_index(expr: &Expr) -> Option<usize> {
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

/// Decodes the values of a Bind message into SQL literals.
pub fn literals(bind: &Bind, types: &[Type]) -> PgWireResult<Vec<Expr>> {
    let (given, codes) = (bind.parameters.len(), &bind.parameter_format_codes);
    if given != types.len() || (codes.len() > 1 && codes.len() != given) {
        return Err(client_error(
            "08P01",
            format!("the statement has {} parameters, but {given} were given", types.len()),
        ));
    }
    let read = |(index, (bytes, pg_type)): (usize, (&Option<Bytes>, &Type))| {
        let format = FieldFormat::from(codes.get(index).or(codes.first()).copied().unwrap_or(0));
        let invalid = || client_error("22P02", format!("parameter ${} is no valid {}", index + 1, pg_type.name()));
        decode(bytes.as_deref(), pg_type, format).ok_or_else(invalid)
    };
    bind.parameters.iter().zip(types).enumerate().map(read).collect()
}

fn decode(bytes: Option<&[u8]>, pg_type: &Type, format: FieldFormat) -> Option<Expr> {
    let Some(bytes) = bytes else { return Some(Expr::value(Value::Null)) };
    let (is_text, text) = (format == FieldFormat::Text, || Some(quoted(str::from_utf8(bytes).ok()?)));
    if let Some(element) = element_of(pg_type) {
        let items = match format {
            FieldFormat::Text => {
                read_array(str::from_utf8(bytes).ok()?)?.into_iter().map(|item| item.map(String::into_bytes)).collect()
            }
            FieldFormat::Binary => binary_items(bytes)?,
        };
        let elem: Vec<_> = items.iter().map(|item| decode(item.as_deref(), &element, format)).collect::<Option<_>>()?;
        return Some(Expr::Array(ast::Array { elem, named: false }));
    }
    let pg_type = match *pg_type {
        Type::NUMERIC if is_text => return decimal(str::from_utf8(bytes).ok()?),
        Type::NUMERIC => return decimal(&numeric::decode(bytes)?),
        // Files hold a UUID as text.
        Type::UUID => {
            let uuid = if is_text { Uuid::try_parse_ascii(bytes) } else { Uuid::from_slice(bytes) };
            return Some(quoted(&uuid.ok()?.to_string()));
        }
        Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME | Type::CHAR | Type::UNKNOWN => return text(),
        // Only the planner knows the connection's time zone.
        Type::DATE | Type::TIMESTAMP | Type::TIMESTAMPTZ | Type::TIME | Type::INTERVAL if is_text => {
            return filled(&format!("CAST($1 AS {pg_type})"), &[text()?]);
        }
        Type::TIMESTAMPTZ => {
            let micros = i64::from_be_bytes(bytes.try_into().ok()?).checked_add(POSTGRES_EPOCH_MICROS)?;
            return filled(
                "CAST($1 AS timestamptz)",
                &[quoted(&DateTime::from_timestamp_micros(micros)?.to_rfc3339())],
            );
        }
        Type::OID => Type::INT4,
        _ => pg_type.clone(),
    };
    match deserialize_parameters(&portal_of(bytes, pg_type, format)?, &[None]) {
        Ok(ParamValues::List(values)) => literal(values.first()?.value()),
        // Text that is not of the declared type, such as 'all' for top_k, is passed on as text. The function that
        // takes it reports if it is wrong.
        _ if is_text => text(),
        _ => None,
    }
}

/// The protocol's library decodes only the parameters of a portal.
fn portal_of(bytes: &[u8], pg_type: Type, format: FieldFormat) -> Option<Portal<()>> {
    let alone = Bind::new(None, None, vec![format.value()], vec![Some(Bytes::copy_from_slice(bytes))], Vec::new());
    Portal::try_new(&alone, Arc::new(StoredStatement::new(String::new(), (), vec![Some(pg_type)]))).ok()
}

/// Returns a decimal with all the places of its text. What no decimal holds, such as NaN, is passed on as text.
fn decimal(text: &str) -> Option<Expr> {
    let Some(number) = canonical_number(text) else { return Some(quoted(text)) };
    let (whole, fraction) = number.split_once('.').unwrap_or((&number, ""));
    let (whole, max_digits) = (whole.trim_start_matches(['-', '0']).len(), usize::from(DECIMAL128_MAX_PRECISION));
    if whole + fraction.len() > max_digits {
        return Some(quoted(text));
    }
    let written = text.split_once('.').filter(|_| !text.contains(['e', 'E'])).map_or(fraction, |(_, places)| places);
    let places = written.len().min(max_digits - whole);
    filled(&format!("CAST($1 AS DECIMAL({}, {places}))", (whole.max(1) + places).min(max_digits)), &[quoted(&number)])
}

/// Splits an array of at most one dimension. Its header has the number of dimensions, a flag, the items' type, and
/// then the length and the first subscript. Each item is preceded by its length, which is -1 for NULL.
fn binary_items(mut bytes: &[u8]) -> Option<Vec<Option<Vec<u8>>>> {
    let dimensions = usize::try_from(bytes.try_get_i32().ok()?).ok().filter(|&dimensions| dimensions <= 1)?;
    let (mut rest, mut items) = (bytes.get(8 + 8 * dimensions..)?, Vec::new());
    while !rest.is_empty() {
        items.push(match usize::try_from(rest.try_get_i32().ok()?) {
            Ok(length) => Some(rest.split_off(..length)?.to_vec()),
            Err(_) => None,
        });
    }
    Some(items)
}

fn quoted(text: &str) -> Expr {
    Expr::value(Value::SingleQuotedString(text.to_owned()))
}

/// Returns the expression with the values in place of its parameters.
fn filled(template: &str, values: &[Expr]) -> Option<Expr> {
    let mut expr = parse_expression(template)?;
    each_part(&mut expr, &mut |part| replace_placeholder(part, |index| values.get(index).cloned()));
    Some(expr)
}

fn literal(value: &ScalarValue) -> Option<Expr> {
    let data_type = value.data_type();
    let text = || arrow::util::display::array_value_to_string(&value.to_array().ok()?, 0).ok();
    Some(match value {
        _ if value.is_null() => Expr::value(Value::Null),
        // Written after a minus, a bare negative number would start a comment.
        _ if data_type.is_integer() && text()?.starts_with('-') => {
            Expr::Nested(Box::new(Expr::value(Value::Number(text()?, false))))
        }
        _ if data_type.is_integer() => Expr::value(Value::Number(text()?, false)),
        ScalarValue::Float32(_) => filled("CAST($1 AS REAL)", &[quoted(&text()?)])?,
        ScalarValue::Float64(_) => filled("CAST($1 AS DOUBLE PRECISION)", &[quoted(&text()?)])?,
        ScalarValue::Boolean(Some(flag)) => Expr::value(Value::Boolean(*flag)),
        ScalarValue::Utf8(Some(text)) => quoted(text),
        ScalarValue::Binary(Some(_)) => Expr::value(Value::HexStringLiteral(text()?)),
        _ => filled("arrow_cast($1, $2)", &[quoted(&text()?), quoted(&data_type.to_string())])?,
    })
}
