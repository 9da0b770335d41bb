//! Plans casts to PostgreSQL's types.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::expr::Placeholder;
use datafusion::logical_expr::{Expr, cast, lit};
use postgres_types::Type;

use crate::convert::{convert, is_plain_cast};
use crate::error::{sql_error, unsupported};
use crate::scope::Scope;
use crate::udf::{Typed, Udf};
use crate::values::{NO_MODIFIER, arrow_type, element_of, is_name_of_oid, type_name};

impl Scope {
    /// Casts a value that a function or operator needs in this type, unless it is held so already.
    pub(crate) fn coerce(self: &Arc<Self>, value: Typed, to: &Type) -> Result<Typed> {
        let is_held_so = arrow_type(to, NO_MODIFIER, &self.zone).as_ref() == Some(&value.data_type);
        if is_held_so || (*to == Type::TEXT && value.data_type.is_string()) {
            Ok(value)
        } else {
            self.cast(value, to, NO_MODIFIER)
        }
    }

    /// Gives this type to a parameter that has none yet, so that the client is told what to send.
    pub(crate) fn if_open(self: &Arc<Self>, value: Typed, to: &Type) -> Result<Typed> {
        match &value.expr {
            Expr::Placeholder(open) if open.field.is_none() => self.coerce(value, to),
            _ => Ok(value),
        }
    }

    pub(crate) fn cast(self: &Arc<Self>, value: Typed, to: &Type, modifier: i32) -> Result<Typed> {
        let name = type_name(to, modifier);
        let (from, is_plain) = (&value.data_type, is_plain_cast(&value.data_type, to, modifier));
        let data_type = match arrow_type(to, modifier, &self.zone).ok_or_else(|| unsupported(&name))? {
            DataType::Utf8 if is_plain && from.is_string() => from.clone(),
            // A decimal with many places would lose some of them.
            DataType::Decimal128(_, scale)
                if modifier == NO_MODIFIER && matches!(from, DataType::Decimal128(_, own) if *own > scale) =>
            {
                from.clone()
            }
            target => target,
        };
        let expr = if is_plain {
            match value.expr {
                Expr::Placeholder(open) if open.field.is_none() => {
                    let field = Arc::new(Field::new("", data_type.clone(), true));
                    Expr::Placeholder(Placeholder::new_with_field(open.id, Some(field)))
                }
                other => cast(other, data_type.clone()),
            }
        } else if let Some(text) = literal_text(&value.expr) {
            // A literal is read now, so that the error can quote it, and the optimizer sees its value.
            let converted = convert(&ScalarValue::from(text).to_array()?, to, modifier, self).map_err(|_| match *to {
                Type::REGCLASS => sql_error("42P01", format!("there is no table {text}")),
                _ if is_name_of_oid(to) => sql_error("42704", format!("'{text}' names no {name}")),
                _ => sql_error("22P02", format!("'{text}' is no valid {name}")),
            });
            lit(ScalarValue::try_from_array(&converted?, 0)?)
        } else {
            let (scope, to) = (Arc::clone(self), to.clone());
            let udf = Udf::new(format!("cast to {name} in {}", self.zone.name()), data_type.clone());
            let udf = if from.is_string() { udf.stable() } else { udf };
            udf.by_column(vec![value], move |columns| convert(&columns[0], &to, modifier, &scope))
        };
        Ok(marked(Typed { expr, data_type }, to))
    }
}

/// Leaves a trace of a type that Arrow cannot tell from another.
fn marked(value: Typed, pg_type: &Type) -> Typed {
    let scalar = element_of(pg_type).unwrap_or_else(|| pg_type.clone());
    if !is_name_of_oid(&scalar) && !matches!(scalar, Type::OID | Type::NAME | Type::CHAR) {
        return value;
    }
    let data_type = value.data_type.clone();
    let udf = Udf::new(pg_type.name(), data_type.clone()).of_type(pg_type.clone());
    Typed { expr: udf.by_column(vec![value], |columns| Ok(Arc::clone(&columns[0]))), data_type }
}

/// Returns the text of a string literal. In PostgreSQL such a literal takes its type from where it stands.
pub fn literal_text(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Literal(ScalarValue::Utf8(Some(text)), _) => Some(text),
        _ => None,
    }
}
