//! Indexes over the right side's distinct values, which find those that may reach a level with a left value.

use std::sync::Arc;

use rayon::prelude::*;

use super::character_index::CharacterIndex;
use super::contract::{IndexMethod, Measure, MinShared, Signatures};
use super::prepared::{PreparedValues, ValueList};
use crate::column::{Column, Rows};
use crate::context::QueryContext;
use crate::device::simd::prefetch;
use crate::error::Result;
use crate::ngram::NgramMatch;
use crate::operator::{BuildInputs, Matcher, Operator, Request};
use crate::runtime::Reservation;
use crate::side::Side;

/// The way to find the candidates of one level. Only a level whose measure offers an index has one.
pub trait LevelIndex: Send + Sync {
    /// For each of the `wanted` left values, appends to its list the codes of the right values that may reach the
    /// level. The first call builds the index, and keeps it in the right side's cache. The request's budget pays for
    /// the codes.
    fn find(
        &self,
        sides: [ValueList<'_>; 2],
        wanted: &[u32],
        codes: &mut [Vec<u32>],
        request: &Request<'_>,
    ) -> Result<()>;
}

pub(super) fn level_index<M: Measure>(threshold: M::Threshold) -> Option<Box<dyn LevelIndex>> {
    Some(match M::index(threshold)? {
        IndexMethod::Signatures(signatures) => Box::new(BySignatures::<M> { threshold, signatures }),
        IndexMethod::Grams { min_similarity } => Box::new(ByGrams { min_similarity }),
        IndexMethod::Characters(min_shared) => Box::new(ByCharacters(min_shared)),
    })
}

struct ByCharacters(Box<MinShared>);

impl LevelIndex for ByCharacters {
    fn find(
        &self,
        [left, right]: [ValueList<'_>; 2],
        wanted: &[u32],
        codes: &mut [Vec<u32>],
        request: &Request<'_>,
    ) -> Result<()> {
        let index = right.cache.get_or_build(|_| true, || CharacterIndex::build(right))?;
        index.find(&*self.0, left, wanted, codes, request)
    }
}

struct BySignatures<M: Measure> {
    threshold: M::Threshold,
    signatures: Box<Signatures<M>>,
}

/// A hash table from signatures to the values that have them.
struct SignatureTable<M: Measure> {
    threshold: M::Threshold,
    /// Each entry is 32 bits of a signature above a value's code. They are sorted.
    entries: Vec<u64>,
    /// Where the entries start for each value of their highest bits.
    starts: Vec<u32>,
    shift: u32,
    _reservation: Reservation,
}

impl<M: Measure> LevelIndex for BySignatures<M> {
    fn find(
        &self,
        [left, right]: [ValueList<'_>; 2],
        wanted: &[u32],
        codes: &mut [Vec<u32>],
        request: &Request<'_>,
    ) -> Result<()> {
        let (left_prepared, right_prepared) = (left.prepared::<M>()?, right.prepared::<M>()?);
        let is_ours = |table: &SignatureTable<M>| table.threshold == self.threshold;
        let table = right.cache.get_or_build(is_ours, || self.build(right, &right_prepared))?;
        let find = |signatures: &mut Vec<u64>, (&index, codes): (&u32, &mut Vec<u32>)| {
            let (value, before) = (left_prepared.operand(left.get(index)), codes.len());
            signatures.clear();
            (self.signatures)(value, Side::Left, &mut |signature| signatures.push(high_bits(signature)));
            table.append_codes(signatures, codes);
            request.budget.spend(codes.len() - before)
        };
        wanted.par_iter().zip(codes).try_for_each_init(Vec::new, find)
    }
}

/// Mixes a signature into the upper half of a table entry.
fn high_bits(signature: u64) -> u64 {
    (signature ^ signature >> 31).wrapping_mul(0x9E37_79B9_7F4A_7C15) & !u64::from(u32::MAX)
}

impl<M: Measure> BySignatures<M> {
    fn build(&self, right: ValueList<'_>, prepared: &PreparedValues<M>) -> Result<SignatureTable<M>> {
        let add_entries = |mut entries: Vec<u64>, code: u32| {
            let mut add = |signature| entries.push(high_bits(signature) | u64::from(code));
            (self.signatures)(prepared.operand(right.get(code)), Side::Right, &mut add);
            entries
        };
        let codes = 1..right.texts.len() as u32;
        let mut entries = codes.into_par_iter().fold(Vec::new, add_entries).collect::<Vec<_>>().concat();
        let _reservation = right.cache.memory.reserve(entries.len() * (size_of::<u64>() + 1))?;
        entries.par_sort_unstable();
        entries.dedup();
        let bits = (entries.len() / 8).max(2).ilog2();
        let mut starts = vec![0; (1 << bits) + 1];
        entries.iter().for_each(|entry| starts[(entry >> (64 - bits)) as usize + 1] += 1);
        for bucket in 1..starts.len() {
            starts[bucket] += starts[bucket - 1];
        }
        Ok(SignatureTable { threshold: self.threshold, entries, starts, shift: 64 - bits, _reservation })
    }
}

impl<M: Measure> SignatureTable<M> {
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

struct ByGrams {
    min_similarity: f64,
}

/// The operator of `NGRAM_MATCH`, with the right values as its rows, so that a row's number is a code.
struct GramMatcher {
    min_similarity: f64,
    matcher: Arc<dyn Matcher>,
}

impl LevelIndex for ByGrams {
    fn find(
        &self,
        [left, right]: [ValueList<'_>; 2],
        wanted: &[u32],
        codes: &mut [Vec<u32>],
        request: &Request<'_>,
    ) -> Result<()> {
        let build = || {
            let operator = NgramMatch { threshold: self.min_similarity, ..NgramMatch::default() };
            let inputs =
                BuildInputs { right: rows_of(right.texts.iter()), left: None, tables: &[], cancel: request.cancel };
            let matcher = operator.build(inputs, &Arc::new(QueryContext::native(right.cache.memory.clone())))?;
            Ok(GramMatcher { min_similarity: self.min_similarity, matcher })
        };
        let grams =
            right.cache.get_or_build(|grams: &GramMatcher| grams.min_similarity == self.min_similarity, build)?;
        let left_rows = rows_of(wanted.iter().map(|&index| left.get(index).text()));
        let probe = Arc::clone(&grams.matcher).prepare(&left_rows, &left.cache.memory)?;
        let all_rows: Vec<u32> = (0..wanted.len() as u32).collect();
        let lists = probe.search(&all_rows, &Request { k: usize::MAX, margin: None, pass: 0, ..*request })?;
        codes.iter_mut().zip(lists).for_each(|(codes, hits)| codes.extend(hits.iter().map(|hit| hit.row)));
        Ok(())
    }
}

fn rows_of<'a>(texts: impl Iterator<Item = &'a str>) -> Rows {
    let column = Column::of(texts.map(Some));
    Rows::unordered(column.len(), vec![column])
}
