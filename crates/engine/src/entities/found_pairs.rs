//! The pairs that a clustering is given.

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Float64Type;

use crate::column::{KeyIndex, Rank};
use crate::error::Result;
use crate::runtime::{Code, Listener};

/// Rows are numbered in the order of their keys.
#[derive(Default)]
pub struct FoundPairs {
    /// Each pair with the number that the merge rule goes by.
    pub pairs: Vec<([u32; 2], f64)>,
    /// For each pair, its row in the table.
    pub sources: Vec<u32>,
    /// Each is a row, and a copy of it that has no pairs of its own.
    pub copies: Vec<[u32; 2]>,
    /// The replaced rows that do not link to their earlier version.
    pub estranged: Vec<u32>,
}

impl FoundPairs {
    /// The table starts with two keys. If a search has found the pairs, it has a `number` too, and may have `is_copy`.
    /// A row that is paired with itself is then an estranged one.
    pub fn read(table: &RecordBatch, keys: &KeyIndex, listener: &dyn Listener) -> Result<Self> {
        let numbers = table.column_by_name("number").map(|numbers| numbers.as_primitive::<Float64Type>());
        let copies = table.column_by_name("is_copy").map(|flags| flags.as_boolean());
        let (mut found, mut strays) = (Self::default(), 0);
        for (index, (a, b)) in keys.find(table.column(0))?.into_iter().zip(keys.find(table.column(1))?).enumerate() {
            match (a.map(Rank::row), b.map(Rank::row)) {
                (Some(a), Some(b)) if a == b => found.estranged.extend(numbers.map(|_| a)),
                (Some(a), Some(b)) => {
                    found.copies.extend(copies.is_some_and(|flags| flags.value(index)).then_some([a, b]));
                    found.pairs.push(([a.min(b), a.max(b)], numbers.map_or(0.0, |numbers| numbers.value(index))));
                    found.sources.push(index as u32);
                }
                _ => strays += 1,
            }
        }
        if strays > 0 {
            listener
                .tell(Code::UnknownKeys, &format!("{strays} pairs name a key that the table lacks, and were left out"));
        }
        Ok(found)
    }

    /// The pairs that have one of these rows.
    pub fn touching(&self, is_wanted: &[bool]) -> Vec<([u32; 2], f64)> {
        self.pairs.iter().copied().filter(|(pair, _)| pair.iter().any(|&row| is_wanted[row as usize])).collect()
    }
}
