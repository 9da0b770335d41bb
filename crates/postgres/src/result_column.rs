//! A column of a result, as a client is told of it and gets it.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringArray};
use arrow::datatypes::{DataType, Field};
use datafusion::error::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::AnalyzerRule;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercion;
use postgres_types::Type;

use crate::error::unsupported;
use crate::identifiers::shown_name;
use crate::lineage::column_type;
use crate::scope::Scope;
use crate::values::{
    NO_MODIFIER, arrow_type, element_of, is_name_of_oid, pg_type_of, sent_type, strict_cast, type_modifier,
    write_arrays, write_text,
};

#[derive(Clone)]
pub struct ResultColumn {
    pub name: String,
    pub pg_type: Type,
    pub modifier: i32,
    /// The type in the plan.
    pub data_type: DataType,
    scope: Arc<Scope>,
}

impl ResultColumn {
    pub fn all_of(plan: &LogicalPlan, scope: &Arc<Scope>) -> Vec<Self> {
        // Until its types are coerced, a CASE or UNION has the type of its first branch. If coercion fails here, it
        // fails again, and is reported, when the query starts.
        let coerced = TypeCoercion::new().analyze(plan.clone(), scope.base.config_options());
        let column = |(index, field): (usize, &Arc<Field>)| {
            let declared = column_type(plan, index).and_then(|pg_type| {
                let held = arrow_type(&pg_type, NO_MODIFIER, &scope.zone).unwrap_or(DataType::Utf8);
                is_alike(&held, field.data_type()).then_some((pg_type, held))
            });
            let (pg_type, data_type) =
                declared.unwrap_or_else(|| (pg_type_of(field.data_type()), field.data_type().clone()));
            let name = shown_name(plan.schema().field(index).name()).to_owned();
            Self { name, pg_type, modifier: type_modifier(&data_type), data_type, scope: Arc::clone(scope) }
        };
        coerced.as_ref().unwrap_or(plan).schema().fields().iter().enumerate().map(column).collect()
    }

    /// Returns this column in the type of the other one.
    pub fn sent_as(&self, other: &Self) -> Self {
        Self { scope: Arc::clone(&self.scope), ..other.clone() }
    }

    /// The bytes of each value in binary form, or -1 if they vary.
    pub fn size(&self) -> i16 {
        match self.pg_type {
            Type::BOOL | Type::CHAR => 1,
            Type::INT2 => 2,
            Type::INT4 | Type::OID | Type::FLOAT4 | Type::DATE => 4,
            Type::INT8 | Type::FLOAT8 | Type::TIME | Type::TIMESTAMP | Type::TIMESTAMPTZ => 8,
            Type::INTERVAL => 16,
            _ => -1,
        }
    }

    /// Returns the values in an Arrow type whose binary form is that of the column's type.
    pub fn binary_values(&self, values: &ArrayRef) -> Result<ArrayRef> {
        match sent_type(&self.data_type) {
            Some(data_type) if data_type != DataType::Utf8 => strict_cast(values, &data_type),
            _ => Ok(Arc::new(write_text(values, &self.scope.zone)?)),
        }
    }

    pub fn texts(&self, values: &ArrayRef) -> Result<StringArray> {
        self.check_style()?;
        let values = self.binary_values(values)?;
        match (&self.pg_type, element_of(&self.pg_type)) {
            (pg_type, _) if is_name_of_oid(pg_type) => Ok(self.scope.names_of(pg_type, &values)),
            (_, Some(element)) if is_name_of_oid(&element) => {
                let lists = values.as_list::<i32>();
                Ok(write_arrays(lists, &self.scope.names_of(&element, lists.values())))
            }
            (&Type::OID_VECTOR | &Type::INT2_VECTOR, _) => {
                let texts = write_text(&values, &self.scope.zone)?;
                Ok(texts.iter().map(|text| Some(text?.trim_matches(['{', '}']).replace(',', " "))).collect())
            }
            _ => write_text(&values, &self.scope.zone),
        }
    }

    /// The server writes each type in one style only, and a client that has set another would misread it.
    fn check_style(&self) -> Result<()> {
        let (setting, written) = match element_of(&self.pg_type).unwrap_or_else(|| self.pg_type.clone()) {
            Type::DATE | Type::TIMESTAMP | Type::TIMESTAMPTZ => ("datestyle", "iso"),
            Type::INTERVAL => ("intervalstyle", "postgres"),
            _ => return Ok(()),
        };
        let wanted = self.scope.settings.value(setting).split(',').next().unwrap_or_default();
        if wanted.eq_ignore_ascii_case(written) { Ok(()) } else { Err(unsupported(format!("the {setting} {wanted}"))) }
    }
}

fn is_alike(one: &DataType, other: &DataType) -> bool {
    match (one, other) {
        (DataType::List(one), DataType::List(other)) => is_alike(one.data_type(), other.data_type()),
        _ => (one.is_string() && other.is_string()) || one == other,
    }
}
