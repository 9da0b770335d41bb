//! Mends the casts with which DataFusion drops a timestamp's zone, as it does to unite one with dates.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, cast};
use postgres_types::Type;

use crate::scope::Scope;
use crate::udf::Typed;

/// Returns such a cast as one that gives the time on the connection's clocks. Arrow's cast gives the time in UTC.
pub fn in_local_time(expr: &Expr, schema: &DFSchema, scope: &Arc<Scope>) -> Result<Option<Expr>> {
    let Expr::Cast(dropping) = expr else { return Ok(None) };
    let to = dropping.field.data_type();
    if scope.zone.is_utc() || !matches!(to, DataType::Timestamp(_, None)) {
        return Ok(None);
    }
    match Typed::new(Expr::clone(&dropping.expr), schema) {
        Ok(instant @ Typed { data_type: DataType::Timestamp(_, Some(_)), .. }) => {
            Ok(Some(cast(scope.coerce(instant, &Type::TIMESTAMP)?.expr, to.clone())))
        }
        _ => Ok(None),
    }
}
