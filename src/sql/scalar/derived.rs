//! Scalar functions that give a value in another form, such as a name's parts. The automatic choice of comparisons
//! writes them. They give NULL where there is no such form, and never fail on a value.

use std::sync::Arc;

use arrow::array::StringArray;
use arrow::datatypes::DataType;
use datafusion::common::plan_err;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use linkage_engine::column::{Column, Interner, Kind};
use linkage_engine::link::derive;
use linkage_engine::text::Derivation;
use linkage_io::error::{count_in, from_engine};

use crate::sql::help::documentation;

#[derive(Debug, PartialEq, Eq, Hash)]
struct DerivedFunction {
    derivation: Derivation,
    signature: Signature,
}

pub fn functions() -> impl Iterator<Item = ScalarUDF> {
    let function =
        |derivation| DerivedFunction { derivation, signature: Signature::variadic_any(Volatility::Immutable) };
    Derivation::ALL.into_iter().map(function).map(ScalarUDF::from)
}

/// The arguments are spelled as they are while a model is learned, and not as a cast would.
pub fn as_columns(call: &ScalarFunctionArgs) -> Result<(Vec<Column>, usize)> {
    let arrays = ColumnarValue::values_to_arrays(&call.args)?;
    let columns = arrays.iter().map(|array| Interner::column_of(array).map_err(from_engine)).collect::<Result<_>>()?;
    Ok((columns, arrays.first().map_or(0, |array| array.len())))
}

impl ScalarUDFImpl for DerivedFunction {
    fn name(&self) -> &str {
        self.derivation.signature().0
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn documentation(&self) -> Option<&Documentation> {
        documentation(self.name())
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        let (name, arguments) = self.derivation.signature();
        if !arguments.contains(&types.len()) {
            return plan_err!("{name} takes {} arguments", count_in(&arguments));
        }
        match types.iter().find(|own| Kind::of(own).is_none()) {
            Some(nested) => plan_err!("{name} takes texts, numbers and dates, and not the type {nested}"),
            None => Ok(DataType::Utf8),
        }
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let (columns, rows) = as_columns(&call)?;
        let results = derive(self.derivation, &columns, rows);
        let results = results.texts().map(|text| (!text.is_empty()).then_some(text));
        Ok(ColumnarValue::Array(Arc::new(results.collect::<StringArray>())))
    }
}
