//! The right side's gram sets as the kernels read them: ascending by size, in tiles.
//!
//! A tile is one run of words, so that any range of tiles is a partition. It holds, at the offsets
//! below, which `kernels/ngram_common.cl` repeats:
//! - each set's norm, as a float;
//! - 1 for each set that stands for a row which no other such set stands for;
//! - where each set's grams start, from the start of the tile, and where the last one's end;
//! - for the filter, bit rows: one bit for each set that may hold a gram;
//! - the grams, or the words of filters.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::elements::Elements;
use crate::device::AlignedArray;
use crate::error::{Result, invalid};
use crate::runtime::Memory;

pub const TILE_SETS: usize = 512;
/// The words of one bit row, which is one cache line.
pub const LINE: usize = TILE_SETS / 32;
pub const NORMS: usize = 0;
pub const STANDS_FOR_ROW: usize = TILE_SETS;
pub const GRAM_STARTS: usize = 2 * TILE_SETS;
pub const BIT_ROWS: usize = 3 * TILE_SETS + LINE;

/// This bit row is all ones, so it can pad a list of rows without counting as a miss.
pub const FULL_ROW: u32 = 0;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Tile {
    /// Where its words start, in lines.
    pub first_line: u32,
    pub sets: u32,
}

pub struct Tiles {
    pub words: Arc<AlignedArray>,
    /// It has one entry more than there are tiles, which marks the end.
    pub table: Vec<Tile>,
}

pub struct RightSet<'a> {
    pub grams: &'a [u32],
    pub norm: f32,
    pub stands_for_row: bool,
}

impl Tiles {
    pub fn build(sets: &[RightSet<'_>], elements: &Elements, with_bits: bool, memory: &Memory) -> Result<Self> {
        let bit_rows = if with_bits { elements.bit_rows() } else { 0 };
        let first_gram = BIT_ROWS + bit_rows * LINE;
        let (mut table, mut len) = (Vec::new(), 0);
        for sets in sets.chunks(TILE_SETS).chain([&[][..]]) {
            let Ok(first_line) = u32::try_from(len / LINE) else {
                invalid!("the right side has too many grams to be held")
            };
            table.push(Tile { first_line, sets: sets.len() as u32 });
            len += (first_gram + sets.iter().map(|set| set.grams.len()).sum::<usize>()).next_multiple_of(LINE);
        }
        let len = table[table.len() - 1].first_line as usize * LINE;
        let mut words = AlignedArray::zeroed(len, memory)?;

        let mut rest = &mut words[..];
        let lens = table.windows(2).map(|pair| (pair[1].first_line - pair[0].first_line) as usize * LINE);
        let blocks: Vec<&mut [u32]> = lens.filter_map(|len| rest.split_off_mut(..len)).collect();
        blocks.into_par_iter().zip(sets.par_chunks(TILE_SETS)).for_each(|(block, sets)| {
            block[BIT_ROWS..first_gram.min(BIT_ROWS + LINE)].fill(u32::MAX);
            let mut next = first_gram;
            for (lane, set) in sets.iter().enumerate() {
                block[NORMS + lane] = set.norm.to_bits();
                block[STANDS_FOR_ROW + lane] = set.stands_for_row.into();
                block[GRAM_STARTS + lane] = next as u32;
                block[next..][..set.grams.len()].copy_from_slice(set.grams);
                next += set.grams.len();
                if with_bits {
                    elements
                        .for_each_row(set.grams, |row| block[BIT_ROWS + row * LINE + lane / 32] |= 1 << (lane % 32));
                }
            }
            block[GRAM_STARTS + sets.len()] = next as u32;
        });
        Ok(Self { words: Arc::new(words), table })
    }

    pub fn len(&self) -> usize {
        self.table.len() - 1
    }

    /// The words of a range of tiles.
    #[inline]
    pub fn block(&self, tiles: std::ops::Range<usize>) -> &[u32] {
        &self.words
            [self.table[tiles.start].first_line as usize * LINE..self.table[tiles.end].first_line as usize * LINE]
    }

    pub fn grams(&self, set: u32) -> &[u32] {
        let tile = set as usize / TILE_SETS;
        grams_in(self.block(tile..tile + 1), set as usize % TILE_SETS)
    }
}

#[inline(always)]
pub fn grams_in(block: &[u32], lane: usize) -> &[u32] {
    &block[block[GRAM_STARTS + lane] as usize..block[GRAM_STARTS + lane + 1] as usize]
}
