//! Finds the rows that repeat an earlier one.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// For each of `len` rows, the first one that has the same values. `values_of` appends numbers that stand for those.
pub fn originals(len: usize, values_of: impl Fn(u32, &mut Vec<u32>)) -> Vec<u32> {
    let (mut firsts, hasher, mut originals) = (HashTable::with_capacity(len), RandomState::default(), vec![0; len]);
    let (mut own, mut other) = (Vec::new(), Vec::new());
    for row in 0..len as u32 {
        own.clear();
        values_of(row, &mut own);
        let hash = hasher.hash_one(&own);
        let is_same = |&(first_hash, first): &(u64, u32)| {
            other.clear();
            if first_hash == hash {
                values_of(first, &mut other);
            }
            first_hash == hash && other == own
        };
        originals[row as usize] = firsts.entry(hash, is_same, |first| first.0).or_insert((hash, row)).get().1;
    }
    originals
}
