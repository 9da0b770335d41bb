//! A model applied to a right index: the weight of any pair of rows.

mod comparison_scorer;
mod curve;
mod encoded_pairs;
mod given_frequencies;
pub mod imported;
mod inputs;
mod left_rows;
mod left_values;
mod level_weight;
mod loss_tables;
mod near_cache;
mod near_levels;
mod near_searcher;
mod near_table;
mod near_values;
mod right_sample;
mod scorer;
mod value_pairs;

pub use curve::{Curve, Grade};
pub use encoded_pairs::EncodedPairs;
pub use given_frequencies::GivenFrequencies;
pub use inputs::ScoringInputs;
pub use left_rows::{LeftRow, LeftRows, UNMATCHABLE, codes_of_column};
pub use left_values::LeftValues;
pub use loss_tables::{LossTables, RowLosses, SieveTerm};
pub use near_cache::NEAR_BYTES_PER_ROW;
pub use near_table::{NearRow, NearTable};
pub use near_values::{NearLists, NearValues};
pub use right_sample::RightSample;
pub use scorer::{RowPair, Scorer};
