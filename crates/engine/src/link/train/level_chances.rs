//! One comparison's `m` and `u`, and the weights that they give.

use super::constants::*;
use super::pairs::Pairs;
use super::training_data::TrainingData;
use super::traits::Traits;
use super::value_rarity::ValueRarity;
use crate::link::model::{Comparison, Frequency};
use crate::link::score::{Curve, Grade};

pub struct LevelChances {
    pub m: Vec<f64>,
    start_m: Vec<f64>,
    pub u: Vec<f64>,
    /// Each level's `u` is taken to be no higher than this.
    max_u: Vec<f64>,
    /// This is present if a value's own frequency counts.
    pub rarity: Option<ValueRarity>,
    /// The part of its weight that the comparison gets. It is 0 if the weights are given.
    part: f64,
}

impl LevelChances {
    /// The comparison must have every `u`.
    pub fn start(data: &TrainingData<'_>, comparison: &Comparison, position: usize, all: &[Traits]) -> Self {
        let traits = &all[position];
        let start_m = starting_m(comparison.levels.len(), traits.is_text);
        // Within one table, random pairs that are close in what names a thing are often matches. They cannot show how
        // rare that is by chance, so it is taken to be rare enough, and the cut decides.
        let is_short_row = all.iter().map(|traits| traits.bits).sum::<f64>() <= data.naming_bits();
        let names_a_thing = is_short_row || (traits.is_text && !all.iter().any(Traits::is_name_or_birth_date));
        let assumed_bits = |&similarity: &f64| {
            // Nor does any sample show how seldom strangers share most of a whole row. Below the cut, many do.
            let [cut, spread] = ROW_FILTER_CUT;
            let part = match traits.is_whole_row {
                true => (1.0 + (similarity - cut) / (3.0 * spread)).clamp(0.0, 1.0),
                false => f64::from(data.is_self_join && names_a_thing),
            };
            part * TEXT_BITS_FACTOR * traits.bits * similarity
        };
        Self {
            m: start_m.clone(),
            start_m,
            u: comparison.levels.iter().map(|level| level.u.unwrap_or(1.0)).collect(),
            max_u: traits.similarities.iter().map(|similarity| (-assumed_bits(similarity)).exp2()).collect(),
            rarity: (comparison.frequency != Frequency::Off)
                .then(|| ValueRarity::start(data.inputs.frequencies(position), data.is_self_join)),
            part: if comparison.lacks_m() { traits.part } else { 0.0 },
        }
    }

    /// Sets each comparison's `m` to its levels' shares of the expected matches.
    pub fn count_matches(all: &mut [Self], pairs: &Pairs, probabilities: &[f64]) {
        let mut sizes = pairs.matches_of_left_rows(probabilities);
        sizes.retain(|&size| size >= 0.5);
        sizes.sort_unstable_by(f64::total_cmp);
        let limit = sizes.get((sizes.len() as f64 * FULL_COUNT_QUANTILE) as usize).map_or(1.0, |size| size.max(1.0));

        let mut counts: Vec<Vec<f64>> =
            all.iter().map(|own| own.start_m.iter().map(|m| m * START_MATCHES).collect()).collect();
        let (mut agreements, mut rarities) = (vec![START_MATCHES; all.len()], vec![0.0; all.len()]);
        for (pair, matches) in pairs.limited_by_row(probabilities, limit) {
            for (position, Grade { level, closeness, .. }) in pair.grades() {
                counts[position][usize::from(level)] += matches * (1.0 - f64::from(closeness));
                counts[position][usize::from(level.saturating_sub(1))] += matches * f64::from(closeness);
            }
        }
        // Whether a value is common because one entity has many rows shows only if all of those count.
        for (pair, matches) in pairs.limited_by_row(probabilities, f64::INFINITY) {
            for (position, Grade { rarity, .. }) in pair.grades().filter(|(_, grade)| grade.level == 0) {
                agreements[position] += matches;
                rarities[position] += matches * f64::from(rarity);
            }
        }
        for (position, own) in all.iter_mut().enumerate() {
            own.rarity.iter_mut().for_each(|rarity| rarity.fit(rarities[position] / agreements[position]));
            let total: f64 = counts[position].iter().sum();
            own.m = counts[position].iter().map(|count| count / total).collect();
        }
    }

    /// The weights of Fellegi and Sunter. Neighbouring levels are pooled until no looser one weighs more than a
    /// stricter one.
    pub fn curve(&self, prior: f64) -> Curve {
        let mut pools: Vec<(f64, f64, usize)> = Vec::new();
        for (level, (&m, &u)) in self.m.iter().zip(&self.u).enumerate() {
            let kept = ((1.0 - prior * m / u) / (1.0 - prior)).max(MIN_KEPT_U);
            let u = kept * self.rarity.as_ref().filter(|_| level == 0).map_or(u, ValueRarity::typical_u);
            let mut pool = (m, u.min(self.max_u[level]), 1);
            while let Some((m, u, len)) = pools.pop_if(|&mut (m, u, _)| m / u < pool.0 / pool.1) {
                pool = (pool.0 + m, pool.1 + u, pool.2 + len);
            }
            pools.push(pool);
        }
        let levels = pools.into_iter().flat_map(|(m, u, len)| std::iter::repeat_n(self.part * (m / u).log2(), len));
        Curve {
            levels: levels.collect(),
            rarity_factor: self.rarity.as_ref().map_or(0.0, |rarity| self.part * rarity.factor),
        }
    }

    pub fn is_learned(&self) -> bool {
        self.part > 0.0
    }
}

fn starting_m(levels: usize, is_text: bool) -> Vec<f64> {
    let inner = levels - 2;
    let mut m = if is_text {
        let between = (1.0 - START_EXACT_TEXT - START_ELSE) / inner as f64;
        [vec![START_EXACT_TEXT], vec![between; inner]].concat()
    } else {
        // Each level in between starts at half of the one before.
        let between = (1..=inner).map(|level| (1.0 - START_EXACT - START_ELSE) * 0.5f64.powi(level as i32));
        [START_EXACT].into_iter().chain(between).collect()
    };
    m.push(1.0 - m.iter().sum::<f64>());
    m
}
