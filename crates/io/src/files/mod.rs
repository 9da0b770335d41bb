//! Quoted paths as tables. DataFusion reads Parquet and Arrow. Text files and spreadsheets carry no
//! types, so they are read from end to end to infer their schema before a query is planned over them.

mod columnar;
mod decoder;
mod encoding;
mod format;
mod grid;
mod inferred_table;
mod json;
mod lakehouse;
mod listing;
#[cfg(unix)]
mod local_store;
mod location;
mod named_columns;
mod pattern;
mod pipes;
mod reader;
mod root;
#[cfg(feature = "s3")]
mod s3;
mod schema_inference;
mod stores;
mod table;
mod unchanged;
mod workbook;

pub use self::format::{Format, compression_of, quoting_advice, table_name};
pub use self::listing::{Listing, files_in, is_hidden, may_be_note};
pub use self::location::Location;
pub use self::pipes::{SavedPipes, is_pipe};
pub use self::reader::with_bytes;
pub use self::root::Root;
#[cfg(feature = "fuzzing")]
pub use self::schema_inference::read_in_memory;
pub use self::stores::Stores;
pub use self::table::FileTable;
pub use self::unchanged::check_unchanged;
pub use self::workbook::WorkbookFormat;
