//! The seam for comparisons from another tool's model, whose levels are not our tests.
//!
//! The engine encodes such a comparison's columns as [`Reading::Cells`](crate::link::model::Reading::Cells), and
//! leaves every decision about a pair of values to the importer.

use std::sync::Arc;

use arrow::datatypes::DataType;

pub use super::level_weight::{LevelWeight, ValueWeights};
pub use super::near_levels::{NearSearch, is_worth_listing};
use crate::column::Strings;
use crate::error::{Error, Result};
pub use crate::link::measure::CloseTexts;
use crate::runtime::{Cancel, Memory};

/// Turns the definition in [`Comparison::imported`](crate::link::model::Comparison::imported) into its scorer.
pub type Importer = fn(&str, ImportInputs<'_>) -> Result<Arc<dyn ImportedScorer>>;

/// The importer of a caller whose models have no imported comparisons.
pub fn no_importer(_definition: &str, _inputs: ImportInputs<'_>) -> Result<Arc<dyn ImportedScorer>> {
    Err(Error::Other("the model has an imported comparison, and no importer was given".into()))
}

pub struct ImportInputs<'a> {
    /// For each side, the type of the values in each of the comparison's columns, or in their lists.
    pub types: [Vec<&'a DataType>; 2],
    /// The right side's distinct values, in the order of their codes.
    pub right_values: &'a Strings,
    /// For each side, all its distinct values with their numbers of rows. In a self-join the left list is empty.
    pub counts: [Vec<(&'a str, usize)>; 2],
    pub memory: &'a Memory,
}

pub trait ImportedScorer: Send + Sync {
    /// Prepares a batch's distinct left values, which `memory` pays for.
    fn bind(self: Arc<Self>, left_values: &Strings, memory: &Memory) -> Result<Box<dyn ImportedPairs>>;

    fn near_search(&self) -> NearSearch;
}

/// Scores the pairs of some left values, given by their index, and the right values, given by their code.
pub trait ImportedPairs: Send + Sync {
    fn decide(&self, left: u32, right: u32) -> LevelWeight;

    /// The search skips pairs by these weights, so `differ` must be no less than any other right value's weight.
    fn value_weights(&self, left: u32) -> ValueWeights;

    /// For each of these left values, lists some right values, and gives the most that any different one weighs that is
    /// not among them.
    fn near_values(&self, left: &[u32], cancel: &Cancel) -> Result<Vec<(Vec<u32>, i32)>>;
}
