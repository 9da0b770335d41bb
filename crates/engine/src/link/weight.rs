//! Weights in fixed point. A weight is in bits, and a *score* is the same weight as an integer.

/// The score of one bit. The rounding of 64 comparisons adds up to less than 0.001.
const SCALE: f64 = 65536.0;
/// Keeps the sum of 64 comparisons below [`BEYOND_ANY_SUM`].
const MAX_BITS: f64 = 120.0;
/// Kernels subtract the least wanted score from a sum in 32 bits, so both are kept within this.
const BEYOND_ANY_SUM: i64 = 1 << 29;
/// The least probability that a user may give. Its weight is well within `MAX_BITS`.
pub const MIN_PROBABILITY: f64 = 1e-30;

/// The weight of a level with these chances among matches and non-matches.
pub fn of_ratio(m: f64, u: f64) -> i32 {
    of_bits((m / u).log2())
}

pub fn of_bits(bits: f64) -> i32 {
    // `round` would be a call into the C library.
    (bits.clamp(-MAX_BITS, MAX_BITS) * SCALE + 0.5f64.copysign(bits)) as i32
}

pub fn to_bits(score: i64) -> f64 {
    score as f64 / SCALE
}

/// The least score that is at or above this many bits.
pub fn at_least(bits: f64) -> i64 {
    i64::from(for_kernel((bits * SCALE).ceil() as i64))
}

/// The least score that is above this many bits.
pub fn above(bits: f64) -> i64 {
    i64::from(for_kernel((bits * SCALE).floor() as i64)) + 1
}

/// Narrows a least wanted score to 32 bits, without changing which sums reach it.
pub fn for_kernel(min_score: i64) -> i32 {
    min_score.clamp(-BEYOND_ANY_SUM, BEYOND_ANY_SUM) as i32
}

pub fn log_odds(probability: f64) -> f64 {
    (probability / (1.0 - probability)).log2()
}

/// The odds may be infinite.
pub fn probability_of_odds(odds: f64) -> f64 {
    1.0 / (1.0 + 1.0 / odds)
}

pub fn probability(bits: f64, prior: f64) -> f64 {
    1.0 / (1.0 + (-bits - log_odds(prior)).exp2())
}
