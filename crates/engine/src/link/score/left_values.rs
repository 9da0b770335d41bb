//! The distinct values of a batch of left rows. They depend on no model, so training reads its sample once.

use rayon::prelude::*;

use super::inputs::ScoringInputs;
use crate::column::Rows;
use crate::error::Result;
use crate::link::index::{MISSING, codes_of_rows};
use crate::link::measure::{MeasureCache, ValueList};
use crate::link::values::Values;
use crate::runtime::{Memory, Reservation};

pub struct LeftValues {
    pub attributes: Vec<LeftAttribute>,
    _reservation: Reservation,
}

pub struct LeftAttribute {
    pub values: Values,
    /// For each distinct value, its code on the right, or [`MISSING`] if no right row holds it.
    pub codes: Vec<u32>,
    /// For each distinct value, the number of rows that hold it, up to 255.
    counts: Vec<u8>,
    cache: MeasureCache,
}

impl LeftValues {
    pub fn read(rows: &Rows, inputs: &ScoringInputs, memory: &Memory) -> Result<Self> {
        let read = |position: usize| {
            let (values, dictionary) =
                (inputs.attributes[position].left_values(rows), &inputs.right.codes.dictionaries[position]);
            let codes = values.texts.iter().map(|text| dictionary.find(text).unwrap_or(MISSING)).collect();
            let mut counts = vec![0u8; values.texts.len()];
            values.entries.iter().for_each(|&entry| counts[entry as usize] = counts[entry as usize].saturating_add(1));
            LeftAttribute { values, codes, counts, cache: MeasureCache::new(memory) }
        };
        let attributes: Vec<_> = (0..inputs.attributes.len()).into_par_iter().with_max_len(1).map(read).collect();
        Ok(Self { _reservation: memory.reserve(attributes.iter().map(LeftAttribute::bytes).sum())?, attributes })
    }

    /// Keeps what searches find for these values, whatever the model. It is for a small sample.
    pub fn searched_often(mut self) -> Self {
        self.attributes.iter_mut().for_each(|attribute| attribute.cache.is_searched_often = true);
        self
    }
}

impl LeftAttribute {
    #[inline]
    pub fn list(&self) -> ValueList<'_> {
        ValueList { texts: &self.values.texts, cache: &self.cache }
    }

    pub fn codes_of_rows(&self) -> Vec<u32> {
        codes_of_rows(&self.values, &self.codes)
    }

    pub fn is_repeated(&self, index: u32) -> bool {
        self.counts[index as usize] > 1
    }

    fn bytes(&self) -> usize {
        self.values.texts.bytes()
            + size_of_val(&self.values.entries[..])
            + size_of_val(&self.codes[..])
            + self.counts.len()
    }
}
