//! What scores take from the whole right side, whichever part of it is being searched.

use std::sync::Arc;

use super::dictionary::Dictionary;
use crate::link::measure::MeasureCache;
use crate::runtime::Memory;

pub struct Frequencies {
    /// There is one for each comparison, at least.
    pub dictionaries: Arc<[Dictionary]>,
    /// For each dictionary, what has been counted over all its values, such as their words.
    pub caches: Vec<MeasureCache>,
}

impl Frequencies {
    pub fn new(dictionaries: &Arc<[Dictionary]>, memory: &Memory) -> Arc<Self> {
        let caches = dictionaries.iter().map(|_| MeasureCache::new(memory)).collect();
        Arc::new(Self { dictionaries: Arc::clone(dictionaries), caches })
    }
}
