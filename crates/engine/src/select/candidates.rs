//! The hits of left rows, between the search that finds them and the step that resolves them.

use crate::error::Result;
use crate::runtime::{Memory, Reservation};
use crate::topk::{Hit, Outcome};

/// What a pair takes while its probability is worked out.
const RIVAL_BYTES: usize = 80;

/// These are only integers, so they can be gathered from many segments or machines.
pub struct Candidates {
    /// For each left row, its hits from the best down. It is `None` until the row has been searched.
    lists: Vec<Option<Vec<Hit>>>,
    reservation: Reservation,
}

impl Candidates {
    pub fn new(left_rows: usize, memory: &Memory) -> Result<Self> {
        let reservation = memory.reserve(left_rows * (size_of::<Vec<Hit>>() + size_of::<Outcome>()))?;
        Ok(Self { lists: vec![None; left_rows], reservation })
    }

    pub fn get(&self, row: u32) -> Option<&[Hit]> {
        self.lists[row as usize].as_deref()
    }

    pub fn set(&mut self, row: u32, hits: Vec<Hit>) -> Result<()> {
        self.reservation.grow(hits.len() * RIVAL_BYTES)?;
        self.lists[row as usize] = Some(hits);
        Ok(())
    }

    /// All rows must have been searched.
    pub(super) fn into_lists(self) -> (Vec<Vec<Hit>>, Reservation) {
        debug_assert!(self.lists.iter().all(Option::is_some), "a row is resolved without its candidates");
        (self.lists.into_iter().map(Option::unwrap_or_default).collect(), self.reservation)
    }
}
