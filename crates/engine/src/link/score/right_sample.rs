//! A scorer for a few right rows, which takes little memory however large the right side is.

use super::inputs::ScoringInputs;
use super::scorer::Scorer;
use crate::column::Subset;
use crate::error::Result;
use crate::link::model::Model;
use crate::runtime::Memory;

pub struct RightSample {
    pub scorer: Scorer,
    /// The scorer's right rows, as the whole right side numbers them.
    rows: Subset,
}

impl RightSample {
    /// The rows may come in any order, and more than once.
    pub fn new(inputs: &ScoringInputs, rows: Vec<u32>, model: &Model, memory: &Memory) -> Result<Self> {
        let rows = Subset::of(rows);
        Ok(Self { scorer: Scorer::new(&inputs.part(rows.rows(), memory)?, model, None, memory)?, rows })
    }

    /// The scorer's number for one of the sampled rows.
    pub fn place(&self, row: u32) -> u32 {
        self.rows.place(row)
    }
}
