//! Hash indexes from the values of a key to right rows.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::device::Words;
use crate::device::simd::{Simd, prefetch};
use crate::error::{Error, Result};
use crate::prl::dictionary::MISSING;
use crate::prl::right::RightSide;
use crate::prl::{Mask, members};
use crate::run::Run;

/// About two cache lines. The directory of five million rows then fits the L2 cache.
const ROWS_PER_BUCKET: usize = 32;
const ROWS_PER_STEP: usize = 1024;
const PREFETCH_ROWS: usize = 32;

/// The high bits of a hash pick a bucket. An entry is a row, with more bits of the hash above it,
/// which tell nearly all rows of other keys apart. Those that remain are merely scored in vain.
pub struct Index {
    /// Bucket `b` is `entries[starts[b]..starts[b + 1]]`, in ascending rows.
    starts: Vec<u32>,
    entries: Words,
    bucket_bits: u32,
    row_mask: u32,
}

/// A key's hash starts at 0, and takes in its codes by ascending attribute.
#[inline(always)]
pub fn mix(hash: u32, code: u32) -> u32 {
    let hash = hash.wrapping_add(code).wrapping_mul(0x9E37_79B1);
    (hash ^ hash >> 15).wrapping_mul(0x85EB_CA77)
}

impl Index {
    fn build(right: &RightSide, key: Mask, run: &Run) -> Result<Self> {
        let most_rows = members(key).map(|attribute| right.dictionaries[attribute].present).min().unwrap_or(0);
        let bucket_bits = (most_rows / ROWS_PER_BUCKET).max(2).next_power_of_two().trailing_zeros();
        run.reserve((most_rows + (1 << bucket_bits)) * size_of::<u32>())?;
        let mut index = Self {
            starts: Vec::new(),
            entries: Words::zeroed(most_rows)?,
            bucket_bits,
            row_mask: (right.len.next_power_of_two() - 1) as u32,
        };

        let mut next = vec![0; (1 << bucket_bits) + 2];
        for_each_step(right, key, |hashes, _| hashes.iter().for_each(|&hash| next[index.bucket_of(hash) + 2] += 1));
        for bucket in 2..next.len() {
            next[bucket] += next[bucket - 1];
        }
        let (shift, row_mask, entries) = (32 - bucket_bits, index.row_mask, &mut index.entries[..]);
        for_each_step(right, key, |hashes, rows| {
            for (position, (&hash, &row)) in hashes.iter().zip(rows).enumerate() {
                if let Some(ahead) = hashes.get(position + PREFETCH_ROWS) {
                    prefetch(entries, next[(ahead >> shift) as usize + 1] as usize);
                }
                let slot = &mut next[(hash >> shift) as usize + 1];
                entries[*slot as usize] = hash << bucket_bits & !row_mask | row;
                *slot += 1;
            }
        });
        index.starts = next;
        Ok(index)
    }

    #[inline]
    fn bucket_of(&self, hash: u32) -> usize {
        (hash >> (32 - self.bucket_bits)) as usize
    }

    #[inline]
    pub fn prefetch_bucket(&self, hash: u32) {
        prefetch(&self.starts, self.bucket_of(hash));
    }

    /// The positions of the bucket's entries, which it starts to load.
    #[inline]
    pub fn bucket(&self, hash: u32) -> Range<usize> {
        let bucket = self.bucket_of(hash);
        let positions = self.starts[bucket] as usize..self.starts[bucket + 1] as usize;
        positions.clone().step_by(16).take(4).for_each(|position| prefetch(&self.entries, position));
        prefetch(&self.entries, positions.end.wrapping_sub(1));
        positions
    }

    #[inline]
    pub fn row_at(&self, position: usize) -> u32 {
        self.entries[position] & self.row_mask
    }

    /// Appends the rows at these positions that may have this hash.
    #[inline]
    pub fn append_rows(&self, hash: u32, positions: Range<usize>, rows: &mut Vec<u32>) {
        let tag = hash << self.bucket_bits & !self.row_mask;
        let mut end = rows.len();
        rows.resize(end + positions.len(), 0);
        // Without a branch, which could not be predicted.
        for &entry in &self.entries[positions] {
            rows[end] = entry ^ tag;
            end += usize::from(entry ^ tag <= self.row_mask);
        }
        rows.truncate(end);
    }
}

/// Calls `take` with the hashes and numbers of the rows that have all of the key's values.
fn for_each_step(right: &RightSide, key: Mask, mut take: impl FnMut(&[u32], &[u32])) {
    let simd = Simd::widest();
    let has_gaps = members(key).any(|attribute| right.has_gaps(attribute));
    for start in (0..right.len).step_by(ROWS_PER_STEP) {
        let mut len = ROWS_PER_STEP.min(right.len - start);
        let (mut hashes, mut rows, mut least_codes) =
            ([0; ROWS_PER_STEP], [0; ROWS_PER_STEP], [u32::MAX; ROWS_PER_STEP]);
        simd.run(
            #[inline(always)]
            || {
                rows.iter_mut().zip(start as u32..).for_each(|(slot, row)| *slot = row);
                for attribute in members(key) {
                    for ((hash, least), &code) in
                        hashes.iter_mut().zip(&mut least_codes).zip(&right.column(attribute)[start..])
                    {
                        *hash = mix(*hash, code);
                        *least = code.min(*least);
                    }
                }
            },
        );
        if has_gaps {
            let mut kept = 0;
            for position in 0..len {
                (hashes[kept], rows[kept]) = (hashes[position], rows[position]);
                kept += usize::from(least_codes[position] != MISSING);
            }
            len = kept;
        }
        take(&hashes[..len], &rows[..len]);
    }
}

/// An index that is built, on one thread, when it is first used.
pub struct LazyIndex {
    key: Mask,
    index: OnceLock<Result<Index, String>>,
}

impl LazyIndex {
    #[inline]
    pub fn get(&self, right: &RightSide, run: &Run) -> Result<&Index> {
        let build = || Index::build(right, self.key, run).map_err(|error| error.to_string());
        self.index.get_or_init(build).as_ref().map_err(|reason| Error::Memory(reason.clone()))
    }

    pub fn is_built(&self) -> bool {
        self.index.get().is_some()
    }
}

#[derive(Default)]
pub struct Indexes(Mutex<HashMap<Mask, Arc<LazyIndex>>>);

impl Indexes {
    /// Lets go of the other indexes, which earlier models may have built.
    pub fn keep_only(&self, keys: &[Mask]) {
        self.0.lock().retain(|key, _| keys.contains(key));
    }

    pub fn of(&self, key: Mask) -> Arc<LazyIndex> {
        Arc::clone(self.0.lock().entry(key).or_insert_with(|| Arc::new(LazyIndex { key, index: OnceLock::new() })))
    }
}
