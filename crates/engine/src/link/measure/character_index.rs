//! Finds the right values that share enough characters with a left value, in whatever order.
//!
//! A text counts as a set of *tokens*: its first a, its second a, and so on. The right values are sorted by their length
//! and their start, into tiles of 512. A tile has a bit row for each token, so the tokens that its values lack are
//! counted for all of them at once.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::contract::MinShared;
use super::prepared::ValueList;
use crate::device::AlignedArray;
use crate::device::simd::{Line, ROWS_PER_STEP, Simd, Vector, WithVectors, miss_at_most};
use crate::error::Result;
use crate::operator::Request;
use crate::runtime::Reservation;
use crate::text::MAX_PREFIX;

const TILE_VALUES: usize = 512;
/// Different characters may share a class, and later occurrences are taken as shared. Both can only find more.
const CLASSES: usize = 64;
const OCCURRENCES: usize = 6;
const TOKENS: usize = CLASSES * OCCURRENCES;
/// This bit row is all ones, so it can pad a list of rows without counting as a miss.
const FULL_ROW: usize = TOKENS;
const TILE_WORDS: usize = (TOKENS + 1) * TILE_VALUES / 32;
/// This many left values go through a tile while it is in the L1 cache.
const VALUES_PER_JOB: usize = 256;

/// What decides how many characters two texts must share. The order of the fields is that of the values.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    length: u32,
    /// The low bytes of its first characters, with the first one highest.
    start: u32,
}

impl Shape {
    fn of(text: &str) -> Self {
        let mut start = [0; MAX_PREFIX];
        start.iter_mut().zip(text.chars()).for_each(|(byte, character)| *byte = character as u8);
        Self { length: text.chars().count() as u32, start: u32::from_be_bytes(start) }
    }

    /// The most equal characters at the start that this text can have with one from `first` to `last`.
    #[inline]
    fn max_prefix(self, [first, last]: [Self; 2]) -> usize {
        let nearest = if first.length == last.length { self.start.clamp(first.start, last.start) } else { self.start };
        (self.start ^ nearest).leading_zeros() as usize / 8
    }
}

fn tokens(text: &str) -> impl Iterator<Item = usize> {
    let mut seen = [0; CLASSES];
    text.chars().filter_map(move |character| {
        let class = character as usize % CLASSES;
        seen[class] += 1;
        (seen[class] <= OCCURRENCES).then(|| (seen[class] - 1) * CLASSES + class)
    })
}

pub struct CharacterIndex {
    /// Each value's shape and code, in ascending order.
    values: Vec<(Shape, u32)>,
    bit_rows: AlignedArray,
    /// For each token, the number of values that have it.
    holders: Vec<usize>,
    _reservation: Reservation,
}

struct Query<'a> {
    shape: Shape,
    /// Its tokens from the rarest on, so that most tiles are ruled out early.
    rows: Vec<u32>,
    found: &'a mut Vec<u32>,
}

impl CharacterIndex {
    pub fn build(right: ValueList<'_>) -> Result<Self> {
        let _reservation = right.cache.memory.reserve(right.texts.len() * size_of::<(Shape, u32)>())?;
        let with_shape = |code: u32| (Shape::of(right.get(code).text()), code);
        let mut values: Vec<_> = (1..right.texts.len() as u32).into_par_iter().map(with_shape).collect();
        values.par_sort_unstable();
        let mut bit_rows = AlignedArray::zeroed(values.len().div_ceil(TILE_VALUES) * TILE_WORDS, &right.cache.memory)?;
        bit_rows.par_chunks_mut(TILE_WORDS).zip(values.par_chunks(TILE_VALUES)).for_each(|(words, values)| {
            let rows: &mut [Line] = words.as_chunks_mut().0;
            rows[FULL_ROW].fill(u32::MAX);
            for (lane, &(_, code)) in values.iter().enumerate() {
                tokens(right.get(code).text()).for_each(|token| rows[token][lane / 32] |= 1 << (lane % 32));
            }
        });
        let mut holders = vec![0; TOKENS + 1];
        for (row, token) in bit_rows.as_chunks::<{ TILE_VALUES / 32 }>().0.iter().zip((0..=TOKENS).cycle()) {
            holders[token] += row.iter().map(|word| word.count_ones() as usize).sum::<usize>();
        }
        Ok(Self { values, bit_rows, holders, _reservation })
    }

    /// For each of the `wanted` left values, appends to its list the codes of those that may share enough with it.
    pub fn find(
        &self,
        min_shared: &MinShared,
        left: ValueList<'_>,
        wanted: &[u32],
        codes: &mut [Vec<u32>],
        request: &Request<'_>,
    ) -> Result<()> {
        let query = |(&index, found)| {
            let mut rows: Vec<u32> = tokens(left.get(index).text()).map(|token| token as u32).collect();
            rows.sort_unstable_by_key(|&token| self.holders[token as usize]);
            rows.resize(rows.len().next_multiple_of(ROWS_PER_STEP), FULL_ROW as u32);
            Query { shape: Shape::of(left.get(index).text()), rows, found }
        };
        let mut queries: Vec<Query<'_>> = wanted.par_iter().zip(codes).map(query).collect();
        // Values of one length need the same tiles. The long ones take longest, so they go first.
        queries.sort_unstable_by_key(|query| Reverse(query.shape));
        let search = |queries| Simd::widest().with_vectors(Search { index: self, min_shared, queries, request });
        queries.par_chunks_mut(VALUES_PER_JOB).try_for_each(search)
    }
}

struct Search<'a, 'q> {
    index: &'a CharacterIndex,
    min_shared: &'a MinShared,
    queries: &'a mut [Query<'q>],
    request: &'a Request<'a>,
}

impl WithVectors for Search<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<V: Vector>(self) -> Result<()> {
        for queries in self.queries.chunk_by_mut(|a, b| a.shape.length == b.shape.length) {
            let length = queries[0].shape.length;
            let (mut lengths, mut allowed) = (None, [None; MAX_PREFIX + 1]);
            for (values, words) in self.index.values.chunks(TILE_VALUES).zip(self.index.bit_rows.chunks(TILE_WORDS)) {
                let ends = [values[0].0, values[values.len() - 1].0];
                let own_lengths = ends.map(|shape| shape.length);
                if lengths.replace(own_lengths) != Some(own_lengths) {
                    allowed = allowed_misses(self.min_shared, length, own_lengths);
                }
                if allowed[MAX_PREFIX].is_none() {
                    continue;
                }
                let mut added = 0;
                for Query { shape, rows, found } in &mut *queries {
                    let Some(allowed) = allowed[shape.max_prefix(ends)] else { continue };
                    let Some(passed) = miss_at_most::<V>(allowed, rows.as_chunks().0, words.as_chunks().0) else {
                        continue;
                    };
                    let before = found.len();
                    for (mut bits, values) in passed.into_iter().zip(values.chunks(32)) {
                        while bits != 0 {
                            found.extend(values.get(bits.trailing_zeros() as usize).map(|&(_, code)| code));
                            bits &= bits - 1;
                        }
                    }
                    added += found.len() - before;
                }
                if added > 0 {
                    self.request.cancel.check()?;
                    self.request.budget.spend(added)?;
                }
            }
        }
        self.request.cancel.check()
    }
}

/// For each number of equal characters at the start, how many characters of a left text a right one in this range of
/// lengths may lack. It is `None` if no such right text can pass.
fn allowed_misses(min_shared: &MinShared, left: u32, [shortest, longest]: [u32; 2]) -> [Option<u32>; MAX_PREFIX + 1] {
    std::array::from_fn(|prefix| {
        let needed = |right: u32| min_shared([left as usize, right as usize], prefix);
        let nearest = left.clamp(shortest, longest);
        (needed(nearest) <= left.min(nearest) as usize).then(|| left.saturating_sub(needed(shortest) as u32))
    })
}
