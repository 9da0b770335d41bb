//! The right side's codes, with the structures that searches derive from them.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::fingerprints::Fingerprints;
use super::hash_index::LazyIndex;
use super::right_codes::{RightCodes, TILE};
use crate::column::Rows;
use crate::device::AlignedArray;
use crate::error::Result;
use crate::link::attribute_set::AttributeSet;
use crate::link::measure::{Axis, MeasureCache, ValueList};
use crate::link::values::Attribute;
use crate::runtime::{BuiltOnce, Memory};

/// The copies of the fingerprints in the orders of hash indexes may take this much for each right row.
pub const REORDERED_BYTES_PER_ROW: usize = 96;

/// The codes never change. Everything else is a cache that follows from them alone, is built on demand, and stays
/// valid for whoever holds it. So several queries, with different models, can search one index at once.
pub struct RightIndex {
    pub codes: Arc<RightCodes>,
    memory: Memory,
    /// The codes by row, and the fingerprints.
    derived: BuiltOnce,
    axes: Vec<Option<Axis>>,
    /// Pays for the hash indexes' fingerprints, which a search can do without.
    reordered_memory: Memory,
    hash_indexes: Mutex<HashMap<AttributeSet, Arc<LazyIndex>>>,
    /// One for each attribute.
    measure_caches: Vec<Arc<MeasureCache>>,
}

impl RightIndex {
    pub fn build(rows: &Rows, attributes: &[Attribute], memory: &Memory) -> Result<Self> {
        Ok(Self::new(RightCodes::encode(rows, attributes, memory)?, attributes, memory))
    }

    pub fn new(codes: RightCodes, attributes: &[Attribute], memory: &Memory) -> Self {
        Self {
            memory: memory.clone(),
            derived: BuiltOnce::default(),
            axes: attributes.iter().map(|attribute| attribute.axis).collect(),
            reordered_memory: memory.at_most(codes.len.next_multiple_of(TILE) * REORDERED_BYTES_PER_ROW),
            hash_indexes: Mutex::default(),
            measure_caches: attributes.iter().map(|_| Arc::new(MeasureCache::new(memory))).collect(),
            codes: Arc::new(codes),
        }
    }

    /// An attribute's distinct values, in the order of their codes.
    #[inline]
    pub fn values(&self, attribute: usize) -> ValueList<'_> {
        ValueList { texts: self.codes.dictionaries[attribute].texts(), cache: &self.measure_caches[attribute] }
    }

    /// The cache of [`Self::values`].
    pub fn measure_cache(&self, attribute: usize) -> Arc<MeasureCache> {
        Arc::clone(&self.measure_caches[attribute])
    }

    /// The codes row by row, so that a candidate costs one cache miss.
    pub fn by_row(&self) -> Result<Arc<AlignedArray>> {
        self.derived.get_or_build(|_| true, || self.codes.transposed(&self.memory))
    }

    pub fn fingerprints(&self) -> Result<Arc<Fingerprints>> {
        self.derived.get_or_build(|_| true, || Fingerprints::build(&self.codes, &self.axes, &self.memory))
    }

    pub fn hash_index(&self, attributes: AttributeSet) -> Arc<LazyIndex> {
        let (codes, memory, reordered_memory) = (&self.codes, &self.memory, &self.reordered_memory);
        let new = || Arc::new(LazyIndex::new(Arc::clone(codes), attributes, memory.clone(), reordered_memory.clone()));
        Arc::clone(self.hash_indexes.lock().entry(attributes).or_insert_with(new))
    }

    pub fn built_hash_indexes(&self) -> Vec<AttributeSet> {
        self.hash_indexes
            .lock()
            .iter()
            .filter(|(_, index)| index.is_built())
            .map(|(&attributes, _)| attributes)
            .collect()
    }

    /// Drops the hash indexes that are neither wanted nor held by a search, and so gives their memory back. Earlier
    /// models may have built many that the present one has no use for.
    pub fn evict_hash_indexes(&self, is_wanted: impl Fn(AttributeSet) -> bool) {
        self.hash_indexes.lock().retain(|&attributes, index| is_wanted(attributes) || Arc::strong_count(index) > 1);
    }
}
