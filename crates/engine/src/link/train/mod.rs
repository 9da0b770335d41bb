//! Learning a model without labels. ARCHITECTURE.md explains the steps under "Learning".
//!
//! Any class of alike pairs fits a mixture well, be it households or persons, so a likelihood cannot tell what the
//! entity is. That is settled first, as a *ceiling* on each pair's odds. The weights are then fitted under it.
//! People's decisions come last, and move those weights as far as they call for.

mod bridges;
mod ceiling;
mod constants;
mod cut;
mod estimate;
mod estimate_u;
mod fit;
mod implied_columns;
mod leeway;
mod lessons;
mod level_chances;
mod likeness;
mod matrix;
mod moved_values;
mod movers;
mod pairs;
mod questions;
mod regression;
mod relatives;
mod sample;
mod settled;
mod teaching;
mod trainer;
mod training_data;
mod traits;
mod value_rarity;
mod warnings;

pub use questions::Question;
pub use trainer::{Trained, train};
pub use training_data::TrainingData;
