//! The DataFusion extension.
//!
//! `parse` turns the call of a table function into a node of `logical`. `physical` turns that node into
//! the execution plan of `exec`, which drives an operator of the engine.

pub mod exec;
pub mod help;
mod listener;
pub mod logical;
mod most_common;
mod parse;
pub mod physical;
mod register;
mod scalar;
mod settings;

pub use self::exec::install_cache;
pub use self::listener::{listener_of, set_listener};
pub use self::parse::{
    GROUP_PREFIX, MAX_QUESTIONS, PREFIXES, Parameters, VERDICT, is_name, items, named_arguments, parse_script,
    parse_statements, parse_with_parameters,
};
pub use self::register::register;
pub use self::scalar::WithoutSecrets;
pub use self::settings::parse_bytes;
