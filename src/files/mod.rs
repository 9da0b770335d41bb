//! Quoted paths as tables. DataFusion reads Parquet and Arrow. Text files and spreadsheets carry no
//! types, so they are read from end to end to infer their schema before a query is planned over them.

mod columnar;
mod decoder;
mod encoding;
mod format;
mod grid;
mod inferred_table;
mod json;
mod listing;
mod pattern;
mod reader;
mod root;
#[cfg(feature = "s3")]
pub mod s3;
mod schema_inference;
mod table;
mod unchanged;
mod unmarked_text;
mod workbook;

pub use self::format::{quoting_advice, table_name};
pub use self::listing::{is_hidden, version_of};
#[cfg(feature = "report")]
pub use self::reader::with_bytes;
pub use self::root::Root;
#[cfg(feature = "fuzzing")]
pub use self::schema_inference::read_in_memory;
pub use self::table::FileTable;
pub use self::unchanged::check_unchanged;
pub use self::workbook::WorkbookFormat;
