//! The hits of left rows, between the search that finds them and the step that resolves them.

use rayon::prelude::*;

use crate::constraints::{Components, Entities};
use crate::error::Result;
use crate::runtime::{Memory, Reservation};
use crate::topk::{Hit, Outcome};

/// What a pair takes while its probability is worked out.
const RIVAL_BYTES: usize = 80;
const ROW_BYTES: usize = size_of::<Vec<Hit>>() + size_of::<u32>() + size_of::<Outcome>() + Components::ROW_BYTES;

/// These are only integers, so they can be gathered from many segments or machines.
pub struct Candidates {
    /// For each left row, its hits from the best down. It is `None` until the row has been searched.
    lists: Vec<Option<Vec<Hit>>>,
    /// For each left row, the first one that is known to have the same values.
    pub(super) originals: Vec<u32>,
    reservation: Reservation,
}

impl Candidates {
    pub fn new(left_rows: usize, memory: &Memory) -> Result<Self> {
        let reservation = memory.reserve(left_rows * ROW_BYTES)?;
        Ok(Self { lists: vec![None; left_rows], originals: (0..left_rows as u32).collect(), reservation })
    }

    pub fn get(&self, row: u32) -> Option<&[Hit]> {
        self.lists[row as usize].as_deref()
    }

    pub fn set(&mut self, row: u32, hits: Vec<Hit>) -> Result<()> {
        self.reservation.grow(hits.len() * RIVAL_BYTES)?;
        self.lists[row as usize] = Some(hits);
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.lists.len()
    }

    /// The row must have been searched.
    pub(super) fn of(&self, row: u32) -> &[Hit] {
        debug_assert!(self.get(row).is_some(), "a row is resolved without its candidates");
        self.get(row).unwrap_or_default()
    }

    /// Makes the hit the last of the row's list, unless it is in it.
    pub(super) fn include(&mut self, row: u32, hit: Hit) {
        let hits = self.lists[row as usize].get_or_insert_default();
        hits.extend(Some(hit).filter(|hit| !hits.contains(hit)));
    }

    /// Two left rows are connected if they have a candidate in common.
    pub(super) fn components(&self, entities: Option<&Entities>) -> Components {
        let of_row = |left: u32| self.of(left).iter().map(move |hit| (Entities::of(entities, hit.row), left));
        let mut by_right: Vec<(u32, u32)> = (0..self.len() as u32).flat_map(of_row).collect();
        by_right.par_sort_unstable();
        let neighbours = by_right.windows(2).filter(|two| two[0].0 == two[1].0);
        Components::of(self.len(), neighbours.map(|two| [two[0].1, two[1].1]))
    }
}
