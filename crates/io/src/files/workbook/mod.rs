//! `COPY ... TO 'file.xlsx'`.

mod cells;
mod format;
mod sheet;

pub use self::format::WorkbookFormat;
