//! A column's values in the prepared form of each measure, made when first needed and then kept.

use std::any::Any;
use std::sync::Arc;

use rayon::prelude::*;

use super::contract::{Measure, Operand, Value};
use crate::column::Strings;
use crate::device::simd::prefetch;
use crate::error::Result;
use crate::runtime::{BuiltOnce, Cancel, Memory, Reservation};

/// Values are prepared this many at a time, so that a memory limit is noticed early.
const VALUES_PER_STEP: usize = 1 << 16;

/// What measures have derived from one list of values: prepared values, and similarity indexes.
pub struct MeasureCache {
    pub(super) memory: Memory,
    /// Whether these left values are searched for again and again, so that what is found for them is kept too.
    pub is_searched_often: bool,
    entries: BuiltOnce,
}

impl MeasureCache {
    pub fn new(memory: &Memory) -> Self {
        Self { memory: memory.clone(), is_searched_often: false, entries: BuiltOnce::default() }
    }

    pub(super) fn get_or_build<T: Any + Send + Sync>(
        &self,
        is_wanted: impl Fn(&T) -> bool,
        build: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        self.entries.get_or_build(is_wanted, build)
    }
}

/// One side's distinct values of an attribute, with their cache.
#[derive(Clone, Copy)]
pub struct ValueList<'a> {
    pub texts: &'a Strings,
    pub cache: &'a MeasureCache,
}

impl<'a> ValueList<'a> {
    #[inline]
    pub fn get(self, index: u32) -> Value<'a> {
        Value { texts: self.texts, index }
    }

    pub(super) fn prepared<M: Measure>(self) -> Result<Arc<PreparedValues<M>>> {
        self.cache.get_or_build(|_| true, || PreparedValues::build(self.texts, &self.cache.memory))
    }
}

/// Values that are no attribute's, with their cache.
pub struct OwnedValues {
    pub texts: Strings,
    cache: MeasureCache,
    _reservation: Reservation,
}

impl OwnedValues {
    pub fn new(texts: Strings, memory: &Memory) -> Result<Self> {
        Ok(Self { _reservation: memory.reserve(texts.bytes())?, texts, cache: MeasureCache::new(memory) })
    }

    pub fn list(&self) -> ValueList<'_> {
        ValueList { texts: &self.texts, cache: &self.cache }
    }
}

pub(super) struct PreparedValues<M: Measure> {
    values: Vec<M::Prepared>,
    _reservation: Reservation,
}

impl<M: Measure> PreparedValues<M> {
    fn build(texts: &Strings, memory: &Memory) -> Result<Self> {
        let mut reservation = memory.reserve(texts.len() * size_of::<M::Prepared>())?;
        let (mut values, cancel) = (Vec::with_capacity(texts.len()), Cancel::current());
        for start in (0..texts.len()).step_by(VALUES_PER_STEP) {
            let step = start..texts.len().min(start + VALUES_PER_STEP);
            // After a cancel the rest is skipped, and the check throws all away.
            let text = |index: usize| cancel.check().map_or("", |()| texts.get(index));
            values.par_extend(step.into_par_iter().map(|index| M::prepare(text(index))));
            cancel.check()?;
            reservation.grow(values[start..].iter().map(M::heap_bytes).sum())?;
        }
        Ok(Self { values, _reservation: reservation })
    }

    #[inline]
    pub fn prefetch(&self, index: u32) {
        prefetch(&self.values, index as usize);
    }

    /// The value must be from the list that was prepared.
    #[inline]
    pub fn operand<'a>(&'a self, value: Value<'a>) -> Operand<'a, M> {
        Operand { value, prepared: &self.values[value.index as usize] }
    }
}
