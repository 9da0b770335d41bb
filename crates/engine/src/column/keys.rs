//! Finds rows by their keys, in the keys' own type.

use arrow::array::{Array, ArrayRef, UInt32Array, make_comparator};
use arrow::compute::{SortOptions, cast, concat, take};
use rayon::prelude::*;

use super::rank::Rank;
use super::rows::{Rows, slice_bytes};
use crate::error::Result;

const KEYS_PER_JOB: usize = 4096;

/// The keys of an input in ascending order, so that a key's place is its row's rank. They must be unique and not NULL.
pub struct SortedKeys(Option<ArrayRef>);

impl SortedKeys {
    pub fn of(rows: &Rows) -> Result<Self> {
        if rows.keys.is_empty() {
            return Ok(Self(None));
        }
        let keys = concat(&Vec::from_iter(rows.keys.iter().map(AsRef::as_ref)))?;
        Ok(Self(Some(match &rows.key_order {
            Some(order) => take(&keys, &UInt32Array::from(order.clone()), None)?,
            None => keys,
        })))
    }

    pub fn bytes(&self) -> usize {
        self.0.as_ref().map_or(0, slice_bytes)
    }

    /// Returns the rank of each wanted key that is here. A number of another type must have exactly a key's value.
    pub fn find(&self, wanted: &ArrayRef) -> Result<Vec<Option<Rank>>> {
        let Some(keys) = &self.0 else { return Ok(vec![None; wanted.len()]) };
        let converted = cast(wanted, keys.data_type())?;
        // A cast may round a stray number to a key, which casting it back shows.
        let restored = if wanted.data_type().is_numeric() { &cast(&converted, wanted.data_type())? } else { wanted };
        let options = SortOptions::default();
        let (to_wanted, to_restored) =
            (make_comparator(keys, &converted, options)?, make_comparator(wanted, restored, options)?);
        let find = |index: usize| {
            let (mut start, mut end) = (0, keys.len());
            while start < end {
                let middle = start.midpoint(end);
                (start, end) = if to_wanted(middle, index).is_lt() { (middle + 1, end) } else { (start, middle) };
            }
            let is_found = start < keys.len() && to_wanted(start, index).is_eq() && to_restored(index, index).is_eq();
            is_found.then_some(Rank::new(start as u32))
        };
        Ok((0..wanted.len()).into_par_iter().with_min_len(KEYS_PER_JOB).map(find).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{Float64Array, Int16Array};
    use arrow::datatypes::DataType;

    use super::*;

    #[test]
    fn a_key_has_the_rank_that_counting_the_smaller_ones_gives() {
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let mut keys = Vec::from_iter(-20..20i16);
            random.shuffle(&mut keys);
            keys.truncate(random.usize(..30));
            let mut order = Vec::from_iter(0..keys.len() as u32);
            order.sort_by_key(|&position| keys[position as usize]);
            let chunks = keys.chunks(7).map(|chunk| Arc::new(Int16Array::from(chunk.to_vec())) as ArrayRef).collect();
            let rows = Rows { keys: chunks, key_order: Some(order), ..Rows::unordered(keys.len(), Vec::new()) };

            let halves = (-50..50).map(|halves| Some(f64::from(halves) / 2.0));
            let wanted: Vec<Option<f64>> = halves.chain([None, Some(65_537.0)]).collect();
            let rank = |wanted: &Option<f64>| {
                let key = keys.iter().find(|&&key| Some(f64::from(key)) == *wanted)?;
                Some(Rank::new(keys.iter().filter(|&other| other < key).count() as u32))
            };
            let (sorted, floats) = (SortedKeys::of(&rows).unwrap(), Float64Array::from(wanted.clone()));
            for data_type in [DataType::Float64, DataType::Decimal128(9, 1)] {
                let found = sorted.find(&cast(&floats, &data_type).unwrap()).unwrap();
                assert_eq!(found, Vec::from_iter(wanted.iter().map(rank)), "{keys:?}");
            }
        }
    }
}
