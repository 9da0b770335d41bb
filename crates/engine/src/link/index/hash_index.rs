//! Hash indexes from the codes of a few attributes to the right rows that have them.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::dictionary::MISSING;
use super::fingerprints::Fingerprints;
use super::right_codes::RightCodes;
use crate::device::AlignedArray;
use crate::device::simd::{Simd, prefetch};
use crate::error::Result;
use crate::link::attribute_set::{AttributeSet, members};
use crate::runtime::{Memory, Reservation};

/// A bucket takes about two cache lines. The directory of five million rows then fits the L2 cache.
const ROWS_PER_BUCKET: usize = 32;
/// [`HashIndex::bucket`] starts to load this many entries.
const MAX_SEARCHED_ENTRIES: usize = 64;
const ROWS_PER_STEP: usize = 1024;
const PREFETCH_ROWS: usize = 32;
/// Bounding one pair without the sieve takes as long as putting this many rows' fingerprints into an index's order.
const REORDERED_ROWS_PER_PAIR: usize = 8;

/// The high bits of a hash pick a bucket. An entry is a row, with more bits of the hash above it,
/// which tell nearly all rows with other codes apart. Those that remain are merely scored in vain.
pub struct HashIndex {
    /// Bucket `b` is `entries[starts[b]..starts[b + 1]]`, in ascending rows.
    starts: Vec<u32>,
    entries: AlignedArray,
    bucket_bits: u32,
    row_mask: u32,
    right_rows: usize,
    _starts_reservation: Reservation,
}

/// Adds one code to a hash. A hash starts at 0, and takes in the codes by ascending attribute.
#[inline(always)]
pub fn mix(hash: u32, code: u32) -> u32 {
    let hash = hash.wrapping_add(code).wrapping_mul(0x9E37_79B1);
    (hash ^ hash >> 15).wrapping_mul(0x85EB_CA77)
}

impl HashIndex {
    fn build(right: &RightCodes, attributes: AttributeSet, memory: &Memory) -> Result<Self> {
        let max_rows = members(attributes).map(|attribute| right.dictionaries[attribute].present).min().unwrap_or(0);
        let bucket_bits = (max_rows / ROWS_PER_BUCKET).max(2).next_power_of_two().trailing_zeros();
        let mut index = Self {
            starts: Vec::new(),
            entries: AlignedArray::zeroed(max_rows, memory)?,
            _starts_reservation: memory.reserve(size_of::<u32>() << bucket_bits)?,
            bucket_bits,
            right_rows: right.len,
            row_mask: (right.len.next_power_of_two() - 1) as u32,
        };

        let mut next = vec![0; (1 << bucket_bits) + 2];
        for_each_step(right, attributes, |hashes, _| {
            hashes.iter().for_each(|&hash| next[index.bucket_of(hash) + 2] += 1)
        });
        for bucket in 2..next.len() {
            next[bucket] += next[bucket - 1];
        }
        let (shift, row_mask, entries) = (32 - bucket_bits, index.row_mask, &mut index.entries[..]);
        for_each_step(right, attributes, |hashes, rows| {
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

    /// Returns the positions of the bucket's entries, and starts to load them into the cache.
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

    /// Leaves out most positions of one bucket whose rows come before the `first`.
    #[inline]
    pub fn without_rows_before(&self, positions: Range<usize>, first: u32) -> Range<usize> {
        let is_before = |entry: &u32| entry & self.row_mask < first;
        let entries = &self.entries[positions.clone()];
        if !entries.first().is_some_and(is_before) {
            return positions;
        }
        // A bucket's rows are mostly spread evenly, so a cautious guess spares the cache misses of a binary search.
        let guess = (entries.len() * (first as usize).min(self.right_rows) / self.right_rows)
            .saturating_sub(entries.len().isqrt());
        let is_good = entries.len() > MAX_SEARCHED_ENTRIES && is_before(&entries[guess]);
        positions.start + if is_good { guess } else { entries.partition_point(is_before) }..positions.end
    }

    /// Counts the rows at these positions that may have this hash.
    #[inline]
    pub fn count_rows(&self, hash: u32, positions: Range<usize>) -> usize {
        let tag = self.tag_of(hash);
        self.entries[positions].iter().map(|&entry| u32::from(entry & !self.row_mask == tag)).sum::<u32>() as usize
    }

    #[inline]
    fn tag_of(&self, hash: u32) -> u32 {
        hash << self.bucket_bits & !self.row_mask
    }

    /// Appends the rows at these positions that may have this hash.
    #[inline]
    pub fn append_rows(&self, hash: u32, positions: Range<usize>, rows: &mut Vec<u32>) {
        let tag = self.tag_of(hash);
        let mut end = rows.len();
        rows.resize(end + positions.len(), 0);
        // This loop has no branch, because the CPU could not predict one.
        for &entry in &self.entries[positions] {
            rows[end] = entry ^ tag;
            end += usize::from(entry ^ tag <= self.row_mask);
        }
        rows.truncate(end);
    }
}

/// Calls `take` with the hashes and numbers of the rows that have a value in all these attributes.
fn for_each_step(right: &RightCodes, attributes: AttributeSet, mut take: impl FnMut(&[u32], &[u32])) {
    let simd = Simd::widest();
    let has_gaps = members(attributes).any(|attribute| right.has_gaps(attribute));
    for start in (0..right.len).step_by(ROWS_PER_STEP) {
        let mut len = ROWS_PER_STEP.min(right.len - start);
        let (mut hashes, mut rows, mut min_codes) = ([0; ROWS_PER_STEP], [0; ROWS_PER_STEP], [u32::MAX; ROWS_PER_STEP]);
        simd.run(
            #[inline(always)]
            || {
                rows.iter_mut().zip(start as u32..).for_each(|(slot, row)| *slot = row);
                for attribute in members(attributes) {
                    for ((hash, least), &code) in
                        hashes.iter_mut().zip(&mut min_codes).zip(&right.column(attribute)[start..])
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
                kept += usize::from(min_codes[position] != MISSING);
            }
            len = kept;
        }
        take(&hashes[..len], &rows[..len]);
    }
}

/// A hash index that is built, on one thread, when it is first used.
pub struct LazyIndex {
    right: Arc<RightCodes>,
    attributes: AttributeSet,
    memory: Memory,
    index: OnceLock<HashIndex>,
    building: Mutex<()>,
    reordered_memory: Memory,
    /// The blocks of fingerprints in the order of the index's entries. The inner `None` says that they did not fit.
    blocks: OnceLock<Option<Arc<AlignedArray>>>,
    pairs_without_blocks: AtomicUsize,
}

impl LazyIndex {
    pub(super) fn new(
        right: Arc<RightCodes>,
        attributes: AttributeSet,
        memory: Memory,
        reordered_memory: Memory,
    ) -> Self {
        Self {
            right,
            attributes,
            memory,
            index: OnceLock::new(),
            building: Mutex::default(),
            reordered_memory,
            blocks: OnceLock::new(),
            pairs_without_blocks: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub fn get(&self) -> Result<&HashIndex> {
        self.index.get().map_or_else(|| self.build(), Ok)
    }

    /// A failure is not kept, because a later query may find the memory that this one lacked.
    #[cold]
    fn build(&self) -> Result<&HashIndex> {
        let _only_builder = self.building.lock();
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let index = HashIndex::build(&self.right, self.attributes, &self.memory)?;
        Ok(self.index.get_or_init(|| index))
    }

    /// Returns the fingerprints in the order of the entries, for a probe of this many pairs. They are made only when
    /// the probes without them have cost as much as that does.
    #[inline]
    pub fn blocks(&self, fingerprints: &Fingerprints, pairs: usize) -> Option<&Arc<AlignedArray>> {
        if let Some(blocks) = self.blocks.get() {
            return blocks.as_ref();
        }
        let index = self.index.get()?;
        let all_pairs = self.pairs_without_blocks.fetch_add(pairs, Relaxed) + pairs;
        if all_pairs * REORDERED_ROWS_PER_PAIR < index.entries.len() {
            return None;
        }
        let (len, row_at) = (index.entries.len(), |position| index.row_at(position));
        self.blocks.get_or_init(|| fingerprints.reordered(len, row_at, &self.reordered_memory).ok()).as_ref()
    }

    pub(super) fn is_built(&self) -> bool {
        self.index.get().is_some()
    }
}
