//! Imports Splink's saved models. They keep Splink's rules: values count as they are written, conditions mean what
//! they do in DuckDB, and frequencies are counted over all inputs.
//!
//! [`read`] turns Splink's JSON into the engine's model, and [`import`] is what the engine calls to score its
//! comparisons. This crate is a part of `datafusion-linkage`, and has no stable API of its own.

mod casts;
mod cell;
mod columns;
mod comparison;
mod decimal;
mod expression;
mod functions;
mod model;
mod near;
mod requirement;
mod rules;
mod scorer;
mod time_format;
mod translate;

pub use model::{RuleUse, is_model, read};
pub use scorer::import;
