//! The best right rows for each left row, over all segments that have been searched.

use std::cmp::Reverse;

use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;

/// The score of a right row, and its position in the whole right side.
pub type ShortlistEntry = (i64, usize);

pub struct Shortlist {
    /// The lists are indexed by left row and then by pass. Each has its best entry first.
    lists: Vec<Vec<Vec<ShortlistEntry>>>,
    reservation: MemoryReservation,
}

impl Shortlist {
    pub fn new(left_rows: usize, reservation: MemoryReservation) -> Self {
        Self { lists: vec![Vec::new(); left_rows], reservation }
    }

    /// Merges the entries into the row's list, and keeps the best `depth`. Keys break ties, but cannot be
    /// compared across segments, so all entries that tie with the last are kept too.
    pub fn add(
        &mut self,
        row: u32,
        pass: usize,
        entries: impl Iterator<Item = ShortlistEntry>,
        depth: usize,
    ) -> Result<()> {
        let passes = &mut self.lists[row as usize];
        if passes.len() <= pass {
            self.reservation.try_grow((pass + 1 - passes.len()) * size_of::<Vec<ShortlistEntry>>())?;
            passes.resize(pass + 1, Vec::new());
        }
        let list = &mut passes[pass];
        let old_capacity = list.capacity();
        list.extend(entries);
        list.sort_unstable_by_key(|&(score, position)| (Reverse(score), position));
        list.dedup();
        if let Some(&(min_score, _)) = list.get(depth - 1) {
            list.retain(|&(score, _)| score >= min_score);
        }
        self.reservation.try_grow((list.capacity() - old_capacity) * size_of::<ShortlistEntry>())
    }

    /// Returns whether one of the row's lists has reached `depth`, so that further candidates may have been cut.
    pub fn is_full(&self, row: u32, depth: usize) -> bool {
        self.lists[row as usize].iter().any(|list| list.len() >= depth)
    }

    /// Returns the distinct positions of all shortlisted right rows, in ascending order.
    pub fn positions(&self) -> Vec<usize> {
        let mut positions: Vec<usize> = self.lists.iter().flatten().flatten().map(|&(_, position)| position).collect();
        positions.sort_unstable();
        positions.dedup();
        positions
    }
}
