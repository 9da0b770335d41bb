//! From input columns to the values that are compared.

mod attribute;
mod domain;
mod input_column;

pub use attribute::{Attribute, DayVoter};
pub use domain::{Domain, Values};
pub use input_column::InputColumn;
