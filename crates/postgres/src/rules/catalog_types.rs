//! Mends the expressions that treat one of the catalog's types unlike the Arrow type that holds it.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, LogicalPlan, cast, lit};
use postgres_types::Type;

use crate::lineage::expression_type;
use crate::scope::Scope;
use crate::udf::{Typed, Udf};
use crate::values::is_name_of_oid;

/// Returns `None` if the expression is right as it is.
pub fn with_catalog_types(expr: &Expr, inputs: &[LogicalPlan], scope: &Arc<Scope>) -> Option<Expr> {
    let type_of = |expr: &Expr| expression_type(expr, &inputs.iter().collect::<Vec<_>>());
    match expr {
        // As text, a regclass is the table's name, not its oid.
        Expr::Cast(to_text) if to_text.field.data_type().is_string() => {
            let (kind, scope) = (type_of(&to_text.expr).filter(is_name_of_oid)?, Arc::clone(scope));
            let oids = Typed { expr: (*to_text.expr).clone(), data_type: DataType::Int32 };
            let udf = Udf::new(format!("name of {kind}"), DataType::Utf8).stable();
            let names = udf.by_column(vec![oids], move |columns| Ok(Arc::new(scope.names_of(&kind, &columns[0]))));
            Some(cast(names, to_text.field.data_type().clone()))
        }
        Expr::ScalarFunction(call) if call.name() == "pg_typeof" => {
            let oid = type_of(&call.args[0])?.oid() as i32;
            Some(
                Udf::new(format!("regtype {oid}"), DataType::Int32)
                    .of_type(Type::REGTYPE)
                    .by_row(Vec::new(), move |_| Ok(oid.into())),
            )
        }
        // A vector counts its items from 0.
        Expr::ScalarFunction(call) if call.name() == "array_element" => {
            let [vector, index] = &call.args[..] else { return None };
            let is_vector = matches!(type_of(vector)?, Type::OID_VECTOR | Type::INT2_VECTOR);
            is_vector.then(|| call.func.call(vec![vector.clone(), index.clone() + lit(1_i64)]))
        }
        _ => None,
    }
}
