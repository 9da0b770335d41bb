//! Samples that follow from the rows' values alone, so that their order does not matter.

use std::collections::BinaryHeap;

use crate::column::Rows;
use crate::prl::attribute::Attribute;
use crate::text::stable_hash;

/// A hash of each row's compared values.
pub struct RowHashes {
    /// By position.
    pub left: Vec<u64>,
    /// By rank, as the search numbers them.
    pub right: Vec<u64>,
}

/// Samples for different purposes are independent, even from the same table.
#[derive(Clone, Copy)]
pub enum Purpose {
    Matches = 1,
    LeftStrangers,
    RightStrangers,
    Partners,
    Profile,
}

impl RowHashes {
    pub fn of(compared: &[Attribute], left: Option<&Rows>, right: &Rows) -> Self {
        let positions: Vec<usize> =
            compared.iter().flat_map(|attribute| attribute.columns.iter().map(|column| column.0)).collect();
        let (left, by_position) = rayon::join(
            || left.map_or(Vec::new(), |left| hash_rows(left, &positions)),
            || hash_rows(right, &positions),
        );
        Self { left, right: (0..right.len).map(|rank| by_position[right.position(rank)]).collect() }
    }
}

pub fn hash_rows(rows: &Rows, positions: &[usize]) -> Vec<u64> {
    let mut hashes = vec![0u64; rows.len];
    for column in positions.iter().map(|&position| &rows.columns[position]) {
        let by_value: Vec<u64> = column.values().iter().map(stable_hash).collect();
        let add = |hash: &mut u64, value_hash: u64| *hash = hash.rotate_left(7).wrapping_add(value_hash);
        if column.is_list() {
            let sum =
                |values: &[u32]| values.iter().fold(0u64, |sum, &value| sum.wrapping_add(by_value[value as usize]));
            hashes.iter_mut().zip(column.lists().iter()).for_each(|(hash, values)| add(hash, sum(values)));
        } else {
            column.entries().enumerate().for_each(|(row, value)| add(&mut hashes[row], by_value[value as usize]));
        }
    }
    hashes
}

pub fn lot(hash: u64, purpose: Purpose) -> u64 {
    let product = u128::from(hash ^ (purpose as u64).wrapping_mul(0xD6E8_FEB8_6659_FD93)) * 0x9E37_79B9_7F4A_7C15;
    (product as u64 ^ (product >> 64) as u64).wrapping_mul(0xA076_1D64_78BD_642F)
}

/// The eligible rows with the smallest lots, in that order.
pub fn smallest(hashes: &[u64], purpose: Purpose, len: usize, is_eligible: impl Fn(usize) -> bool) -> Vec<u32> {
    let mut chosen: BinaryHeap<(u64, u32)> = BinaryHeap::new();
    for (row, &hash) in hashes.iter().enumerate() {
        let entry = (lot(hash, purpose), row as u32);
        if (chosen.len() < len || chosen.peek().is_some_and(|&largest| entry < largest)) && is_eligible(row) {
            chosen.push(entry);
            if chosen.len() > len {
                chosen.pop();
            }
        }
    }
    chosen.into_sorted_vec().into_iter().map(|(_, row)| row).collect()
}
