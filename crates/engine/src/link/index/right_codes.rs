//! The right rows as one code for each attribute.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::dictionary::Dictionary;
use crate::column::Rows;
use crate::device::AlignedArray;
use crate::error::Result;
use crate::link::values::Attribute;
use crate::runtime::{Memory, Reservation};
use crate::side::Side;

/// Scans go in whole tiles of this many rows. Fourteen columns of a tile fit the L1 cache.
pub const TILE: usize = 512;
/// The number of codes in one cache line.
pub const LINE: usize = 16;

/// Rows are numbered in the order of their keys.
pub struct RightCodes {
    pub len: usize,
    /// One for each attribute.
    pub dictionaries: Arc<[Dictionary]>,
    /// Column `a` starts at `a * stride`, and is padded to whole tiles.
    pub by_column: Arc<AlignedArray>,
    pub stride: usize,
    _dictionary_reservation: Reservation,
}

impl RightCodes {
    pub fn encode(rows: &Rows, attributes: &[Attribute], memory: &Memory) -> Result<Self> {
        Self::from_columns(rows.len, attributes.len(), memory, |attribute, codes| {
            let (column, domain) = attributes[attribute].column(rows, Side::Right);
            let Some(order) = &rows.key_order else { return Dictionary::encode(domain, &column, codes) };
            let mut unordered = vec![0; rows.len];
            let dictionary = Dictionary::encode(domain, &column, &mut unordered);
            codes.iter_mut().zip(order).for_each(|(code, &position)| *code = unordered[position as usize]);
            dictionary
        })
    }

    /// Only these rows, with codes of their own.
    pub fn take(&self, rows: &[u32], memory: &Memory) -> Result<Self> {
        Self::from_columns(rows.len(), self.attributes(), memory, |attribute, codes| {
            codes.iter_mut().zip(rows).for_each(|(code, &row)| *code = self.column(attribute)[row as usize]);
            self.dictionaries[attribute].take(codes)
        })
    }

    /// `encode` writes one attribute's codes, and returns their dictionary.
    fn from_columns(
        len: usize,
        attributes: usize,
        memory: &Memory,
        encode: impl Fn(usize, &mut [u32]) -> Dictionary + Sync,
    ) -> Result<Self> {
        // An odd number of tiles keeps the columns out of each other's cache sets.
        let stride = (len.div_ceil(TILE) | 1) * TILE;
        let mut by_column = AlignedArray::zeroed(attributes * stride, memory)?;
        let jobs = by_column.par_chunks_mut(stride).enumerate().with_max_len(1);
        let dictionaries: Arc<[Dictionary]> =
            jobs.map(|(attribute, codes)| encode(attribute, &mut codes[..len])).collect();
        let _dictionary_reservation = memory.reserve(dictionaries.iter().map(Dictionary::bytes).sum())?;
        Ok(Self { len, dictionaries, by_column: Arc::new(by_column), stride, _dictionary_reservation })
    }

    pub fn attributes(&self) -> usize {
        self.dictionaries.len()
    }

    /// The number of attributes, rounded up to whole cache lines.
    pub fn width(&self) -> usize {
        self.attributes().next_multiple_of(LINE)
    }

    pub fn column(&self, attribute: usize) -> &[u32] {
        &self.by_column[attribute * self.stride..][..self.len]
    }

    pub fn rows_of(&self, tiles: Range<usize>) -> Range<usize> {
        tiles.start * TILE..self.len.min(tiles.end * TILE)
    }

    pub fn has_gaps(&self, attribute: usize) -> bool {
        self.dictionaries[attribute].present < self.len
    }

    /// Copies the codes into rows of [`Self::width`] codes each.
    pub(super) fn transposed(&self, memory: &Memory) -> Result<AlignedArray> {
        let width = self.width();
        let mut rows = AlignedArray::zeroed(self.len * width, memory)?;
        rows.par_chunks_mut(TILE * width).enumerate().for_each(|(tile, rows)| {
            for attribute in 0..self.attributes() {
                for (row, &code) in rows.chunks_exact_mut(width).zip(&self.column(attribute)[tile * TILE..]) {
                    row[attribute] = code;
                }
            }
        });
        Ok(rows)
    }
}
