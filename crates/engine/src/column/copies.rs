//! Finds the rows that repeat an earlier one.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use rayon::prelude::*;

/// For each of `len` rows, the first one that has the same values. `values_of` appends numbers that stand for those.
pub fn originals(len: usize, values_of: impl Fn(u32, &mut Vec<u32>) + Sync) -> Vec<u32> {
    let hasher = RandomState::default();
    let with_hash = |values: &mut Vec<u32>, row: u32| {
        values.clear();
        values_of(row, values);
        (hasher.hash_one(&values), row)
    };
    let mut by_hash: Vec<(u64, u32)> = (0..len as u32).into_par_iter().map_init(Vec::new, with_hash).collect();
    by_hash.par_sort_unstable();
    let mut originals = Vec::from_iter(0..len as u32);
    for rows in by_hash.chunk_by(|a, b| a.0 == b.0).filter(|rows| rows.len() > 1) {
        let mut firsts: Vec<(Vec<u32>, u32)> = Vec::new();
        for &(_, row) in rows {
            let mut values = Vec::new();
            values_of(row, &mut values);
            match firsts.iter().find(|(first_values, _)| *first_values == values) {
                Some(&(_, first)) => originals[row as usize] = first,
                None => firsts.push((values, row)),
            }
        }
    }
    originals
}
