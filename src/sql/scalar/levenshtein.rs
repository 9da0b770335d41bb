//! `levenshtein`, as DataFusion has it, except that a cancel stops it in the middle of long texts.

use arrow::datatypes::DataType;
use datafusion::error::Result;
use datafusion::functions::string::levenshtein::LevenshteinFunc;
use datafusion::logical_expr::{ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDFImpl, Signature};
use linkage_engine::text::Edits;

use super::text::edit_distances;

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Levenshtein(LevenshteinFunc);

impl ScalarUDFImpl for Levenshtein {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        self.0.return_type(types)
    }

    fn documentation(&self) -> Option<&Documentation> {
        self.0.documentation()
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        edit_distances(&call.args, Edits::Levenshtein)?.cast_to(call.return_type(), None)
    }
}
