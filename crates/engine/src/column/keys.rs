//! Finds rows by their keys, in the keys' own type.

use std::hash::BuildHasher;

use arrow::array::{Array, ArrayRef, UInt32Array, make_comparator};
use arrow::compute::{SortOptions, cast, concat, take};
use arrow::row::{RowConverter, SortField};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rayon::prelude::*;

use super::rank::Rank;
use super::rows::{Rows, slice_bytes};
use crate::error::Result;

const KEYS_PER_JOB: usize = 4096;

/// The keys of an input, which must be unique and not NULL.
#[derive(Default)]
pub struct KeyIndex {
    /// They are in ascending order, so that a key's place is its row's rank.
    keys: Option<ArrayRef>,
    ranks: HashTable<u32>,
    hasher: RandomState,
}

impl KeyIndex {
    pub fn of(rows: &Rows) -> Result<Self> {
        let mut index = Self::default();
        if rows.keys.is_empty() {
            return Ok(index);
        }
        let keys = concat(&Vec::from_iter(rows.keys.iter().map(AsRef::as_ref)))?;
        let keys = match &rows.key_order {
            Some(order) => take(&keys, &UInt32Array::from(order.clone()), None)?,
            None => keys,
        };
        let (hashes, mut ranks) = (index.hashes(&keys)?, HashTable::with_capacity(keys.len()));
        (0..).zip(&hashes).for_each(|(rank, &hash)| _ = ranks.insert_unique(hash, rank, |&rank| hashes[rank as usize]));
        (index.keys, index.ranks) = (Some(keys), ranks);
        Ok(index)
    }

    /// Arrow's row format gives a value of any type as bytes.
    fn hashes(&self, keys: &ArrayRef) -> Result<Vec<u64>> {
        let (converter, mut hashes) =
            (RowConverter::new(vec![SortField::new(keys.data_type().clone())])?, vec![0; keys.len()]);
        hashes.par_chunks_mut(KEYS_PER_JOB).enumerate().try_for_each(|(job, hashes)| -> Result<()> {
            let rows = converter.convert_columns(&[keys.slice(job * KEYS_PER_JOB, hashes.len())])?;
            hashes.iter_mut().zip(&rows).for_each(|(hash, row)| *hash = self.hasher.hash_one(row.data()));
            Ok(())
        })?;
        Ok(hashes)
    }

    pub fn bytes(&self) -> usize {
        self.keys.as_ref().map_or(0, slice_bytes) + self.ranks.allocation_size()
    }

    /// Returns the rank of each wanted key that is here. A number of another type must have exactly a key's value.
    pub fn find(&self, wanted: &ArrayRef) -> Result<Vec<Option<Rank>>> {
        let Some(keys) = &self.keys else { return Ok(vec![None; wanted.len()]) };
        let converted = cast(wanted, keys.data_type())?;
        // A cast may round a stray number to a key, which casting it back shows.
        let restored = if wanted.data_type().is_numeric() { &cast(&converted, wanted.data_type())? } else { wanted };
        let options = SortOptions::default();
        let (to_wanted, to_restored) =
            (make_comparator(keys, &converted, options)?, make_comparator(wanted, restored, options)?);
        let find = |(index, hash): (usize, u64)| {
            let rank = self.ranks.find(hash, |&rank| to_wanted(rank as usize, index).is_eq())?;
            to_restored(index, index).is_eq().then_some(Rank::new(*rank))
        };
        Ok(self.hashes(&converted)?.into_par_iter().enumerate().with_min_len(KEYS_PER_JOB).map(find).collect())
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
            let (index, floats) = (KeyIndex::of(&rows).unwrap(), Float64Array::from(wanted.clone()));
            for data_type in [DataType::Float64, DataType::Decimal128(9, 1)] {
                let found = index.find(&cast(&floats, &data_type).unwrap()).unwrap();
                assert_eq!(found, Vec::from_iter(wanted.iter().map(rank)), "{keys:?}");
            }
        }
    }
}
