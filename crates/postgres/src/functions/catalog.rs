//! Functions that describe the catalog's objects.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, cast, lit};
use postgres_types::Type;

use super::call::{Call, Function};
use crate::identity::USER;
use crate::udf::{Typed, integer, text};
use crate::values::{NO_MODIFIER, built_in, pg_type_of, type_name};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "format_type" => format_type,
        "pg_typeof" => type_of,
        "to_regclass" | "to_regtype" | "to_regproc" | "to_regprocedure" | "to_regnamespace" | "to_regrole" => to_oid,
        "pg_get_viewdef" => view_definition,
        "pg_get_userbyid" => |_| Ok(lit(USER)),
        "pg_table_is_visible" => table_is_visible,
        "pg_size_pretty" => pretty_size,
        // The rows are in files, as those of a foreign table are, and PostgreSQL gives such a table no size.
        "pg_relation_size"
        | "pg_table_size"
        | "pg_total_relation_size"
        | "pg_indexes_size"
        | "pg_database_size"
        | "pg_stat_get_numscans" => |_| Ok(cast(lit(0), DataType::Int64)),
        "pg_relation_is_publishable" => |_| Ok(lit(false)),
        "pg_has_role" => |_| Ok(lit(true)),
        "pg_tablespace_location" => |_| Ok(lit("")),
        // The server has no comments, defaults, indexes and so on, nor the source of any function.
        "obj_description"
        | "col_description"
        | "shobj_description"
        | "pg_get_expr"
        | "pg_get_constraintdef"
        | "pg_get_indexdef"
        | "pg_get_partkeydef"
        | "pg_get_ruledef"
        | "pg_get_triggerdef"
        | "pg_get_serial_sequence"
        | "pg_get_statisticsobjdef_columns"
        | "pg_get_functiondef"
        | "pg_get_function_arguments"
        | "pg_get_function_identity_arguments"
        | "pg_get_function_result" => |_| Ok(lit(ScalarValue::Utf8(None))),
        // All types, functions and the like are in pg_catalog, which is always searched.
        _ if name.starts_with("pg_") && name.ends_with("_is_visible") => |_| Ok(lit(true)),
        _ if name.starts_with("has_") && name.ends_with("_privilege") => has_privilege,
        _ => return None,
    })
}

fn format_type(call: &Call) -> Result<Expr> {
    Ok(call.udf(DataType::Utf8).by_row_with_nulls(call.taking(&[Type::INT4, Type::INT4], 0)?, |row| {
        let name = |oid: i32| match Type::from_oid(oid as u32) {
            Some(pg_type) => type_name(&pg_type, integer(&row[1]).unwrap_or(NO_MODIFIER)),
            None => if oid == 0 { "-" } else { "???" }.to_owned(),
        };
        Ok(ScalarValue::Utf8(integer(&row[0]).map(name)))
    }))
}

fn type_of(call: &Call) -> Result<Expr> {
    let [value] = call.exactly()?;
    let pg_type = pg_type_of(&value.data_type);
    // The value stays an argument, because a rule may still find that it has one of the catalog's types.
    let udf = call.udf(DataType::Int32).of_type(Type::REGTYPE);
    Ok(udf.by_row_with_nulls(vec![value], move |_| Ok((pg_type.oid() as i32).into())))
}

fn to_oid(call: &Call) -> Result<Expr> {
    let (scope, kind) = (Arc::clone(call.scope), built_in(&call.name["to_".len()..]).ok_or_else(|| call.mismatch())?);
    let udf = call.udf(DataType::Int32).stable().of_type(kind.clone());
    Ok(udf
        .by_row(call.taking(&[Type::TEXT], 0)?, move |row| Ok(ScalarValue::Int32(scope.oid_of(&kind, text(&row[0]))))))
}

/// Returns the first argument as a table's oid. It may be the table's name.
fn table(call: &Call) -> Result<Vec<Typed>> {
    Ok(vec![call.scope.coerce(call.arguments.first().ok_or_else(|| call.mismatch())?.clone(), &Type::REGCLASS)?])
}

fn view_definition(call: &Call) -> Result<Expr> {
    let catalog = Arc::clone(&call.scope.catalog);
    Ok(call
        .udf(DataType::Utf8)
        .by_row(table(call)?, move |row| Ok(integer(&row[0]).and_then(|oid| catalog.view_definition(oid)).into())))
}

fn table_is_visible(call: &Call) -> Result<Expr> {
    let scope = Arc::clone(call.scope);
    Ok(call
        .udf(DataType::Boolean)
        .stable()
        .by_row(table(call)?, move |row| Ok(integer(&row[0]).and_then(|oid| scope.is_visible(oid)).into())))
}

/// The one user may read everything, and nothing more. The last argument lists privileges, of which one is enough.
fn has_privilege(call: &Call) -> Result<Expr> {
    let privileges = call.scope.coerce(call.arguments.last().ok_or_else(|| call.mismatch())?.clone(), &Type::TEXT)?;
    Ok(call.udf(DataType::Boolean).by_row(vec![privileges], |row| {
        let reads = |privilege: &str| ["select", "usage", "connect", "execute"].contains(&privilege.trim());
        Ok(text(&row[0]).to_lowercase().split(',').any(reads).into())
    }))
}

fn pretty_size(call: &Call) -> Result<Expr> {
    Ok(call.udf(DataType::Utf8).by_row(call.taking(&[Type::FLOAT8], 0)?, |row| {
        let bytes = f64::try_from(row[0].clone())?;
        let mut sizes = (0..)
            .zip(["bytes", "kB", "MB", "GB", "TB", "PB"])
            .map(|(power, unit)| ((bytes / 1024_f64.powi(power)).round(), unit));
        let (size, unit) = sizes.find(|&(size, unit)| size.abs() < 10_240.0 || unit == "PB").unwrap_or_default();
        Ok(format!("{size} {unit}").into())
    }))
}
