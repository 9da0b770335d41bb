//! Rows of text cells, as CSV files and worksheets both yield them.

use std::collections::BTreeMap;

use csv::ByteRecord;

use crate::error::Result;

/// Without this limit, a quote that is never closed would pull the rest of the file into memory.
pub const MAX_ROW_BYTES: usize = 64 << 20;

/// A callback that gets the number of a row's last line, and the row.
pub type OnRow<'a> = dyn FnMut(u64, &ByteRecord) -> Result<()> + 'a;

/// The number of a row's last line, and the row.
pub type NumberedRow = (u64, ByteRecord);

pub fn is_filled(cell: &[u8]) -> bool {
    !cell.trim_ascii().is_empty()
}

pub fn is_blank(row: &ByteRecord) -> bool {
    !is_filled(row.as_slice())
}

/// Counts the row's cells up to the last one that is filled.
pub fn used_width(row: &ByteRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| !is_filled(cell)).count()
}

/// Returns the most common width and how often it occurs. A tie goes to the larger width.
pub fn most_common_width(widths: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    widths.for_each(|width| *counts.entry(width).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or_default()
}
