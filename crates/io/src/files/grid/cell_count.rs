//! Counts a worksheet's cells of one kind, for a warning.

use rust_xlsxwriter::utility::column_number_to_name;

#[derive(Default)]
pub struct CellCount {
    count: u64,
    /// The row and column of the first cell, from 0.
    first: Option<(u32, u32)>,
}

impl CellCount {
    pub fn add(&mut self, position: (u32, u32)) {
        self.count += 1;
        self.first.get_or_insert(position);
    }

    pub fn warning(&self, text: &str) -> Option<String> {
        let (row, column) = self.first?;
        let first = format!("{}{}", column_number_to_name(u16::try_from(column).ok()?), u64::from(row) + 1);
        Some(format!("{text} ({} in all, from {first} on)", self.count))
    }
}
