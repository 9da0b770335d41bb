//! What the Bloom filters of one column are like: their length, and how often each bit is set.

use super::filter::{FilterForm, filter_words, for_each_bit};
use super::stable_hash;
use crate::error::{Result, invalid};
use crate::runtime::{Code, Diagnostic, Diagnostics, Subject, When};

const MAX_BITS: usize = 65_536;
/// Bits are counted in about this many filters.
const COUNTED_FILTERS: usize = 2048;
/// Fewer filters than this do not show which bits are common.
const MIN_COMPARED_FILTERS: usize = 50;
/// Under one secret the same bits are common on both sides, with a correlation near 1. Under two it is near 0.
const MIN_CORRELATION: f64 = 0.3;
/// Strangers share about this part of their tokens, such as the century of their birth and common pairs of letters.
const USUAL_SHARED_TOKENS: f64 = 0.2;
/// No filter is shorter than the first of these, and no usual hash is longer than the second.
const MIN_FILTER_BYTES: usize = 32;
const MAX_HASH_BYTES: usize = 64;
/// Each bit of a hash is set in half of the values. Those of filters stray from that this much more than chance allows.
const MIN_UNEVENNESS: f64 = 1.6;

#[derive(Clone)]
pub struct FilterProfile {
    lengths: Lengths,
    /// For each bit, the number of the counted filters that have it.
    pub ones: Vec<u32>,
    counted: usize,
}

/// In bytes. Some programs drop the zeros at a filter's end, so only one that ends in a zero has its whole length for sure.
#[derive(Clone, Copy)]
struct Lengths {
    longest: usize,
    shortest: usize,
    shortest_whole: usize,
}

impl Lengths {
    const NONE: Self = Self { longest: 0, shortest: usize::MAX, shortest_whole: usize::MAX };

    fn of(bytes: &[u8]) -> Self {
        let len = bytes.len();
        Self { longest: len, shortest: len, shortest_whole: if bytes.last() == Some(&0) { len } else { usize::MAX } }
    }

    fn with(self, other: Self) -> Self {
        Self {
            longest: self.longest.max(other.longest),
            shortest: self.shortest.min(other.shortest),
            shortest_whole: self.shortest_whole.min(other.shortest_whole),
        }
    }

    fn check(self, column: &str) -> Result<Self> {
        let shortest = if self.shortest <= self.longest / 2 { self.shortest } else { self.shortest_whole };
        let [shortest, longest] = [shortest, self.longest].map(|bytes| bytes.saturating_mul(8));
        if longest > MAX_BITS {
            invalid!("a filter in {column} has {longest} bits; the most is {MAX_BITS}");
        } else if shortest < longest {
            invalid!("the filters in {column} have {shortest} and {longest} bits, and must all have one length");
        }
        Ok(self)
    }
}

impl FilterProfile {
    /// Takes distinct values, as [`FilterForm::spell`] leaves them. It fails unless they are filters of one length.
    pub fn of<'a>(values: impl Iterator<Item = &'a str>, column: &str) -> Result<Self> {
        let (values, mut lengths) = (Vec::from_iter(values.filter(|value| !value.is_empty())), Lengths::NONE);
        for value in &values {
            match FilterForm::Text.bytes(value) {
                Some(bytes) => lengths = lengths.with(Lengths::of(&bytes)),
                None => {
                    invalid!("a value in {column} is no Bloom filter, which is base64, binary, or a text of 0 and 1")
                }
            }
        }
        let mut profile = Self { ones: vec![0; 8 * lengths.check(column)?.longest], lengths, counted: 0 };
        let one_in = (values.len() / COUNTED_FILTERS).max(1) as u64;
        for value in values.into_iter().filter(|value| stable_hash(value).is_multiple_of(one_in)) {
            profile.counted += 1;
            for_each_bit(&filter_words(value), |bit| profile.ones[bit] += 1);
        }
        Ok(profile)
    }

    /// Whether these are filters, and not hashes or codes that happen to be valid base64.
    pub fn is_convincing(&self) -> bool {
        let deviations = self.shares().map(|share| (2.0 * share - 1.0).powi(2) * self.counted as f64);
        let is_uneven = deviations.sum::<f64>() > MIN_UNEVENNESS * self.ones.len() as f64;
        self.lengths.longest > MAX_HASH_BYTES || (self.lengths.longest >= MIN_FILTER_BYTES && is_uneven)
    }

    fn shares(&self) -> impl Iterator<Item = f64> + Clone {
        self.ones.iter().map(|&ones| f64::from(ones) / self.counted.max(1) as f64)
    }

    /// The Dice coefficient that two different filters have on average. Few filters show it poorly, so it starts
    /// from what is usual.
    pub fn chance_similarity(&self) -> f64 {
        let shared = self.ones.iter().map(|&ones| f64::from(ones) * f64::from(ones.saturating_sub(1)));
        let all = self.ones.iter().copied().map(f64::from).sum::<f64>() * self.counted.saturating_sub(1) as f64;
        let (seen, density) =
            (shared.sum::<f64>() / all.max(1.0), self.shares().sum::<f64>() / self.ones.len().max(1) as f64);
        let trust = self.counted as f64 / (self.counted + MIN_COMPARED_FILTERS) as f64;
        trust * seen + (1.0 - trust) * (density + (1.0 - density) * USUAL_SHARED_TOKENS)
    }

    /// Holds some left filters against these right ones. Another length is an error, and another secret a warning.
    pub fn compare(&self, left: &Self, column: &str, diagnostics: &Diagnostics) -> Result<()> {
        self.lengths.with(left.lengths).check(column)?;
        if self.counted.min(left.counted) >= MIN_COMPARED_FILTERS {
            let text = format!(
                "the filters in {column} have other common bits on the left than on the right, so they were probably made \
                 with different secrets or schemas, and any match is chance"
            );
            let is_alike = self.correlation(left) >= MIN_CORRELATION;
            diagnostics.add(Diagnostic::rows(
                Code::DifferentSecrets,
                Subject::Left,
                When::Never,
                is_alike.into(),
                left.counted,
                text,
            ));
        }
        Ok(())
    }

    fn correlation(&self, other: &Self) -> f64 {
        let centred = |own: &Self| {
            let mean = own.shares().sum::<f64>() / own.ones.len() as f64;
            Vec::from_iter(own.shares().map(|share| share - mean))
        };
        let (x, y) = (centred(self), centred(other));
        let product = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>();
        product(&x, &y) / (product(&x, &x) * product(&y, &y)).sqrt()
    }
}
