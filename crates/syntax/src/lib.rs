//! Helpers for SQL syntax trees, which the SQL functions, the server and the importer of Splink's models share.
//!
//! This crate is a part of `datafusion-linkage`, and has no stable API of its own.

mod ctes;
mod fragments;
mod placeholders;
mod tables;
mod walk;

pub use self::ctes::written_out_tables;
pub use fragments::{fragment_parser, parse_expression, parse_model_expression, split_sql, without_parentheses};
pub use placeholders::{placeholder_index, replace_placeholder};
pub use tables::plain_table;
pub use walk::{each_expression, each_part, each_table};
