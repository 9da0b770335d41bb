//! Similarity from the sizes of two gram sets and of their overlap.

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

use crate::error::{Result, invalid};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Coefficient {
    Dice,
    Jaccard,
    Cosine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Aggregate {
    Max,
    Average,
}

/// Floating-point filters lower their threshold by this share, which is far more than their rounding error.
pub const MARGIN: f64 = 1e-5;

pub fn check_threshold(threshold: f64) -> Result<f64> {
    if !(threshold > 0.0 && threshold <= 1.0) {
        invalid!("threshold must be above 0 and at most 1, but is {threshold}");
    }
    Ok(threshold)
}

impl Coefficient {
    /// Each result is one rounded quotient, or the root of one. So equal fractions give equal
    /// numbers, and 4/5 gives the very number that `0.8` parses to.
    pub fn similarity(self, overlap: u64, left: u64, right: u64) -> f64 {
        let (overlap, left, right) = (overlap as f64, left as f64, right as f64);
        match self {
            Self::Dice => 2.0 * overlap / (left + right),
            Self::Jaccard => overlap / (left + right - overlap),
            Self::Cosine => match (left * right).sqrt() {
                root if root.fract() == 0.0 => overlap / root,
                _ => (overlap * overlap / (left * right)).sqrt(),
            },
        }
    }

    /// Kernels know one formula: `overlap / (base + slope * norm)`. This is a right set's norm.
    pub fn norm(self, size: u64) -> f64 {
        if self == Self::Cosine { (size as f64).sqrt() } else { size as f64 }
    }

    /// A left set's base and slope in the kernels' formula.
    pub fn line(self, size: u64) -> (f64, f64) {
        if self == Self::Cosine { (0.0, (size as f64).sqrt()) } else { (size as f64 / 2.0, 0.5) }
    }

    /// The value of the kernels' formula at this similarity. Jaccard rises and falls with Dice.
    pub fn kernel_threshold(self, similarity: f64) -> f64 {
        if self == Self::Jaccard { 2.0 * similarity / (1.0 + similarity) } else { similarity }
    }

    /// The size of the smallest right set that can reach a kernel threshold. All grams of such a set are shared.
    pub fn min_size(self, left: u64, threshold: f64) -> f64 {
        left as f64 * if self == Self::Cosine { threshold * threshold } else { threshold / (2.0 - threshold) }
    }
}

impl Aggregate {
    /// A mean carries the rounding of its sum. Twelve decimals hide that, so that the mean of 0.7
    /// and 0.9 reaches 0.8 and ties with it.
    pub fn rounded(self, similarity: f64) -> f64 {
        if self == Self::Average { (similarity * 1e12).round() / 1e12 } else { similarity }
    }
}

/// Turns a similarity into an integer that sorts in the same order. Among equally similar rows, one that has
/// the left text as written ranks first.
pub fn score(similarity: f64, is_same_as_written: bool) -> i64 {
    (similarity.to_bits() as i64) << 1 | i64::from(is_same_as_written)
}

pub fn similarity_of(score: i64) -> f64 {
    f64::from_bits(score as u64 >> 1)
}

/// The weight of the items that two ascending lists share. `weight` takes a position in `left`.
#[inline(always)]
pub fn overlap<T: Ord + Copy>(left: &[T], right: &[T], weight: impl Fn(usize) -> u32) -> u64 {
    let (mut l, mut r, mut shared) = (0, 0, 0);
    // Without a branch, which could not be predicted.
    while l < left.len() && r < right.len() {
        let (x, y) = (left[l], right[r]);
        shared += u64::from(select_unpredictable(x == y, weight(l), 0));
        l += usize::from(x <= y);
        r += usize::from(y <= x);
    }
    shared
}
