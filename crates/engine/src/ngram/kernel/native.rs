//! The text kernels on the CPU. `kernels/ngram_filter.cl` explains the filter.

use std::ops::Range;

use super::queries::{GramQuery, Method, Queries};
use crate::device::simd::{Simd, Vector, WithVectors, miss_at_most};
use crate::device::{KernelHit, SINK_AT, Sink};
use crate::error::Result;
use crate::ngram::similarity::{MARGIN, overlap};
use crate::ngram::tiles::{BIT_ROWS, NORMS, STANDS_FOR_ROW, TILE_SETS, grams_in};
use crate::text::shared_bits;

pub fn run(simd: Simd, queries: &Queries<'_>, tiles: Range<usize>, sink: &mut Sink<'_>) -> Result<()> {
    match queries.method {
        Method::Merge { keep } => merge_all(queries, keep, tiles, sink),
        Method::Filter => simd.with_vectors(Filter { queries, tiles, sink }),
    }
}

struct Filter<'a, 's> {
    queries: &'a Queries<'a>,
    tiles: Range<usize>,
    sink: &'a mut Sink<'s>,
}

impl WithVectors for Filter<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<V: Vector>(self) -> Result<()> {
        filter::<V>(self.queries, self.tiles, self.sink)
    }
}

#[inline(always)]
fn shared_weight(query: &GramQuery, words: &[u32], block: &[u32], lane: usize) -> u64 {
    if query.filter_words > 0 {
        return shared_bits(&words[..query.filter_words as usize], grams_in(block, lane));
    }
    let (grams, weights) = words[..2 * query.grams as usize].split_at(query.grams as usize);
    overlap(grams, grams_in(block, lane), |position| weights[position])
}

fn pair(query: u32, tile: usize, lane: usize, overlap: u64) -> KernelHit {
    KernelHit { query, right: (tile * TILE_SETS + lane) as u32, value: i32::try_from(overlap).unwrap_or(i32::MAX) }
}

fn merge_all(queries: &Queries<'_>, keep: usize, tiles: Range<usize>, sink: &mut Sink<'_>) -> Result<()> {
    let mut found = Vec::new();
    for (index, query) in (0..).zip(&queries.queries) {
        let words = &queries.words[query.words()];
        // The best values so far are kept in ascending order, so the first is the threshold.
        let mut kept = vec![query.threshold; keep.max(1)];
        for tile in tiles.clone() {
            let block = queries.tiles.block(tile..tile + 1);
            for lane in 0..queries.tiles.table[tile].sets as usize {
                let overlap = shared_weight(query, words, block, lane);
                let value = overlap as f32 / (query.base + query.slope * f32::from_bits(block[NORMS + lane]));
                if value >= kept[0] {
                    found.push(pair(index, tile, lane, overlap));
                    if keep > 0 && block[STANDS_FOR_ROW + lane] == 1 {
                        kept[0] = kept[0].max(value * (1.0 - MARGIN) as f32);
                        kept.sort_unstable_by(f32::total_cmp);
                    }
                }
            }
            sink(&found)?;
            found.clear();
        }
    }
    Ok(())
}

#[inline(always)]
fn filter<V: Vector>(queries: &Queries<'_>, tiles: Range<usize>, sink: &mut Sink<'_>) -> Result<()> {
    let mut found = Vec::new();
    for tile in tiles {
        let (block, sets) = (queries.tiles.block(tile..tile + 1), queries.tiles.table[tile].sets as usize);
        let (bit_rows, _) = block[BIT_ROWS..].as_chunks();
        let norm = |lane: usize| f32::from_bits(block[NORMS + lane]);
        for (index, query) in (0..).zip(&queries.queries) {
            if !(query.first_tile..query.end_tile).contains(&(tile as u32)) {
                continue;
            }
            let needed = |norm: f32| query.threshold * (query.base + query.slope * norm);
            let allowed = ((query.max_overlap - needed(norm(0).max(query.min_norm))) * query.rows_per_weight) as u32;
            let words = &queries.words[query.words()];
            let (steps, _) = words[query.first_bit_row()..].as_chunks();
            let Some(passed) = miss_at_most::<V>(allowed, steps, bit_rows) else { continue };
            for (word, mut bits) in passed.into_iter().enumerate() {
                while bits != 0 {
                    let lane = 32 * word + bits.trailing_zeros() as usize;
                    bits &= bits - 1;
                    if lane < sets && norm(lane) >= query.min_norm && needed(norm(lane)) <= query.max_overlap {
                        let overlap = shared_weight(query, words, block, lane);
                        found.extend((overlap as f32 >= needed(norm(lane))).then(|| pair(index, tile, lane, overlap)));
                    }
                }
            }
            if found.len() >= SINK_AT {
                sink(&found)?;
                found.clear();
            }
        }
    }
    sink(&found)
}
