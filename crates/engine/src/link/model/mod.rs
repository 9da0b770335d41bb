//! What decides a pair's weight and status: the model's types, its file format, and ready-made models.

mod call;
mod cleaning;
pub mod file;
pub mod library;
mod preset;
pub mod sql;
mod thresholds;
mod types;

pub use self::call::ComparisonCall;
pub use self::cleaning::{Cleaning, Normalize};
pub use self::preset::ekr;
pub use self::thresholds::{LINK_PROBABILITY, Minimums, Status, Thresholds};
pub use self::types::{
    Comparison, Frequency, Implication, Level, MAX_LEVELS, Model, Rarity, Reading, check_probability,
};
pub use super::measure::{Test, TestKind};
pub use super::rivals::Population;
