//! Left gram sets in the form that both text kernels read.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::device::simd::ROWS_PER_STEP;
use crate::ngram::left_texts::LeftTexts;
use crate::ngram::similarity::MARGIN;
use crate::ngram::tiles::{FULL_ROW, TILE_SETS, Tiles};

/// The largest k that the merging kernel tracks. `kernels/ngram_merge.cl` repeats it.
pub const MAX_KEPT: usize = 16;
/// A weighted gram's bit row is repeated in proportion to its weight, this often on average.
const REPEATS: f64 = 3.0;
/// The filter looks at about this many pairs in the time of one merge.
const FILTER_SPEEDUP: usize = 512;
/// This is below every similarity but 0, and still above 0 as an `f32`.
const MIN_THRESHOLD: f64 = 1e-20;
const FIRST_RANGE_MERGES: usize = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Merges every pair. With `keep`, the threshold rises to the `keep`-th best so far.
    Merge { keep: usize },
    /// Counts the missing grams of a whole tile at once, and merges only the sets that miss few.
    Filter,
}

/// A left set. A right set passes if `overlap >= threshold * (base + slope * norm)`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct GramQuery {
    pub threshold: f32,
    pub base: f32,
    pub slope: f32,
    /// The weight of the grams that the right side has at all.
    pub max_overlap: f32,
    pub min_norm: f32,
    /// Bit rows for each unit of weight.
    pub rows_per_weight: f32,
    pub first_tile: u32,
    pub end_tile: u32,
    /// Where its grams start in the words. Their weights follow, and then the bit rows.
    pub first_word: u32,
    pub grams: u32,
    pub bit_rows: u32,
}

impl GramQuery {
    pub fn words(&self) -> Range<usize> {
        self.first_word as usize..(self.first_word + 2 * self.grams + self.bit_rows) as usize
    }
}

pub struct Queries<'a> {
    pub tiles: &'a Tiles,
    pub method: Method,
    pub queries: Vec<GramQuery>,
    pub words: Vec<u32>,
    /// The number of pairs that the sizes alone do not rule out.
    pub pairs: usize,
}

impl<'a> Queries<'a> {
    /// Makes one query for each left set and the least similarity that it wants.
    pub fn new(left: &'a LeftTexts, thresholds: &[(u32, f64)], method: Method) -> Self {
        let (right, coefficient) = (&left.right, left.right.options.coefficient);
        let mut all = Self {
            tiles: &right.tiles,
            method,
            queries: Vec::with_capacity(thresholds.len()),
            words: Vec::new(),
            pairs: 0,
        };
        let size_ranges = &right.size_ranges;
        for &(set, similarity) in thresholds {
            let (grams, size) = (left.sets.grams.get(set as usize), left.sets.sizes[set as usize]);
            let weights = || grams.iter().map(|&gram| right.vocabulary.weights[gram as usize]);
            let threshold = (coefficient.kernel_threshold(similarity) * (1.0 - MARGIN)).max(MIN_THRESHOLD);
            let (base, slope) = coefficient.line(size);
            let max_overlap = weights().map(u64::from).sum::<u64>() as f64 * (1.0 + MARGIN);
            let min_size = coefficient.min_size(size, threshold).floor() as u64;
            let unit = if right.vocabulary.is_weighted {
                (max_overlap / grams.len().max(1) as f64 / REPEATS).max(1.0).floor()
            } else {
                1.0
            };

            let first_word = all.words.len();
            all.words.extend_from_slice(grams);
            all.words.extend(weights());
            let mut tiles = 0..size_ranges.len();
            if method == Method::Filter {
                tiles.start = size_ranges.partition_point(|&(largest, _)| largest < min_size);
                tiles.end =
                    size_ranges.partition_point(|&(_, min_norm)| threshold * (base + slope * min_norm) <= max_overlap);
                let first_row = all.words.len();
                if right.vocabulary.is_weighted {
                    for (&gram, weight) in grams.iter().zip(weights()) {
                        all.words
                            .extend(std::iter::repeat_n(right.tiles.bit_row(gram), (weight / unit as u32) as usize));
                    }
                } else {
                    all.words.extend(grams.iter().map(|&gram| right.tiles.bit_row(gram)));
                }
                all.words.resize(first_row + (all.words.len() - first_row).next_multiple_of(ROWS_PER_STEP), FULL_ROW);
            }
            all.pairs += (tiles.start * TILE_SETS..right.sizes.len().min(tiles.end * TILE_SETS)).len();
            all.queries.push(GramQuery {
                threshold: threshold as f32,
                base: base as f32,
                slope: slope as f32,
                max_overlap: max_overlap as f32,
                min_norm: coefficient.norm(min_size) as f32,
                rows_per_weight: (1.0 / unit) as f32,
                first_tile: tiles.start as u32,
                end_tile: tiles.end as u32,
                first_word: first_word as u32,
                grams: grams.len() as u32,
                bit_rows: (all.words.len() - first_word - 2 * grams.len()) as u32,
            });
        }
        all
    }

    /// A number of tiles that any device gets through quickly.
    pub fn first_range(&self) -> usize {
        let pairs = FIRST_RANGE_MERGES * if self.method == Method::Filter { FILTER_SPEEDUP } else { 1 };
        (pairs / TILE_SETS / self.queries.len().max(1)).max(1)
    }
}
