//! What one comparison contributes to a pair.

/// The outcome of one comparison for one pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LevelWeight {
    /// `None` if a value is missing.
    pub level: Option<usize>,
    pub weight: i32,
}

impl LevelWeight {
    /// The score of a pair whose comparisons have these weights.
    pub fn total(levels: &[Self]) -> i64 {
        levels.iter().map(|level| i64::from(level.weight)).sum()
    }

    pub const MISSING: Self = Self { level: None, weight: 0 };
}

/// All that a kernel knows about the weights of one left value.
#[derive(Clone, Copy, Default)]
pub struct ValueWeights {
    /// The weight with the same value on the right.
    pub agree: i32,
    /// The weight with a different value. For a fuzzy comparison it is the most that one can weigh.
    pub differ: i32,
}
