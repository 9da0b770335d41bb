//! Gives each row of a merged range the value that the sheet shows there. The file holds it only in the first.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use calamine::Dimensions;
use csv::ByteRecord;

use super::cell_count::CellCount;
use super::row::{is_blank, is_filled};

pub struct MergedCells {
    /// The ranges that no row has reached yet, the next one last.
    coming: Vec<Dimensions>,
    /// For the first column of each range that has begun, its last row and its value.
    open: BTreeMap<usize, (u32, Vec<u8>)>,
    /// The ranges that lie within the table. A title across the sheet is none of them.
    pub in_rows: CellCount,
}

impl MergedCells {
    pub fn new(mut ranges: Vec<Dimensions>) -> Self {
        ranges.sort_unstable_by_key(|range| Reverse(range.start));
        Self { coming: ranges, open: BTreeMap::new(), in_rows: CellCount::default() }
    }

    /// The rows must come in their order. One without a value of its own stays blank, or it would repeat a record.
    pub fn fill<'a>(&mut self, line: u32, row: &'a ByteRecord) -> Cow<'a, ByteRecord> {
        self.open.retain(|_, (last, _)| *last >= line);
        while let Some(Dimensions { start, end }) = self.coming.pop_if(|range| range.start.0 <= line) {
            let Some(value) = row.get(start.1 as usize).filter(|value| start.0 == line && is_filled(value)) else {
                continue;
            };
            self.open.insert(start.1 as usize, (end.0, value.to_vec()));
            if end.0 > line || row.iter().filter(|cell| is_filled(cell)).nth(1).is_some() {
                self.in_rows.add(start);
            }
        }
        let Some((&last_column, _)) = self.open.last_key_value().filter(|_| !is_blank(row)) else {
            return Cow::Borrowed(row);
        };
        let cell = |column: usize| self.open.get(&column).map(|(_, value)| &value[..]).or(row.get(column));
        Cow::Owned((0..row.len().max(last_column + 1)).map(|column| cell(column).unwrap_or_default()).collect())
    }
}
