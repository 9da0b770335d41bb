//! An inverted index of the right values' tokens, and the sums of the weights that one left value shares with each.

use super::token_vectors::{TokenVectors, Tokens};
use crate::column::Groups;
use crate::device::simd::Simd;
use crate::error::Result;
use crate::runtime::{Memory, Reservation};

/// Going through all sums takes less time than noting which were touched, if there are at most this many for a posting.
const MAX_SUMS_PER_POSTING: usize = 24;
/// This many sums are looked at together, which the compiler turns into vector instructions.
const SUMS_AT_ONCE: usize = 16;
/// A threshold is lowered by this share, which is far more than the rounding error of its test.
const MARGIN: f64 = 1e-5;

/// Values go by their *places*: the order of the last row that holds each. Within one table a row looks only at later
/// rows, so it can skip the start of every list.
pub struct Postings {
    pub kind: Tokens,
    /// For each token, the places of the values that hold it, in ascending order.
    places: Groups,
    /// For each place, the last row and the code of its value.
    values: Vec<(u32, u32)>,
    /// For each place, the length of its vector. It is padded to whole steps of sums.
    norms: Vec<f32>,
    _reservation: Reservation,
}

impl Postings {
    /// `codes` has each right row's value. It may be empty, if no lookup will skip rows.
    pub fn build(vectors: &TokenVectors, tokens: usize, codes: &[u32], memory: &Memory) -> Result<Self> {
        let len = vectors.sketches.len();
        let _reservation = memory.reserve(vectors.tokens.bytes() + len * size_of::<[u32; 3]>())?;
        let mut values: Vec<(u32, u32)> = (0..len as u32).map(|code| (0, code)).collect();
        (0..).zip(codes).for_each(|(row, &code)| values[code as usize].0 = row);
        values.sort_unstable();
        let holdings = (0..)
            .zip(&values)
            .flat_map(|(place, &(_, code))| vectors.tokens.get(code as usize).iter().map(move |&token| (token, place)));
        let norm = |&(_, code): &(u32, u32)| (vectors.sketches[code as usize].square as f32).sqrt();
        let mut norms: Vec<f32> = values.iter().map(norm).collect();
        norms.resize(len.next_multiple_of(SUMS_AT_ONCE), 0.0);
        Ok(Self { kind: vectors.kind, places: Groups::collect(tokens, holdings), values, norms, _reservation })
    }

    /// The number of values that hold a token.
    pub fn holders(&self, token: u32) -> usize {
        self.places.get(token as usize).len()
    }
}

/// Tells from a value's sum and its norm whether its cosine may exceed a given one.
#[derive(Clone, Copy)]
pub struct Threshold {
    least_sum: f32,
    per_norm: f32,
    unread: f32,
}

impl Threshold {
    /// `unread_square` is the weight of the left value's tokens that no sum covers.
    pub fn new(cosine: f64, left_square: u64, unread_square: u64) -> Self {
        let (cosine, unread) = (cosine * (1.0 - MARGIN), unread_square as f64);
        Self {
            // A value's own square is at least what it shares.
            least_sum: (cosine * cosine * left_square as f64 - unread).max(1.0) as f32,
            per_norm: (cosine * (left_square as f64).sqrt()) as f32,
            unread: unread as f32,
        }
    }

    #[inline(always)]
    fn passes(self, sum: u32, norm: f32) -> bool {
        // No text is long enough for its sum to reach the sign, and a signed number converts in one instruction.
        let sum = sum as i32 as f32;
        (sum >= self.least_sum) & (sum + self.unread >= self.per_norm * norm)
    }
}

pub struct Tally {
    /// One for each place. They are zero between two lookups.
    sums: Vec<u32>,
    /// The places whose sum is not zero.
    seen: Vec<u32>,
}

impl Tally {
    pub fn new(right_values: usize) -> Self {
        Self { sums: vec![0; right_values.next_multiple_of(SUMS_AT_ONCE)], seen: Vec::new() }
    }

    /// Adds up the weights of these tokens for the values of the rows from `first_row` on. Calls `take` with the code
    /// and the sum of each value that passes the threshold, which `take` may raise.
    #[inline]
    pub fn for_each_sum(
        &mut self,
        postings: &Postings,
        tokens: impl Iterator<Item = (u32, u32)>,
        first_row: u32,
        mut threshold: Threshold,
        mut take: impl FnMut(u32, u32) -> Threshold,
    ) {
        let first = postings.values.partition_point(|&(last_row, _)| last_row < first_row);
        let from_first = |(token, weight): (u32, u32)| {
            let places = postings.places.get(token as usize);
            (&places[places.partition_point(|&place| (place as usize) < first)..], weight)
        };
        let lists: Vec<(&[u32], u32)> = tokens.map(from_first).collect();
        let (sums, len) = (&mut self.sums[..], lists.iter().map(|(places, _)| places.len()).sum::<usize>());
        let mut offer = |threshold: &mut Threshold, place: usize, sum: u32| {
            if threshold.passes(sum, postings.norms[place]) {
                *threshold = take(postings.values[place].1, sum);
            }
        };
        if len * MAX_SUMS_PER_POSTING >= sums.len() - first {
            for (places, weight) in lists {
                places.iter().for_each(|&place| sums[place as usize] += weight);
            }
            let steps =
                sums.as_chunks_mut::<SUMS_AT_ONCE>().0.iter_mut().zip(postings.norms.as_chunks::<SUMS_AT_ONCE>().0);
            return Simd::widest().run(
                #[inline(always)]
                || {
                    for (step, (sums, norms)) in steps.enumerate().skip(first / SUMS_AT_ONCE) {
                        if sums.iter().zip(norms).fold(false, |any, (&sum, &norm)| any | threshold.passes(sum, norm)) {
                            (step * SUMS_AT_ONCE..)
                                .zip(&*sums)
                                .for_each(|(place, &sum)| offer(&mut threshold, place, sum));
                        }
                        *sums = [0; _];
                    }
                },
            );
        }
        self.seen.resize(self.seen.len().max(len + 1), 0);
        let mut seen_len = 0;
        for (places, weight) in lists {
            for &place in places {
                // Writing each place and keeping only the new ones spares a branch that could not be predicted.
                self.seen[seen_len] = place;
                seen_len += usize::from(sums[place as usize] == 0);
                sums[place as usize] += weight;
            }
        }
        for &place in &self.seen[..seen_len] {
            offer(&mut threshold, place as usize, std::mem::take(&mut sums[place as usize]));
        }
    }
}
