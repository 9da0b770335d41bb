//! Right rows that are known to be one entity, such as the aliases of a person.

use hashbrown::HashSet;

use crate::column::{Groups, Rows, StringSet};
use crate::error::Result;
use crate::runtime::{Memory, Reservation};

/// Rows go by their ranks, and an entity by its first row.
pub struct Entities {
    of_row: Vec<u32>,
    rows: Groups,
    _reservation: Reservation,
}

impl Entities {
    /// A row with a gap in this column is an entity by itself.
    pub fn read(right: &Rows, column: usize, memory: &Memory) -> Result<Self> {
        let texts: Vec<&str> = right.columns[column].texts().map(str::trim).collect();
        let (mut names, mut first_rows) = (StringSet::default(), vec![0]);
        let entity = |(row, position): (u32, usize)| {
            if texts[position].is_empty() {
                return row;
            }
            let number = names.insert(texts[position]) as usize;
            first_rows.resize(names.len(), row);
            first_rows[number]
        };
        let of_row: Vec<u32> = (0..).zip(right.positions()).map(entity).collect();
        let rows = Groups::collect(right.len, of_row.iter().copied().zip(0..));
        Ok(Self { _reservation: memory.reserve(size_of_val(&of_row[..]) + rows.bytes())?, of_row, rows })
    }

    /// What competes for a left row, and what left rows compete for.
    #[inline]
    pub fn of(entities: Option<&Self>, row: u32) -> u32 {
        entities.map_or(row, |entities| entities.of_row[row as usize])
    }

    /// All rows of this row's entity.
    pub fn rows_with(&self, row: u32) -> &[u32] {
        self.rows.get(self.of_row[row as usize] as usize)
    }

    /// Keeps the first item of each entity.
    pub fn keep_first<T>(&self, items: &mut Vec<T>, row_of: impl Fn(&T) -> u32) {
        if items.len() > 1 {
            let mut seen = HashSet::new();
            items.retain(|item| seen.insert(self.of_row[row_of(item) as usize]));
        }
    }
}
