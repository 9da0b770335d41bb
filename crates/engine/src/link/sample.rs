//! Samples that follow from the rows' values alone, so that their order does not matter.

use hashbrown::HashMap;
use rayon::prelude::*;

use crate::column::Rows;
use crate::side::Side;
use crate::text::stable_hash;

/// Most columns have enough values in this many rows for a sample of non-matches, which spares a pass over all rows.
const FIRST_ROWS: usize = 4096;

/// A hash of each row's compared values. Identical rows get different ones, or a sample would hold all of them or none.
pub struct RowHashes {
    /// The left rows are in input order.
    pub left: Vec<u64>,
    /// The right rows are in the order of their keys, as the search numbers them.
    pub right: Vec<u64>,
    /// The number of right rows, if identical ones count once.
    pub distinct_right: usize,
    /// For each side, the first rows of its sample of non-matches.
    first_non_matches: [Vec<u32>; 2],
}

/// Samples for different purposes are independent, even from the same table.
#[derive(Clone, Copy)]
pub enum Purpose {
    Matches = 1,
    LeftNonMatches,
    RightNonMatches,
    SurePairs = 5,
    RandomPairs,
}

impl RowHashes {
    /// `positions` are those of the compared columns.
    pub fn of(positions: &[usize], left: &Rows, right: &Rows) -> Self {
        let (mut left, by_position) = rayon::join(|| hash_rows(left, positions), || hash_rows(right, positions));
        let mut right: Vec<u64> = right.positions().map(|position| by_position[position]).collect();
        let (_, distinct_right) = rayon::join(|| number_copies(&mut left), || number_copies(&mut right));
        let first_non_matches = rayon::join(
            || draw(&left, Purpose::LeftNonMatches, FIRST_ROWS, |_| true),
            || draw(&right, Purpose::RightNonMatches, FIRST_ROWS, |_| true),
        );
        Self { left, right, distinct_right, first_non_matches: first_non_matches.into() }
    }

    /// Draws up to `len` rows to stand for non-matches. `eligible` returns a test for the places among some rows, or
    /// among all if it is given none.
    pub fn non_matches<'a, F: Fn(usize) -> bool>(
        &'a self,
        side: Side,
        len: usize,
        eligible: impl Fn(Option<&'a [u32]>) -> F,
    ) -> Vec<u32> {
        let (first, hashes) = (&self.first_non_matches[side], [&self.left, &self.right][side]);
        let is_eligible = eligible(Some(first));
        let rows: Vec<u32> =
            (0..first.len()).filter(|&place| is_eligible(place)).map(|place| first[place]).take(len).collect();
        if rows.len() == len || first.len() == hashes.len() {
            return rows;
        }
        draw(hashes, [Purpose::LeftNonMatches, Purpose::RightNonMatches][side], len, eligible(None))
    }
}

/// Adds to each hash the number of equal ones before it. Returns how many different ones there were.
fn number_copies(hashes: &mut [u64]) -> usize {
    let mut sorted = hashes.to_vec();
    sorted.par_sort_unstable();
    let repeated = sorted.chunk_by(u64::eq).filter(|equal| equal.len() > 1);
    let mut copies: HashMap<u64, u64> = repeated.map(|equal| (equal[0], 0)).collect();
    for hash in hashes {
        if let Some(earlier) = copies.get_mut(hash) {
            *hash = hash.wrapping_add(std::mem::replace(earlier, *earlier + 1));
        }
    }
    sorted.chunk_by(u64::eq).count()
}

pub fn hash_rows(rows: &Rows, positions: &[usize]) -> Vec<u64> {
    let mut hashes = vec![0u64; rows.len];
    for column in positions.iter().map(|&position| &rows.columns[position]) {
        let values = column.values();
        let by_value: Vec<u64> =
            (0..values.len()).into_par_iter().map(|index| stable_hash(values.get(index))).collect();
        let add = |hash: &mut u64, value_hash: u64| *hash = hash.rotate_left(7).wrapping_add(value_hash);
        if column.is_list() {
            let sum =
                |values: &[u32]| values.iter().fold(0u64, |sum, &value| sum.wrapping_add(by_value[value as usize]));
            hashes.iter_mut().zip(column.lists().iter()).for_each(|(hash, values)| add(hash, sum(values)));
        } else {
            column.update(&mut hashes, |hash, value| add(hash, by_value[value as usize]));
        }
    }
    hashes
}

/// A row's random number for one purpose. A sample holds the rows with the smallest ones.
fn priority(hash: u64, purpose: Purpose) -> u64 {
    let product = u128::from(hash ^ (purpose as u64).wrapping_mul(0xD6E8_FEB8_6659_FD93)) * 0x9E37_79B9_7F4A_7C15;
    (product as u64 ^ (product >> 64) as u64).wrapping_mul(0xA076_1D64_78BD_642F)
}

/// Draws up to `len` of the eligible rows, in the order of their priorities.
pub fn draw(hashes: &[u64], purpose: Purpose, len: usize, is_eligible: impl Fn(usize) -> bool) -> Vec<u32> {
    let (mut chosen, mut beyond) = (Vec::new(), None);
    for (row, &hash) in hashes.iter().enumerate() {
        let entry = (priority(hash, purpose), row as u32);
        if beyond.is_none_or(|beyond| entry < beyond) && is_eligible(row) {
            chosen.push(entry);
            if chosen.len() > 2 * len {
                beyond = Some(*chosen.select_nth_unstable(len).1);
                chosen.truncate(len);
            }
        }
    }
    chosen.sort_unstable();
    chosen.into_iter().take(len).map(|(_, row)| row).collect()
}
