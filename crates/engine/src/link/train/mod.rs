//! Learning a model without labels.
//!
//! `u` is counted in random pairs. Expectation maximisation over a sample of left rows then tells which pairs match.
//! It needs only the pairs that could be matches, and the search finds exactly those, so there are no blocking rules
//! to bias it. Last, a regression fits the weights to those pairs and to their rivals.

mod estimate;
mod estimate_u;
mod expectation_maximisation;
mod implications;
mod level_chances;
mod moved_values;
mod pairs;
mod regression;
mod relatives;
mod trainer;
mod training_data;
mod value_rarity;
mod warnings;

pub use trainer::train;
pub use training_data::TrainingData;
