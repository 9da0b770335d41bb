//! The values of a table that are no structs: its plain columns, and the fields within the others.

use arrow::datatypes::{DataType, Fields};
use datafusion::common::{Column, DFSchema};
use datafusion::logical_expr::{Expr, lit};
use linkage_engine::column::element_type;
use linkage_engine::link::model::sql::{identifier, literal};

use crate::sql::scalar::{FIELD_VALUES, field_type};

#[derive(Clone)]
pub struct Leaf {
    /// A field's name is its path, such as `address.town`.
    pub name: String,
    pub expr: Expr,
    /// This is valid in any `SELECT`.
    pub sql: String,
    /// A field within a list has a list of values.
    pub data_type: DataType,
}

impl Leaf {
    pub fn of_column(column: Column, data_type: DataType) -> Self {
        Self { name: column.name.clone(), sql: identifier(&column.name), expr: column.into(), data_type }
    }

    pub fn all(schema: &DFSchema) -> Vec<Self> {
        let columns = schema.columns().into_iter().zip(schema.fields());
        columns.flat_map(|(column, field)| Self::of_column(column, field.data_type().clone()).with_fields()).collect()
    }

    fn with_fields(self) -> Vec<Self> {
        let Some(fields) = fields_of(&self.data_type) else { return vec![self] };
        let field = |name: &String| {
            Some(Self {
                name: format!("{}.{name}", self.name),
                expr: FIELD_VALUES.call(vec![self.expr.clone(), lit(name)]),
                sql: format!("field_values({}, {})", self.sql, literal(name)),
                data_type: field_type(&self.data_type, name)?,
            })
        };
        fields.iter().filter_map(|own| field(own.name())).flat_map(Self::with_fields).collect()
    }
}

fn fields_of(data_type: &DataType) -> Option<&Fields> {
    if let DataType::Struct(fields) = data_type { Some(fields) } else { fields_of(element_type(data_type)?) }
}
