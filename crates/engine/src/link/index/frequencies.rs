//! What scores take from the whole right side, whichever part of it is being searched.

use std::sync::Arc;

use super::dictionary::Dictionary;
use crate::error::Result;
use crate::link::measure::MeasureCache;
use crate::link::values::Attribute;
use crate::runtime::{Memory, Reservation};

pub struct Frequencies {
    /// There is one for each comparison, at least.
    dictionaries: Arc<[Dictionary]>,
    /// Where a dictionary holds lists, this counts their elements.
    of_elements: Vec<Option<Dictionary>>,
    /// For each dictionary, what has been counted over all its values, such as their words.
    pub caches: Vec<MeasureCache>,
    _reservation: Reservation,
}

impl Frequencies {
    pub fn new(dictionaries: &Arc<[Dictionary]>, attributes: &[Attribute], memory: &Memory) -> Result<Arc<Self>> {
        let of_elements =
            |(own, attribute): (&Dictionary, &Attribute)| attribute.has_lists().then(|| own.of_elements());
        let of_elements: Vec<_> = dictionaries.iter().zip(attributes).map(of_elements).collect();
        let _reservation = memory.reserve(of_elements.iter().flatten().map(Dictionary::bytes).sum())?;
        let caches = dictionaries.iter().map(|_| MeasureCache::new(memory)).collect();
        Ok(Arc::new(Self { dictionaries: Arc::clone(dictionaries), of_elements, caches, _reservation }))
    }

    #[inline]
    pub fn of(&self, comparison: usize) -> &Dictionary {
        self.of_elements[comparison].as_ref().unwrap_or(&self.dictionaries[comparison])
    }
}
