//! Adds up, for each right value, the weights of the tokens that it shares with one left value.

/// Going through all sums takes less time than noting which were touched, if there are at most this many for a posting.
const MAX_SUMS_PER_POSTING: usize = 12;
/// This many sums are looked at together, which the compiler turns into vector instructions.
const SUMS_AT_ONCE: usize = 64;

pub struct Tally {
    /// They are zero between two lookups.
    sums: Vec<u32>,
    /// The right values whose sum is not zero.
    seen: Vec<u32>,
}

impl Tally {
    pub fn new(right_values: usize) -> Self {
        Self { sums: vec![0; right_values.next_multiple_of(SUMS_AT_ONCE)], seen: Vec::new() }
    }

    /// Each of `lists` has the values that hold a token, and its weight. Together they have this many `postings`. Calls
    /// `take` with each value whose sum is at least `least`, which must be above zero.
    #[inline]
    pub fn for_each_sum<'a>(
        &mut self,
        lists: impl Iterator<Item = (&'a [u32], u32)>,
        postings: usize,
        least: u32,
        mut take: impl FnMut(u32, u32),
    ) {
        let sums = &mut self.sums[..];
        if postings * MAX_SUMS_PER_POSTING >= sums.len() {
            lists.for_each(|(codes, weight)| codes.iter().for_each(|&code| sums[code as usize] += weight));
            for (first, sums) in (0..).step_by(SUMS_AT_ONCE).zip(sums.as_chunks_mut::<SUMS_AT_ONCE>().0) {
                if sums.iter().fold(false, |any, &sum| any | (sum >= least)) {
                    (first..).zip(&*sums).filter(|&(_, &sum)| sum >= least).for_each(|(code, &sum)| take(code, sum));
                }
                *sums = [0; _];
            }
            return;
        }
        self.seen.resize(self.seen.len().max(postings + 1), 0);
        let mut seen_len = 0;
        for (codes, weight) in lists {
            for &code in codes {
                // Writing each code and keeping only the new ones spares a branch that could not be predicted.
                self.seen[seen_len] = code;
                seen_len += usize::from(sums[code as usize] == 0);
                sums[code as usize] += weight;
            }
        }
        for &code in &self.seen[..seen_len] {
            let sum = std::mem::take(&mut sums[code as usize]);
            if sum >= least {
                take(code, sum);
            }
        }
    }
}
