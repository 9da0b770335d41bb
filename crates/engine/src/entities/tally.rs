//! What all forms of `MATCH_QUALITY` share: how keys are compared, and the counts with their ratios.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array};
use arrow::datatypes::{DataType, Field};

use crate::column::Kind;
use crate::link::values::Domain;

pub const COUNTS: [&str; 3] = ["true_positives", "false_positives", "false_negatives"];

/// A truth file from CSV may hold as numbers the keys that are text in the data.
pub fn key_domain(kinds: [Kind; 2]) -> Domain {
    if kinds.contains(&Kind::Number) { Domain::Number } else { Domain::Raw }
}

pub fn fields() -> impl Iterator<Item = Field> {
    let ratios = ["precision", "recall", "f1"].map(|name| Field::new(name, DataType::Float64, true));
    COUNTS.map(|name| Field::new(name, DataType::Int64, false)).into_iter().chain(ratios)
}

/// Precision, recall and F1 from the [`COUNTS`]. Each is `None` if it is a share of nothing.
pub fn ratios([found, wrong, missed]: [f64; 3]) -> [Option<f64>; 3] {
    [wrong, missed, f64::midpoint(wrong, missed)].map(|rest| (found + rest > 0.0).then(|| found / (found + rest)))
}

/// The columns of [`fields`], with a row for each of these [`COUNTS`].
pub fn columns(counts: &[[i64; 3]]) -> impl Iterator<Item = ArrayRef> {
    let count = |index: usize| Arc::new(Int64Array::from_iter_values(counts.iter().map(|own| own[index]))) as ArrayRef;
    let ratio = |index: usize| {
        let values = counts.iter().map(|own| ratios(own.map(|count| count as f64))[index]);
        Arc::new(values.collect::<Float64Array>()) as ArrayRef
    };
    [0, 1, 2].map(count).into_iter().chain([0, 1, 2].map(ratio))
}
