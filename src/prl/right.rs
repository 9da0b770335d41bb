//! The right side as codes, by column for scans and by row for listed candidates.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;

use super::attribute::Attribute;
use super::dictionary::Dictionary;
use super::search::Indexes;
use crate::column::Rows;
use crate::device::Words;
use crate::error::Result;
use crate::run::Run;

/// Scans go in whole tiles of so many rows. Fourteen columns of a tile fit the L1 cache.
pub const TILE: usize = 512;
/// The codes in one cache line.
pub const LINE: usize = 16;

pub struct RightSide {
    pub len: usize,
    pub dictionaries: Vec<Dictionary>,
    /// Column `a` starts at `a * stride`, and is padded to whole tiles.
    pub by_column: Arc<Words>,
    pub stride: usize,
    pub indexes: Indexes,
    by_row: Mutex<Option<Arc<Words>>>,
}

impl RightSide {
    pub fn encode(rows: Rows, attributes: &[Attribute], run: &Run) -> Result<Self> {
        let len = rows.len;
        // An odd number of tiles keeps the columns out of each other's cache sets.
        let stride = (len.div_ceil(TILE) | 1) * TILE;
        run.reserve(attributes.len() * stride * size_of::<u32>())?;
        let mut by_column = Words::zeroed(attributes.len() * stride)?;
        let jobs = by_column.par_chunks_mut(stride).zip(attributes).with_max_len(1);
        let dictionaries: Vec<Dictionary> = jobs
            .map(|(codes, attribute)| {
                let (column, domain) = (attribute.column(&rows, 1), attribute.domains[1]);
                let Some(order) = &rows.key_order else {
                    return Dictionary::encode(domain, &column, &mut codes[..len]);
                };
                let mut unordered = vec![0; len];
                let dictionary = Dictionary::encode(domain, &column, &mut unordered);
                codes.iter_mut().zip(order).for_each(|(code, &position)| *code = unordered[position as usize]);
                dictionary
            })
            .collect();
        run.reserve(dictionaries.iter().map(Dictionary::bytes).sum())?;
        Ok(Self {
            len,
            dictionaries,
            by_column: Arc::new(by_column),
            stride,
            indexes: Indexes::default(),
            by_row: Mutex::default(),
        })
    }

    pub fn attributes(&self) -> usize {
        self.dictionaries.len()
    }

    /// The attributes, rounded up to whole lines.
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

    /// Rows of [`Self::width`] codes, so that a candidate costs one cache miss. The first call
    /// builds them on the thread pool, and so must not come from one of its threads.
    pub fn by_row(&self, run: &Run) -> Result<Arc<Words>> {
        let mut by_row = self.by_row.lock();
        if let Some(rows) = &*by_row {
            return Ok(Arc::clone(rows));
        }
        let width = self.width();
        run.reserve(self.len * width * size_of::<u32>())?;
        let mut rows = Words::zeroed(self.len * width)?;
        rows.par_chunks_mut(TILE * width).enumerate().for_each(|(tile, rows)| {
            for attribute in 0..self.attributes() {
                for (row, &code) in rows.chunks_exact_mut(width).zip(&self.column(attribute)[tile * TILE..]) {
                    row[attribute] = code;
                }
            }
        });
        Ok(Arc::clone(by_row.insert(Arc::new(rows))))
    }
}
