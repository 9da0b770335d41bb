//! From the way that two values compare to their weight.

use crate::link::model::Comparison;

/// How two values compare, whatever the weights are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Grade {
    pub level: u8,
    /// How far a cosine is on the way from its level's limit to that of the level before, from 0 to 1.
    pub closeness: f32,
    /// By how many bits the commoner of the two values is rarer than a typical one.
    pub rarity: f32,
}

impl Grade {
    pub fn at(level: usize) -> Self {
        Self { level: level as u8, ..Self::default() }
    }

    /// Grades a cosine. `limits` has one entry for each level, from 1 for `exact` down to 0 for `else`.
    #[inline]
    pub fn of_cosine(cosine: f64, limits: &[f64]) -> Self {
        let level = (1..limits.len()).find(|&level| cosine >= limits[level]).unwrap_or(limits.len() - 1);
        let gap = limits[level - 1] - limits[level];
        let closeness = if gap > 0.0 { ((cosine - limits[level]) / gap).min(1.0) } else { 0.0 };
        Self { closeness: closeness as f32, ..Self::at(level) }
    }

    /// The part of the rarity that counts. A rare value earns more only by agreeing, but a common one earns less at
    /// every level. That keeps a misspelling of a common name from outweighing the name itself.
    #[inline]
    pub fn counted_rarity(self) -> f64 {
        f64::from(if self.level == 0 { self.rarity } else { self.rarity.min(0.0) })
    }
}

/// The weights of one comparison, in bits.
#[derive(Clone, Debug)]
pub struct Curve {
    pub levels: Vec<f64>,
    /// The share of a value's rarity that is added to its level's weight.
    pub rarity_factor: f64,
}

impl Curve {
    /// The curve of a comparison that has its weights.
    pub fn of(comparison: &Comparison) -> Option<Self> {
        let levels = comparison.levels.iter().map(|level| level.weight).collect::<Option<_>>()?;
        Some(Self { levels, rarity_factor: comparison.rarity.map_or(0.0, |rarity| rarity.factor) })
    }

    #[inline]
    pub fn bits(&self, grade: Grade) -> f64 {
        let plain = self.without_rarity(grade);
        (plain + self.rarity_factor * grade.counted_rarity()).max(plain.min(self.floor(grade)))
    }

    #[inline]
    pub fn without_rarity(&self, grade: Grade) -> f64 {
        let own = self.levels[usize::from(grade.level)];
        if grade.closeness == 0.0 {
            return own;
        }
        let stricter = self.levels[usize::from(grade.level) - 1];
        // Rounding must not lift the result above both ends, which bound it in the search.
        (own + f64::from(grade.closeness) * (stricter - own)).min(own.max(stricter))
    }

    /// However common a value is, agreeing on it is no worse than a gap, and resembling it is no worse than `else`.
    #[inline]
    pub fn floor(&self, grade: Grade) -> f64 {
        if grade.level == 0 { 0.0 } else { self.levels[self.levels.len() - 1] }
    }
}
