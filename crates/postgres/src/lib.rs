//! Makes DataFusion answer as PostgreSQL does. It knows nothing of sockets, nor of record linkage.
//!
//! A query passes through these modules in turn:
//!
//! 1. `syntax` parses it, names its columns, and rewrites what needs no types.
//! 2. `planner` and `functions` plan what depends on types, while DataFusion builds the logical plan.
//! 3. `rules` mend the finished plan.
//! 4. `result_column` describes the result, and writes its values.
//!
//! This crate is a part of `datafusion-linkage`, and has no stable API of its own.

mod backend;
mod catalog;
mod convert;
mod error;
mod functions;
mod identifiers;
mod identity;
mod lineage;
mod object_names;
mod planner;
mod result_column;
mod rules;
mod scope;
mod settings;
mod syntax;
mod translate;
mod udf;
mod values;

pub use self::backend::{Backend, Backends};
pub use self::catalog::{Catalog, install_catalog};
pub use self::error::SqlError;
pub use self::identifiers::name_of;
pub use self::identity::{DATABASE, USER};
pub use self::result_column::ResultColumn;
pub use self::scope::Scope;
pub use self::settings::{Lifetime, Settings};
pub use self::syntax::{Dialect, parse_statement};
pub use self::translate::translate;
pub use self::values::{element_of, pg_type_of, read_array, written_type};
