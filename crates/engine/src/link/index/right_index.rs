//! The right side's codes, with the structures that searches derive from them.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::hash_index::LazyIndex;
use super::right_codes::RightCodes;
use crate::column::Rows;
use crate::device::AlignedArray;
use crate::error::Result;
use crate::link::attribute_set::AttributeSet;
use crate::link::measure::{MeasureCache, ValueList};
use crate::link::values::Attribute;
use crate::runtime::Memory;

/// The codes never change. Everything else is a cache that follows from them alone, is built on demand, and stays
/// valid for whoever holds it. So several queries, with different models, can search one index at once.
pub struct RightIndex {
    pub codes: Arc<RightCodes>,
    memory: Memory,
    by_row: Mutex<Option<Arc<AlignedArray>>>,
    hash_indexes: Mutex<HashMap<AttributeSet, Arc<LazyIndex>>>,
    /// One for each attribute.
    measure_caches: Vec<MeasureCache>,
}

impl RightIndex {
    pub fn build(rows: &Rows, attributes: &[Attribute], memory: &Memory) -> Result<Self> {
        Ok(Self {
            codes: Arc::new(RightCodes::encode(rows, attributes, memory)?),
            memory: memory.clone(),
            by_row: Mutex::default(),
            hash_indexes: Mutex::default(),
            measure_caches: attributes.iter().map(|_| MeasureCache::new(memory)).collect(),
        })
    }

    /// An attribute's distinct values, in the order of their codes.
    #[inline]
    pub fn values(&self, attribute: usize) -> ValueList<'_> {
        ValueList { texts: self.codes.dictionaries[attribute].texts(), cache: &self.measure_caches[attribute] }
    }

    /// The codes row by row, so that a candidate costs one cache miss. The first call builds them on the thread
    /// pool, and so must not come from one of its threads.
    pub fn by_row(&self) -> Result<Arc<AlignedArray>> {
        let mut by_row = self.by_row.lock();
        match &*by_row {
            Some(rows) => Ok(Arc::clone(rows)),
            None => Ok(Arc::clone(by_row.insert(Arc::new(self.codes.transposed(&self.memory)?)))),
        }
    }

    pub fn hash_index(&self, attributes: AttributeSet) -> Arc<LazyIndex> {
        let new = || Arc::new(LazyIndex::new(Arc::clone(&self.codes), attributes, self.memory.clone()));
        Arc::clone(self.hash_indexes.lock().entry(attributes).or_insert_with(new))
    }

    pub fn has_built_hash_index(&self, attributes: AttributeSet) -> bool {
        self.hash_indexes.lock().get(&attributes).is_some_and(|index| index.is_built())
    }

    /// Drops the hash indexes that no search holds, and so gives their memory back. Earlier models may have built
    /// many that the present one has no use for.
    pub fn evict_unused_hash_indexes(&self) {
        self.hash_indexes.lock().retain(|_, index| Arc::strong_count(index) > 1);
    }
}
