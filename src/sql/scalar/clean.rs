//! `clean`, which gives a value as a comparison's `normalize` leaves it.

use std::sync::Arc;

use arrow::array::StringArray;
use arrow::datatypes::DataType;
use datafusion::common::plan_err;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use linkage_engine::column::Kind;
use linkage_engine::link::model::Normalize;
use linkage_engine::link::normalized;
use linkage_io::error::list;

use super::derived::as_columns;
use crate::sql::help::documentation;

#[derive(Debug, PartialEq, Eq, Hash)]
struct Clean(Signature);

pub fn function() -> ScalarUDF {
    Clean(Signature::any(2, Volatility::Immutable)).into()
}

impl ScalarUDFImpl for Clean {
    fn name(&self) -> &str {
        "clean"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn documentation(&self) -> Option<&Documentation> {
        documentation(self.name())
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        match types.iter().find(|own| Kind::of(own).is_none()) {
            Some(nested) => plan_err!("clean takes texts, numbers and dates, and not the type {nested}"),
            None => Ok(DataType::Utf8),
        }
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let word = if let ColumnarValue::Scalar(word) = &call.args[1] { word.try_as_str().flatten() } else { None };
        let is_meant = |(known, _): &(&str, Normalize)| word.is_some_and(|word| word.eq_ignore_ascii_case(known));
        let Some((_, by)) = Normalize::WORDS.into_iter().find(is_meant) else {
            let words = list(Normalize::WORDS.map(|(word, _)| format!("'{word}'")));
            return plan_err!("the second argument of clean is one of: {words}");
        };
        let cleaned = as_columns(&call)?.0[0].map_values(|text, out| *out = normalized(text, by));
        let texts = cleaned.texts().map(|text| (!text.is_empty()).then_some(text));
        Ok(ColumnarValue::Array(Arc::new(texts.collect::<StringArray>())))
    }
}
