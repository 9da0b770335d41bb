//! CSV files and worksheets. Both are grids: rows of text cells under a header.

mod cell;
mod cell_count;
mod column_type;
mod decoder;
mod delimited;
mod header;
mod headless;
mod layout;
mod merged_cells;
mod number_format;
mod row;
mod sheet_cell;
mod short_rows;
mod spaced_quotes;
mod worksheet;

pub use self::decoder::GridDecoder;
