//! Functions of text.

use std::sync::{Arc, LazyLock};

use arrow::array::StringArray;
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::functions::regex::expr_fn::regexp_replace;
use datafusion::logical_expr::{Expr, cast, lit};
use postgres_types::Type;
use regex::Regex;

use super::call::{Call, Function};
use super::casts::literal_text;
use crate::catalog::Catalog;
use crate::error::{sql_error, unsupported};
use crate::identifiers::identifiers;
use crate::udf::{Typed, Udf, text};
use crate::values::{list, write_text};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "concat" | "concat_ws" => |call| call.datafusion_function(call.name, written(call)?),
        "convert_from" => convert_from,
        "encode" => encode,
        "format" => format,
        "quote_ident" => |call| quote(call, "I", false),
        "quote_literal" => |call| quote(call, "L", false),
        "quote_nullable" => |call| quote(call, "L", true),
        "parse_ident" => |call| {
            Ok(call
                .udf(DataType::new_list(DataType::Utf8, true))
                .by_row(call.taking(&[Type::TEXT, Type::BOOL], 1)?, |row| {
                    Ok(list(Arc::new(StringArray::from(identifiers(text(&row[0]), '.')))))
                }))
        },
        "json_build_object" | "jsonb_build_object" => json_object,
        "string_to_array" | "string_to_table" => {
            |call| call.datafusion_function("string_to_array", call.arguments.clone())
        }
        _ => return None,
    })
}

fn convert_from(call: &Call) -> Result<Expr> {
    let [bytes, encoding] = call.exactly()?;
    if !literal_text(&encoding.expr).is_some_and(|name| name.replace('-', "").eq_ignore_ascii_case("utf8")) {
        return Err(unsupported("convert_from with an encoding other than UTF8"));
    }
    Ok(cast(call.scope.coerce(bytes, &Type::BYTEA)?.expr, DataType::Utf8))
}

/// PostgreSQL's base64 is padded, and has a line break after each 76 characters.
fn encode(call: &Call) -> Result<Expr> {
    let [bytes, format] = call.exactly()?;
    if literal_text(&format.expr) != Some("base64") {
        return call.in_datafusion();
    }
    let padded = call.datafusion_function(call.name, vec![bytes, Typed { expr: lit("base64pad"), ..format }])?;
    Ok(regexp_replace(padded, lit("[^=]{76}"), lit("${0}\n"), Some(lit("g"))))
}

/// Returns the arguments as they are written in a result. That differs from a cast to text only for booleans.
fn written(call: &Call) -> Result<Vec<Typed>> {
    let write = |argument: &Typed| {
        if argument.data_type != DataType::Boolean {
            return call.scope.coerce(argument.clone(), &Type::TEXT);
        }
        let (udf, zone) = (Udf::new("boolout", DataType::Utf8), call.scope.zone.clone());
        let expr = udf.by_column(vec![argument.clone()], move |columns| Ok(Arc::new(write_text(&columns[0], &zone)?)));
        Ok(Typed { expr, data_type: DataType::Utf8 })
    };
    call.arguments.iter().map(write).collect()
}

/// Writes a value as one of `format`'s kinds does: `s` as it is, `I` as a name, `L` as a literal.
fn formatted(catalog: &Catalog, kind: &str, value: Option<&str>) -> Result<String> {
    Ok(match (kind, value) {
        ("s", _) => value.unwrap_or_default().to_owned(),
        ("I", Some(name)) => catalog.quote(name),
        ("L", Some(text)) => {
            format!(
                "{}'{}'",
                if text.contains('\\') { "E" } else { "" },
                text.replace('\'', "''").replace('\\', "\\\\")
            )
        }
        ("L", None) => "NULL".to_owned(),
        _ => return Err(sql_error("22023", "format takes %s, %L, and %I of a value that is not NULL")),
    })
}

fn quote(call: &Call, kind: &'static str, quotes_null: bool) -> Result<Expr> {
    let catalog = Arc::clone(&call.scope.catalog);
    Ok(call.udf(DataType::Utf8).by_row_with_nulls(call.taking(&[Type::TEXT], 0)?, move |row| {
        match row[0].try_as_str().flatten() {
            None if !quotes_null => Ok(ScalarValue::Null),
            value => formatted(&catalog, kind, value).map(Into::into),
        }
    }))
}

fn format(call: &Call) -> Result<Expr> {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"%(?:(\d{1,4})\$)?(-)?(\d{1,4})?(.?)").expect("the expression is valid"));
    let catalog = Arc::clone(&call.scope.catalog);
    Ok(call.udf(DataType::Utf8).by_row_with_nulls(written(call)?, move |row| {
        let Some(template) = row.first().and_then(|template| template.try_as_str()?) else {
            return Ok(ScalarValue::Null);
        };
        let (mut result, mut copied, mut place) = (String::new(), 0, 0);
        for field in FIELD.captures_iter(template) {
            let number = |group: usize| field.get(group).and_then(|digits| digits.as_str().parse::<usize>().ok());
            result += &template[copied..field.get_match().start()];
            copied = field.get_match().end();
            if &field[4] == "%" {
                result.push('%');
                continue;
            }
            place = number(1).unwrap_or(place + 1);
            let value = row.get(place).ok_or_else(|| sql_error("22023", "format has too few arguments"))?;
            let (value, width) =
                (formatted(&catalog, &field[4], value.try_as_str().flatten())?, number(3).unwrap_or(0));
            result += &if field.get(2).is_some() { format!("{value:width$}") } else { format!("{value:>width$}") };
        }
        Ok((result + &template[copied..]).into())
    }))
}

/// A struct is sent as JSON. DataFusion needs its keys as plain strings.
fn json_object(call: &Call) -> Result<Expr> {
    let mut arguments = call.arguments.clone();
    for key in arguments.iter_mut().step_by(2) {
        while let Expr::Cast(cast) = &key.expr {
            key.expr = Expr::clone(&cast.expr);
        }
    }
    call.datafusion_function("named_struct", arguments)
}
