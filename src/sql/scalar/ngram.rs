//! `ngram_similarity(x, y)` and `NGRAM_MATCH(x, y, t)`, evaluated row by row. In a join condition
//! the optimizer replaces them by the operator.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array};
use arrow::datatypes::{DataType, Float64Type};
use datafusion::common::plan_err;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility,
};
use linkage_engine::column::{Interner, holds_text};
use linkage_engine::ngram::{NgramMatch, check_threshold, default_similarities};
use linkage_io::error::from_engine;

use crate::sql::help::documentation;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct NgramFunction {
    /// Whether the function is `NGRAM_MATCH`, which compares the similarity with a threshold.
    pub is_condition: bool,
    signature: Signature,
}

impl NgramFunction {
    pub fn similarity() -> Self {
        Self { is_condition: false, signature: Signature::user_defined(Volatility::Immutable) }
    }

    pub fn condition() -> Self {
        Self { is_condition: true, ..Self::similarity() }
    }
}

impl ScalarUDFImpl for NgramFunction {
    fn name(&self) -> &str {
        if self.is_condition { "ngram_match" } else { "ngram_similarity" }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn documentation(&self) -> Option<&Documentation> {
        documentation(self.name())
    }

    /// Declaring that NULL gives NULL lets DataFusion move the condition from WHERE into an outer join.
    fn is_strict(&self) -> bool {
        true
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        match types {
            [x, y] if holds_text(x) && holds_text(y) => Ok(types.to_vec()),
            [x, y, t] if self.is_condition && holds_text(x) && holds_text(y) && (t.is_numeric() || t.is_null()) => {
                Ok(vec![x.clone(), y.clone(), DataType::Float64])
            }
            _ => plan_err!(
                "{} takes two texts or lists of texts{}",
                self.name(),
                if self.is_condition { ", and a threshold" } else { "" }
            ),
        }
    }

    fn return_type(&self, _types: &[DataType]) -> Result<DataType> {
        Ok(if self.is_condition { DataType::Boolean } else { DataType::Float64 })
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let rows = call.number_rows;
        // A constant stays one row, so that it is split into grams once.
        let as_array = |value: &ColumnarValue| match value {
            ColumnarValue::Array(array) => Ok(Arc::clone(array)),
            ColumnarValue::Scalar(constant) => constant.to_array(),
        };
        let arguments: Vec<ArrayRef> = call.args.iter().map(as_array).collect::<Result<_>>()?;
        let nulls: Vec<_> = arguments.iter().filter_map(|array| array.logical_nulls()).collect();
        let is_valid = |row: usize| nulls.iter().all(|nulls| nulls.is_valid(row.min(nulls.len() - 1)));
        let [x, y] = [&arguments[0], &arguments[1]].map(|array| Interner::column_of(array).map_err(from_engine));
        let similarities = default_similarities([&x?, &y?], rows).map_err(from_engine)?;
        let similarities =
            similarities.into_iter().enumerate().map(|(row, similarity)| is_valid(row).then_some(similarity));
        if !self.is_condition {
            return Ok(ColumnarValue::Array(Arc::new(similarities.collect::<Float64Array>())));
        }
        let threshold = |row: usize| match arguments.get(2) {
            Some(thresholds) => {
                check_threshold(thresholds.as_primitive::<Float64Type>().value(row.min(thresholds.len() - 1)))
                    .map_err(from_engine)
            }
            None => Ok(NgramMatch::default().threshold),
        };
        let passes = similarities
            .enumerate()
            .map(|(row, similarity)| similarity.map(|similarity| Ok(similarity >= threshold(row)?)).transpose());
        Ok(ColumnarValue::Array(Arc::new(passes.collect::<Result<BooleanArray>>()?)))
    }
}
