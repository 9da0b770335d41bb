//! A hash table from signatures to the right values that have them.

use rayon::prelude::*;

use super::contract::{SignatureSink, Value};
use super::prepared::ValueList;
use crate::device::simd::prefetch;
use crate::error::Result;
use crate::operator::Request;
use crate::runtime::Reservation;

/// The table is built in this many shards, each by one thread and within its cache.
const SHARD_BITS: u32 = 7;
const ENTRIES_PER_BUCKET: usize = 8;
const VALUES_PER_JOB: usize = 1 << 13;

pub struct SignatureTable {
    /// The highest bits of an entry choose its shard.
    shards: Vec<Shard>,
    _reservation: Reservation,
}

/// While the table is built, an entry is 32 bits of a signature above a value's code.
struct Shard {
    /// Each is a code, with as many of its signature's low bits above it as there is room for.
    entries: Vec<u32>,
    /// Where the entries start for each value of the bits after the shard's.
    starts: Vec<u32>,
    shift: u32,
    code_mask: u32,
}

fn shard_of(signature: u64) -> usize {
    (signature >> (u64::BITS - SHARD_BITS)) as usize
}

impl Shard {
    fn of(parts: Vec<Vec<u64>>, code_mask: u32) -> Self {
        let len: usize = parts.iter().map(Vec::len).sum();
        let bits = (len / ENTRIES_PER_BUCKET).max(2).ilog2().min(u32::BITS - SHARD_BITS);
        let mut shard = Self { entries: vec![0; len], starts: Vec::new(), shift: u64::BITS - bits, code_mask };
        let mut starts = vec![0; (1 << bits) + 2];
        parts.iter().flatten().for_each(|&entry| starts[shard.bucket_of(entry) + 2] += 1);
        for bucket in 2..starts.len() {
            starts[bucket] += starts[bucket - 1];
        }
        parts.iter().flatten().for_each(|&entry| {
            let next = &mut starts[shard.bucket_of(entry) + 1];
            shard.entries[*next as usize] = shard.tag_of(entry) | entry as u32;
            *next += 1;
        });
        Self { starts, ..shard }
    }

    #[inline]
    fn bucket_of(&self, signature: u64) -> usize {
        (signature << SHARD_BITS >> self.shift) as usize
    }

    #[inline]
    fn tag_of(&self, signature: u64) -> u32 {
        ((signature >> u32::BITS) as u32).wrapping_mul(self.code_mask.wrapping_add(1))
    }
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
        let entries_from = |first: usize| {
            let (mut of_shards, mut last) = (vec![Vec::new(); 1 << SHARD_BITS], 0);
            for code in (first as u32..right.texts.len() as u32).take(VALUES_PER_JOB) {
                signatures_of(right.get(code), &mut |signature| {
                    let entry = high_bits(signature) | u64::from(code);
                    // Deleting either of two equal neighbours gives the same signature twice in a row.
                    if std::mem::replace(&mut last, entry) != entry {
                        of_shards[shard_of(entry)].push(entry);
                    }
                });
            }
            of_shards
        };
        let mut parts = vec![Vec::new(); 1 << SHARD_BITS];
        for of_shards in
            (1..right.texts.len()).into_par_iter().step_by(VALUES_PER_JOB).map(entries_from).collect::<Vec<_>>()
        {
            parts.iter_mut().zip(of_shards).for_each(|(parts, part)| parts.push(part));
        }
        let len: usize = parts.iter().flatten().map(Vec::len).sum();
        let _reservation = right.cache.memory.reserve(len * (size_of::<u32>() + 1))?;
        let code_mask = (right.texts.len().next_power_of_two() - 1) as u32;
        Ok(Self { shards: parts.into_par_iter().map(|parts| Shard::of(parts, code_mask)).collect(), _reservation })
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
        let bucket = |&signature: &u64| {
            let shard = &self.shards[shard_of(signature)];
            (shard, shard.bucket_of(signature))
        };
        signatures.iter().map(bucket).for_each(|(shard, bucket)| prefetch(&shard.starts, bucket));
        for (Shard { entries, starts, .. }, bucket) in signatures.iter().map(bucket) {
            prefetch(entries, starts[bucket] as usize);
            prefetch(entries, starts[bucket + 1] as usize);
        }
        for (&signature, (shard, bucket)) in signatures.iter().zip(signatures.iter().map(bucket)) {
            let entries = &shard.entries[shard.starts[bucket] as usize..shard.starts[bucket + 1] as usize];
            let tag = shard.tag_of(signature);
            codes.extend(entries.iter().map(|entry| entry ^ tag).filter(|&code| code <= shard.code_mask));
        }
    }
}
