//! The distinct values of a batch of left rows. They depend on no model, so training reads its sample once.

use std::sync::Arc;

use rayon::prelude::*;

use super::inputs::ScoringInputs;
use crate::column::Rows;
use crate::error::Result;
use crate::link::index::{MISSING, codes_of_rows};
use crate::link::measure::{MeasureCache, ValueList};
use crate::link::values::Values;
use crate::runtime::{Memory, Reservation};

const VALUES_PER_JOB: usize = 4096;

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
    cache: Arc<MeasureCache>,
}

impl LeftValues {
    pub fn read(rows: &Rows, inputs: &ScoringInputs, memory: &Memory) -> Result<Self> {
        Self::read_with(rows, inputs, memory, |position, values, codes| {
            let is_on_right = |&entry: &u32| entry == 0 || codes[entry as usize] != MISSING;
            let texts = inputs.right.values(position).texts;
            if rows.len < inputs.right.codes.len || !values.entries.iter().all(is_on_right) {
                return LeftAttribute::new(values, codes, Arc::new(MeasureCache::new(memory)));
            }
            // This is so within one table. Numbered as on the right, the values need not be prepared a second time.
            let values = Values { texts: texts.clone(), entries: codes_of_rows(&values, &codes) };
            LeftAttribute::new(values, (0..texts.len() as u32).collect(), inputs.right.measure_cache(position))
        })
    }

    /// Keeps what searches find for these values, whatever the model. It is for a small sample.
    pub fn searched_often(rows: &Rows, inputs: &ScoringInputs, memory: &Memory) -> Result<Self> {
        Self::read_with(rows, inputs, memory, |_, values, codes| {
            let mut cache = MeasureCache::new(memory);
            cache.is_searched_often = true;
            LeftAttribute::new(values, codes, Arc::new(cache))
        })
    }

    /// `attribute` takes an attribute's position, its distinct values, and their codes.
    fn read_with(
        rows: &Rows,
        inputs: &ScoringInputs,
        memory: &Memory,
        attribute: impl Fn(usize, Values, Vec<u32>) -> LeftAttribute + Sync,
    ) -> Result<Self> {
        let read = |position: usize| {
            let (values, dictionary) =
                (inputs.attributes[position].left_values(rows), &inputs.right.codes.dictionaries[position]);
            let code = |index: usize| dictionary.find(values.texts.get(index)).unwrap_or(MISSING);
            let codes = (0..values.texts.len()).into_par_iter().with_min_len(VALUES_PER_JOB).map(code).collect();
            attribute(position, values, codes)
        };
        let attributes: Vec<_> = (0..inputs.attributes.len()).into_par_iter().with_max_len(1).map(read).collect();
        Ok(Self { _reservation: memory.reserve(attributes.iter().map(LeftAttribute::bytes).sum())?, attributes })
    }
}

impl LeftAttribute {
    fn new(values: Values, codes: Vec<u32>, cache: Arc<MeasureCache>) -> Self {
        let mut counts = vec![0u8; values.texts.len()];
        values.entries.iter().for_each(|&entry| counts[entry as usize] = counts[entry as usize].saturating_add(1));
        Self { values, codes, counts, cache }
    }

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
