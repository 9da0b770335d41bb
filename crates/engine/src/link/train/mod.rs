//! Learning a model without labels.
//!
//! `u` is counted in random pairs. `m` and the prior come from expectation maximisation over a sample
//! of left rows. Its expectation step needs only the pairs that could be matches, and the search finds
//! exactly those, so there are no blocking rules to bias it.

mod choose_comparisons;
mod column_profile;
mod estimate_u;
mod expectation_maximisation;
mod implications;
mod sample;
mod trainer;
mod training_data;

pub use choose_comparisons::{Inference, choose_comparisons};
pub use sample::RowHashes;
pub use trainer::train;
pub use training_data::TrainingData;
