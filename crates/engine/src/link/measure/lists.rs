//! Values that are lists. Such a value is one text of its distinct elements in sorted order, so that equal lists get
//! one code. Measures and their indexes see only the elements.

use std::sync::Arc;

use super::contract::Value;
use super::prepared::{MeasureCache, ValueList};
use crate::column::{Groups, StringSet};
use crate::error::{Result, invalid};
use crate::runtime::Reservation;

pub const ELEMENT_SEPARATOR: char = '\u{1e}';
/// Each element of one list meets each of the other, so a pair takes time by the square of this.
pub const MAX_ELEMENTS: usize = 1000;

/// A value that is no list is its own only element.
pub fn elements(value: &str) -> impl Iterator<Item = &str> + Clone {
    value.split_terminator(ELEMENT_SEPARATOR)
}

/// The distinct elements of one side's values.
pub struct Lists {
    elements: StringSet,
    cache: MeasureCache,
    of_value: Groups,
    /// For each element, the values that hold it.
    holders: Groups,
    _reservation: Reservation,
}

impl Lists {
    /// The first call takes the values apart, and keeps the result in their cache. `name` is that of their column.
    pub fn of(values: ValueList<'_>, name: &str) -> Result<Arc<Self>> {
        values.cache.get_or_build(|_| true, || Self::build(values, name))
    }

    fn build(values: ValueList<'_>, name: &str) -> Result<Self> {
        let (mut all, mut of_value) = (StringSet::default(), Groups::default());
        values.texts.iter().for_each(|value| of_value.push(elements(value).map(|element| all.insert(element))));
        if let Some(len) = of_value.iter().map(<[u32]>::len).find(|&len| len > MAX_ELEMENTS) {
            invalid!(
                "a list of {name} has {len} elements; the most that can be compared one by one is {MAX_ELEMENTS}. Compare it with overlap({name})"
            );
        }
        let (holders, memory) = (of_value.inverted(all.len()), &values.cache.memory);
        let _reservation = memory.reserve(all.bytes() + of_value.bytes() + holders.bytes())?;
        let mut cache = MeasureCache::new(memory);
        cache.is_searched_often = values.cache.is_searched_often;
        Ok(Self { elements: all, cache, of_value, holders, _reservation })
    }

    #[inline]
    pub fn elements(&self) -> ValueList<'_> {
        ValueList { texts: self.elements.strings(), cache: &self.cache }
    }

    /// The elements of the value that has this index.
    #[inline]
    pub fn of_value(&self, index: u32) -> impl Iterator<Item = Value<'_>> {
        self.of_value.get(index as usize).iter().map(|&element| self.elements().get(element))
    }

    pub fn holders(&self, element: u32) -> &[u32] {
        self.holders.get(element as usize)
    }

    pub fn find(&self, element: &str) -> Option<u32> {
        self.elements.find(element)
    }
}
