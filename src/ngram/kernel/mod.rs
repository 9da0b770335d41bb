//! The two kernels of text matching, each on the CPU and on OpenCL.

mod native;
mod opencl;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

pub use self::opencl::{FILTER_KERNEL, MERGE_KERNEL};
use super::matching::TextProbe;
use super::measure::MARGIN;
use super::tiles::{FULL_ROW, TILE_SETS, Tiles};
use crate::device::{Sink, Worker};
use crate::error::Result;

/// The largest k that the merging kernel tracks. `kernels/ngram_merge.cl` repeats it.
pub const MOST_KEPT: usize = 16;
/// The filter adds so many bit rows at a time.
const ROWS_PER_STEP: usize = 8;
/// A weighted gram's bit row is repeated by its weight, so many times on average.
const REPEATS: f64 = 3.0;
/// The filter looks at about so many pairs in the time of one merge.
const FILTER_SPEEDUP: usize = 512;
/// Below any similarity above 0, and still above 0 as a float.
const LEAST_FLOOR: f64 = 1e-20;
const FIRST_RANGE_MERGES: usize = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Merges every pair. With `keep`, the floor rises to the `keep`-th best so far.
    Merge { keep: usize },
    /// Counts the missing grams of a whole tile at once, and merges only the sets that miss few.
    Filter,
}

/// A left set. A right set passes if `overlap >= floor * (base + slope * reach)`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Query {
    floor: f32,
    base: f32,
    slope: f32,
    /// The weight of the grams that the right side has at all.
    most_overlap: f32,
    least_reach: f32,
    /// Bit rows for each unit of weight.
    rows_per_weight: f32,
    first_tile: u32,
    end_tile: u32,
    /// Where its grams start in the words. Their weights follow, and then the bit rows.
    first_word: u32,
    grams: u32,
    bit_rows: u32,
}

impl Query {
    fn words(&self) -> Range<usize> {
        self.first_word as usize..(self.first_word + 2 * self.grams + self.bit_rows) as usize
    }
}

pub struct Queries<'a> {
    tiles: &'a Tiles,
    method: Method,
    queries: Vec<Query>,
    words: Vec<u32>,
    /// The pairs that the sizes alone do not rule out.
    pub pairs: usize,
}

impl<'a> Queries<'a> {
    /// One query for each left set and its least similarity.
    pub fn new(probe: &'a TextProbe, floors: &[(u32, f64)], method: Method) -> Self {
        let (right, measure) = (&probe.matcher.right, probe.matcher.options.measure);
        let mut all = Self {
            tiles: &right.tiles,
            method,
            queries: Vec::with_capacity(floors.len()),
            words: Vec::new(),
            pairs: 0,
        };
        let size_ranges = &right.size_ranges;
        for &(set, similarity) in floors {
            let (grams, size) = (probe.sets.grams.get(set as usize), probe.sets.sizes[set as usize]);
            let weights = || grams.iter().map(|&gram| right.vocabulary.weights[gram as usize]);
            let floor = (measure.kernel_floor(similarity) * (1.0 - MARGIN)).max(LEAST_FLOOR);
            let (base, slope) = measure.line(size);
            let most_overlap = weights().map(u64::from).sum::<u64>() as f64 * (1.0 + MARGIN);
            let least_size = measure.least_size(size, floor).floor() as u64;
            let unit = if right.vocabulary.is_weighted {
                (most_overlap / grams.len().max(1) as f64 / REPEATS).max(1.0).floor()
            } else {
                1.0
            };

            let first_word = all.words.len();
            all.words.extend_from_slice(grams);
            all.words.extend(weights());
            let mut tiles = 0..size_ranges.len();
            if method == Method::Filter {
                tiles.start = size_ranges.partition_point(|&(largest, _)| largest < least_size);
                tiles.end = size_ranges
                    .partition_point(|&(_, least_reach)| floor * (base + slope * least_reach) <= most_overlap);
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
            all.queries.push(Query {
                floor: floor as f32,
                base: base as f32,
                slope: slope as f32,
                most_overlap: most_overlap as f32,
                least_reach: measure.reach(least_size) as f32,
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

    /// Reports the pairs that may reach their floor, with their overlap, or `i32::MAX` for a larger one.
    pub fn run(&self, worker: Worker<'_>, tiles: Range<usize>, sink: &mut Sink<'_>) -> Result<()> {
        match worker {
            Worker::Native(simd) => native::run(simd, self, tiles, sink),
            Worker::OpenCl(session) => opencl::run(session, self, tiles, sink),
        }
    }
}
