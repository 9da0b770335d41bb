//! CSV files and worksheets. Both are grids: rows of text cells under a header.

mod cell;
mod column_type;
mod decoder;
mod delimited;
mod header;
mod layout;
mod row;
mod worksheet;

pub use self::decoder::GridDecoder;
