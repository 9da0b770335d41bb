//! Functions that tell of the server and its connections, or act on them.

use std::sync::Arc;

use arrow::array::StringArray;
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, lit};
use postgres_types::Type;

use super::call::{Call, Function};
use crate::error::sql_error;
use crate::identity::{DATABASE, SERVER_VERSION, USER};
use crate::settings::Lifetime;
use crate::udf::{integer, text};
use crate::values::list;

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "version" => |_| Ok(lit(format!("PostgreSQL {SERVER_VERSION} (linkage {})", env!("CARGO_PKG_VERSION")))),
        "current_database" | "current_catalog" => |_| Ok(lit(DATABASE)),
        "current_user" | "session_user" | "current_role" | "user" => |_| Ok(lit(USER)),
        "current_schema" => |call| Ok(lit(ScalarValue::Utf8(call.scope.search_path.first().cloned()))),
        "current_schemas" => current_schemas,
        "current_setting" => current_setting,
        "set_config" => set_config,
        "getdatabaseencoding" | "pg_client_encoding" | "pg_encoding_to_char" => |_| Ok(lit("UTF8")),
        "pg_is_in_recovery" | "pg_is_other_temp_schema" => |_| Ok(lit(false)),
        "pg_my_temp_schema" => |_| Ok(lit(0_i32)),
        // A pool calls this before it reuses a connection. There are no locks to release.
        "pg_advisory_unlock_all" => |_| Ok(lit("")),
        "pg_backend_pid" => |call| Ok(lit(call.scope.backend.pid)),
        "pg_cancel_backend" | "pg_terminate_backend" => stop_backend,
        _ => return None,
    })
}

fn current_schemas(call: &Call) -> Result<Expr> {
    let scope = Arc::clone(call.scope);
    let udf = call.udf(DataType::new_list(DataType::Utf8, true)).stable().of_type(Type::NAME_ARRAY);
    Ok(udf.by_row(call.taking(&[Type::BOOL], 0)?, move |row| {
        Ok(list(Arc::new(match row[0] == true.into() {
            true => StringArray::from_iter_values(scope.searched_schemas().collect::<Vec<_>>()),
            false => StringArray::from_iter_values(&scope.search_path),
        })))
    }))
}

fn current_setting(call: &Call) -> Result<Expr> {
    let scope = Arc::clone(call.scope);
    Ok(call.udf(DataType::Utf8).stable().by_row(call.taking(&[Type::TEXT, Type::BOOL], 1)?, move |row| {
        match scope.settings.get(text(&row[0])) {
            Ok((_, value)) => Ok(value.into()),
            Err(_) if row.get(1) == Some(&true.into()) => Ok(ScalarValue::Null),
            Err(_) => Err(sql_error("42704", "current_setting was given a name that no setting has")),
        }
    }))
}

fn set_config(call: &Call) -> Result<Expr> {
    let backend = Arc::clone(&call.scope.backend);
    let arguments = call.taking(&[Type::TEXT, Type::TEXT, Type::BOOL], 0)?;
    Ok(call.udf(DataType::Utf8).volatile().by_row_with_nulls(arguments, move |row| {
        let lifetime = if row[2] == true.into() { Lifetime::Transaction } else { Lifetime::Session };
        let mut settings = backend.settings.lock();
        // The name and the value could come from a row, so the error cannot quote them.
        let set = settings.set(text(&row[0]), row[1].try_as_str().flatten(), lifetime);
        set.map_err(|_| sql_error("22023", "set_config cannot give this setting this value. SET tells why"))?;
        Ok(settings.get(text(&row[0])).map_or("", |(_, value)| value).into())
    }))
}

fn stop_backend(call: &Call) -> Result<Expr> {
    let (all, ends_connection) = (Arc::clone(&call.scope.backend.all), call.name == "pg_terminate_backend");
    Ok(call.udf(DataType::Boolean).volatile().by_row(call.taking(&[Type::INT4, Type::INT8], 1)?, move |row| {
        let backend = integer(&row[0]).and_then(|pid| all.find(pid));
        Ok(backend.map(|backend| if ends_connection { backend.terminate() } else { backend.cancel() }).is_some().into())
    }))
}
