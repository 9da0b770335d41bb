//! How alike two whole rows are, from 0 to 1. It is a weighted mean of their columns' similarities.
//!
//! Unlike a sum of bits, a mean cannot be won by a few columns that agree together while the others differ. So it keeps
//! groups, such as the rows of one batch, well below the rows of one entity.

use rayon::prelude::*;

use super::constants::*;
use super::pairs::{Pair, Pairs};
use super::traits::{Personal, Traits};
use crate::link::score::Curve;
use crate::link::weight::probability_of_odds;

/// Each list has an entry for each comparison.
#[derive(Clone)]
pub struct Likeness {
    pub traits: Vec<Traits>,
    /// How well the values hold between the rows of one entity, from 0 for an idle column up to 1.
    pub stability: Vec<f64>,
    /// The share of the likely matches that agree exactly.
    pub exact_shares: Vec<f64>,
    /// The weights in the mean.
    pub weights: Vec<f64>,
    /// What agreement tells.
    bits: Vec<f64>,
    /// Chance does not explain a pair that has this many bits in common.
    sure_bits: f64,
    /// A pair that has fewer bits in common is scaled down.
    enough_bits: f64,
    /// What it was before it was fitted to any pairs.
    pub start: Option<Box<Self>>,
}

impl Likeness {
    /// It takes `naming_bits` to name one right row.
    pub fn start(traits: Vec<Traits>, naming_bits: f64) -> Self {
        Self::new(starting_stability(&traits), traits, naming_bits + SPARE_BITS)
    }

    fn new(stability: Vec<f64>, traits: Vec<Traits>, sure_bits: f64) -> Self {
        let stable_bits =
            || traits.iter().zip(&stability).map(|(traits, share)| (traits, traits.bits * traits.part * share));
        let weights = stable_bits().map(|(traits, bits)| bits * counted_columns(traits)).collect();
        let bits: Vec<f64> =
            stable_bits().map(|(traits, bits)| if traits.is_text { TEXT_BITS_FACTOR * bits } else { bits }).collect();
        let enough_bits = sure_bits.min(FULL_ROW_SHARE * bits.iter().sum::<f64>());
        Self { exact_shares: stability.clone(), traits, stability, weights, bits, sure_bits, enough_bits, start: None }
    }

    /// Lists the position and the similarity of each comparison that has both values.
    #[inline]
    pub fn similarities<'a>(&'a self, pair: &'a Pair) -> impl Iterator<Item = (usize, f64)> + 'a {
        pair.grades().map(|(position, grade)| (position, self.traits[position].similarity(grade)))
    }

    /// Returns the weighted sum of the similarities of some comparisons, and the sum of their weights.
    #[inline]
    pub fn sums(&self, pair: &Pair, counts: impl Fn(&Traits) -> bool) -> [f64; 2] {
        let counted = self.similarities(pair).filter(|&(position, _)| counts(&self.traits[position]));
        counted.fold([0.0; 2], |[agreeing, present], (position, similarity)| {
            [agreeing + self.weights[position] * similarity, present + self.weights[position]]
        })
    }

    /// Two rows that agree in the little that they hold are not alike, so the mean is scaled down for them.
    pub fn of(&self, pair: &Pair) -> f64 {
        self.mean(pair, |_| true) * (self.common_bits(pair) / self.enough_bits).min(1.0)
    }

    fn mean(&self, pair: &Pair, counts: impl Fn(&Traits) -> bool) -> f64 {
        let [agreeing, present] = self.sums(pair, counts);
        if agreeing > 0.0 { agreeing / present } else { 0.0 }
    }

    fn common_bits(&self, pair: &Pair) -> f64 {
        self.similarities(pair).map(|(position, similarity)| self.bits[position] * similarity).sum()
    }

    /// The probability that two rows have more in common than chance gives.
    pub fn beyond_chance(&self, pair: &Pair) -> f64 {
        1.0 / (1.0 + (self.sure_bits - self.common_bits(pair)).exp())
    }

    /// Whether the rows are of people who can be known by their names and birth dates when all else changes.
    pub fn allows_moves(&self) -> bool {
        let holds = |kind: Personal| {
            let mut all = self.traits.iter().zip(&self.exact_shares);
            all.any(|(traits, &share)| traits.personal == Some(kind) && share >= STABLE_AGREEMENT)
        };
        holds(Personal::Name) && holds(Personal::BirthDate)
    }

    /// The likeness in what a person keeps.
    pub fn of_person(&self, pair: &Pair) -> f64 {
        self.mean(pair, |traits| traits.personal.is_some())
    }

    /// Whether two rows differ in most of what names a person, or in so much that the rest names nobody.
    fn are_other_persons(&self, pair: &Pair) -> bool {
        let [agreeing, present] = self.sums(pair, Traits::is_name_or_birth_date);
        let personal =
            || self.similarities(pair).filter(|&(position, _)| self.traits[position].is_name_or_birth_date());
        let common_bits: f64 = personal().map(|(position, similarity)| self.traits[position].bits * similarity).sum();
        let differs = personal().any(|(_, similarity)| similarity < FLAT_SIMILARITY);
        2.0 * agreeing < present || (differs && common_bits < MIN_PERSONAL_BITS)
    }

    /// Weights under which a pair is above 0 if its mean is above [`MIN_LIKENESS`].
    pub fn curves(&self) -> Vec<Curve> {
        let curve = |(traits, weight): (&Traits, &f64)| Curve {
            levels: traits.similarities.iter().map(|similarity| weight * (similarity - MIN_LIKENESS)).collect(),
            rarity_factor: 0.0,
        };
        self.traits.iter().zip(&self.weights).map(curve).collect()
    }

    /// The part of the whole weight that lies on names and birth dates.
    pub fn personal_share(&self) -> f64 {
        self.shares()
            .zip(&self.traits)
            .filter(|(_, traits)| traits.is_name_or_birth_date())
            .map(|(share, _)| share)
            .sum()
    }

    /// The part of the whole weight that lies on other columns than it did before.
    pub fn shift_from(&self, before: &Self) -> f64 {
        self.shares().zip(before.shares()).map(|(now, before)| (now - before).max(0.0)).sum()
    }

    /// Each comparison's part of the whole weight.
    pub fn shares(&self) -> impl Iterator<Item = f64> {
        let total = self.weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        self.weights.iter().map(move |weight| weight / total)
    }

    /// Measures each comparison's stability in the likely matches. Pairs that differ in most of what names a person do
    /// not count. They would make those columns look idle, and then a household would pass for the entity.
    pub fn refitted(self, pairs: &Pairs, probabilities: &[f64]) -> Self {
        let start = Self::new(starting_stability(&self.traits), self.traits.clone(), self.sure_bits);
        let sureness = |(pair, &chance): (&Pair, &f64)| {
            if chance < NEGLIGIBLE || start.are_other_persons(pair) { 0.0 } else { chance * self.beyond_chance(pair) }
        };
        let sure: Vec<f64> = pairs.possible().par_iter().zip(probabilities).map(sureness).collect();
        let mut counts = vec![START_MATCHES; self.traits.len()];
        let mut stable: Vec<f64> = start.stability.iter().map(|stability| stability * START_MATCHES).collect();
        let mut exact = stable.clone();
        for (pair, weight) in pairs.limited_by_row(&sure, 1.0) {
            for (position, similarity) in self.similarities(pair) {
                let chance = self.traits[position].chance_similarity;
                stable[position] += weight * (similarity - chance) / (1.0 - chance).max(NEGLIGIBLE) / STABLE_AGREEMENT;
                exact[position] += weight * f64::from(similarity == 1.0);
                counts[position] += weight;
            }
        }
        let means =
            |sums: Vec<f64>| sums.iter().zip(&counts).map(|(sum, count)| (sum / count).clamp(0.0, 1.0)).collect();
        Self {
            exact_shares: means(exact),
            start: Some(Box::new(start)),
            ..Self::new(means(stable), self.traits, self.sure_bits)
        }
    }
}

/// The odds that a likeness is truly above a threshold.
pub fn odds_above(likeness: f64, threshold: f64) -> f64 {
    ((likeness - threshold) / SOFTNESS).exp()
}

pub fn chance_above(likeness: f64, threshold: f64) -> f64 {
    probability_of_odds(odds_above(likeness, threshold))
}

/// How far a column is more than a category, from 0 to 1.
fn telling(traits: &Traits) -> f64 {
    (traits.bits / TELLING_BITS).min(1.0).powi(2)
}

fn counted_columns(traits: &Traits) -> f64 {
    if traits.is_name_or_birth_date() {
        1.0 + (PERSONAL_COLUMNS - 1.0) * telling(traits)
    } else if traits.is_text {
        TEXT_COLUMNS
    } else {
        1.0
    }
}

/// Idle columns are mostly categories, so those start low, and must earn their weight.
fn starting_stability(all: &[Traits]) -> Vec<f64> {
    let most = all.iter().map(telling).fold(f64::MIN_POSITIVE, f64::max);
    all.iter().map(|traits| telling(traits) / most).collect()
}
