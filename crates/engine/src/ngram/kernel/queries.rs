//! Left gram sets in the form that both text kernels read.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::device::simd::ROWS_PER_STEP;
use crate::ngram::elements::{Elements, push_rows_of_bits, row_of_gram};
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
    /// Where its words start. They are those of a filter, or else grams and then their weights. The bit rows follow.
    pub first_word: u32,
    pub filter_words: u32,
    pub grams: u32,
    pub bit_rows: u32,
}

impl GramQuery {
    pub fn words(&self) -> Range<usize> {
        self.first_word as usize..self.first_word as usize + self.first_bit_row() + self.bit_rows as usize
    }

    /// Where the bit rows start among its words.
    pub fn first_bit_row(&self) -> usize {
        (self.filter_words + 2 * self.grams) as usize
    }
}

pub struct Queries<'a> {
    pub tiles: &'a Tiles,
    pub method: Method,
    pub are_filters: bool,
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
            are_filters: right.options.filters.is_some(),
            queries: Vec::with_capacity(thresholds.len()),
            words: Vec::new(),
            pairs: 0,
        };
        let size_ranges = &right.size_ranges;
        for &(set, similarity) in thresholds {
            let (elements, size) = (left.sets.grams.get(set as usize), left.sets.sizes[set as usize]);
            let threshold = (coefficient.kernel_threshold(similarity) * (1.0 - MARGIN)).max(MIN_THRESHOLD);
            let (base, slope) = coefficient.line(size);
            let min_size = coefficient.min_size(size, threshold).floor() as u64;

            let first_word = all.words.len();
            all.words.extend_from_slice(elements);
            let known_weight = match &right.elements {
                Elements::Grams(vocabulary) => {
                    all.words.extend(elements.iter().map(|&gram| vocabulary.weights[gram as usize]));
                    all.words[first_word + elements.len()..].iter().copied().map(u64::from).sum()
                }
                Elements::Bits { .. } => size,
            };
            let (max_overlap, first_row) = (known_weight as f64 * (1.0 + MARGIN), all.words.len());
            let (mut tiles, mut unit) = (0..size_ranges.len(), 1.0);
            if method == Method::Filter {
                tiles.start = size_ranges.partition_point(|&(largest, _)| largest < min_size);
                tiles.end =
                    size_ranges.partition_point(|&(_, min_norm)| threshold * (base + slope * min_norm) <= max_overlap);
                match &right.elements {
                    Elements::Grams(vocabulary) if vocabulary.is_weighted => {
                        unit = (max_overlap / elements.len().max(1) as f64 / REPEATS).max(1.0).floor();
                        for &gram in elements {
                            let repeats = vocabulary.weights[gram as usize] / unit as u32;
                            all.words.extend(std::iter::repeat_n(row_of_gram(gram, vocabulary), repeats as usize));
                        }
                    }
                    Elements::Grams(vocabulary) => {
                        all.words.extend(elements.iter().map(|&gram| row_of_gram(gram, vocabulary)))
                    }
                    Elements::Bits { rarest_first, .. } => push_rows_of_bits(elements, rarest_first, &mut all.words),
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
                filter_words: if all.are_filters { elements.len() as u32 } else { 0 },
                grams: if all.are_filters { 0 } else { elements.len() as u32 },
                bit_rows: (all.words.len() - first_row) as u32,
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
