//! Scalar functions that take a name apart and put a date together. The automatic choice of comparisons writes them.
//! They give NULL where there is no such part, and never fail on a value.

use std::sync::Arc;

use arrow::array::StringArray;
use arrow::datatypes::DataType;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, TypeSignature, Volatility,
};
use linkage_engine::column::Interner;
use linkage_engine::text::any_date;
use linkage_engine::text::names::NamePart;
use linkage_io::error::from_engine;

use crate::sql::help::documentation;

#[derive(Debug, PartialEq, Eq, Hash)]
struct PartsFunction {
    /// The function that has none is `join_date`.
    name_part: Option<NamePart>,
    signature: Signature,
}

pub fn functions() -> [ScalarUDF; 4] {
    [Some(NamePart::Given), Some(NamePart::Family), Some(NamePart::Generation), None].map(|name_part| {
        let types = match name_part {
            Some(NamePart::Generation) => vec![vec![DataType::Utf8]],
            Some(_) => vec![vec![DataType::Utf8], vec![DataType::Utf8, DataType::Boolean]],
            None => vec![vec![DataType::Utf8; 3]],
        };
        let signature = Signature::one_of(types.into_iter().map(TypeSignature::Exact).collect(), Volatility::Immutable);
        PartsFunction { name_part, signature }.into()
    })
}

impl ScalarUDFImpl for PartsFunction {
    fn name(&self) -> &str {
        self.name_part.map_or("join_date", NamePart::function)
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn documentation(&self) -> Option<&Documentation> {
        documentation(self.name())
    }

    fn return_type(&self, _types: &[DataType]) -> Result<DataType> {
        Ok(DataType::Utf8)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let arrays = ColumnarValue::values_to_arrays(&call.args)?;
        let columns =
            arrays.iter().map(|array| Interner::column_of(array).map_err(from_engine)).collect::<Result<Vec<_>>>()?;
        let texts: Vec<Vec<&str>> = columns.iter().map(|column| column.texts().collect()).collect();
        let of_row = |row: usize| match self.name_part {
            Some(part) => part.of(texts[0][row], texts.get(1).is_some_and(|flags| flags[row] == "true")),
            None => any_date::join([0, 1, 2].map(|part| texts[part][row])),
        };
        let results = (0..texts[0].len()).map(|row| Some(of_row(row)).filter(|text| !text.is_empty()));
        Ok(ColumnarValue::Array(Arc::new(results.collect::<StringArray>())))
    }
}
