//! A hash table from signatures to the right values that have them.

use rayon::prelude::*;

use super::contract::{SignatureSink, Value};
use super::prepared::ValueList;
use crate::device::simd::prefetch;
use crate::error::Result;
use crate::operator::Request;
use crate::runtime::Reservation;

const PREFETCH_ENTRIES: usize = 16;

pub struct SignatureTable {
    /// Each entry is 32 bits of a signature above a value's code.
    entries: Vec<u64>,
    /// Where the entries start for each value of their highest bits.
    starts: Vec<u32>,
    shift: u32,
    _reservation: Reservation,
}

/// Mixes a signature into the upper half of a table entry.
fn high_bits(signature: u64) -> u64 {
    (signature ^ signature >> 31).wrapping_mul(0x9E37_79B9_7F4A_7C15) & !u64::from(u32::MAX)
}

impl SignatureTable {
    pub fn build(
        right: ValueList<'_>,
        signatures_of: impl Fn(Value<'_>, &mut SignatureSink<'_>) + Sync,
    ) -> Result<Self> {
        let add_entries = |mut entries: Vec<u64>, code: u32| {
            // Deleting either of two equal neighbours gives the same signature twice in a row.
            signatures_of(right.get(code), &mut |signature| {
                let entry = high_bits(signature) | u64::from(code);
                entries.extend((entries.last() != Some(&entry)).then_some(entry));
            });
            entries
        };
        let codes = 1..right.texts.len() as u32;
        let parts: Vec<Vec<u64>> = codes.into_par_iter().fold(Vec::new, add_entries).collect();
        let len: usize = parts.iter().map(Vec::len).sum();
        let _reservation = right.cache.memory.reserve(len * (size_of::<u64>() + 1))?;
        let bits = (len / 8).max(2).ilog2();
        let bucket_of = |entry: u64| (entry >> (64 - bits)) as usize;
        let (mut starts, mut entries) = (vec![0; (1 << bits) + 2], vec![0; len]);
        parts.iter().flatten().for_each(|&entry| starts[bucket_of(entry) + 2] += 1);
        for bucket in 2..starts.len() {
            starts[bucket] += starts[bucket - 1];
        }
        for part in parts {
            for (position, &entry) in part.iter().enumerate() {
                if let Some(&ahead) = part.get(position + PREFETCH_ENTRIES) {
                    prefetch(&entries, starts[bucket_of(ahead) + 1] as usize);
                }
                let next = &mut starts[bucket_of(entry) + 1];
                entries[*next as usize] = entry;
                *next += 1;
            }
        }
        Ok(Self { entries, starts, shift: 64 - bits, _reservation })
    }

    /// For each of the `wanted` left values, appends to its list the codes of those that may share a signature with it.
    pub fn find(
        &self,
        left: ValueList<'_>,
        signatures_of: impl Fn(Value<'_>, &mut SignatureSink<'_>) + Sync,
        wanted: &[u32],
        codes: &mut [Vec<u32>],
        request: &Request<'_>,
    ) -> Result<()> {
        let find = |signatures: &mut Vec<u64>, (&index, codes): (&u32, &mut Vec<u32>)| {
            let before = codes.len();
            signatures.clear();
            signatures_of(left.get(index), &mut |signature| signatures.push(high_bits(signature)));
            self.append_codes(signatures, codes);
            request.budget.spend(codes.len() - before)
        };
        wanted.par_iter().zip(codes).try_for_each_init(Vec::new, find)
    }

    /// Takes signatures as [`high_bits`] gives them. Their buckets are loaded together, so that the cache misses overlap.
    fn append_codes(&self, signatures: &[u64], codes: &mut Vec<u32>) {
        let buckets = || signatures.iter().map(|signature| (signature >> self.shift) as usize);
        buckets().for_each(|bucket| prefetch(&self.starts, bucket));
        for bucket in buckets() {
            prefetch(&self.entries, self.starts[bucket] as usize);
            prefetch(&self.entries, self.starts[bucket + 1] as usize);
        }
        for (signature, bucket) in signatures.iter().zip(buckets()) {
            let entries = &self.entries[self.starts[bucket] as usize..self.starts[bucket + 1] as usize];
            codes.extend(entries.iter().filter(|&&entry| entry >> 32 == signature >> 32).map(|&entry| entry as u32));
        }
    }
}
