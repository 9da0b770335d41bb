//! From input columns to the values that are compared.

mod attribute;
mod domain;
mod expression;
mod input_column;

pub use attribute::{Attribute, DayVoter, day_order};
pub use domain::{Domain, Values, normalized};
pub use expression::{Expression, Pairing, derive, with_pairings};
pub use input_column::InputColumn;
