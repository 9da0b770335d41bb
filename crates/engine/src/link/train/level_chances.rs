//! One learned comparison's `m` and `u`, and the weights that they give.

use super::pairs::Pairs;
use super::training_data::TrainingData;
use super::value_rarity::ValueRarity;
use crate::link::model::{Comparison, Frequency, Model, TestKind};
use crate::link::score::{Curve, Grade};
use crate::side::Side;

/// The starting values count as this many matches. That keeps rare levels and small inputs sane.
const START_MATCHES: f64 = 5.0;
/// The `m` that the first and the last level start from.
const START_EXACT: f64 = 0.85;
const START_ELSE: f64 = 0.07;
/// Long texts seldom agree exactly, so their first level starts here, and the others share the rest evenly.
const START_EXACT_TEXT: f64 = 0.3;
/// Random pairs include matches, which in large clusters are taken out of `u`. This much of it always stays, because
/// the matches so far would otherwise confirm themselves.
const MIN_KEPT_U: f64 = 0.25;
/// The rows up to this quantile of matches count in full, and none counts for more than those.
const FULL_COUNT_QUANTILE: f64 = 0.9;

pub struct LevelChances {
    pub m: Vec<f64>,
    start_m: Vec<f64>,
    pub u: Vec<f64>,
    /// This is present if a value's own frequency counts.
    pub rarity: Option<ValueRarity>,
    /// Comparisons that read the same column tell much the same, so each gets only this part of its weight. One over
    /// the root of their number lies halfway between their being independent and their being copies.
    part: f64,
}

impl LevelChances {
    /// The model must have every `u`.
    pub fn start(data: &TrainingData<'_>, model: &Model, position: usize) -> Self {
        let comparison = &model.comparisons[position];
        let readers = |names: &[String; 2]| {
            let reads = |other: &&Comparison| other.columns.contains(names);
            model.comparisons.iter().filter(reads).count()
        };
        let most_readers = comparison.columns.iter().map(readers).max().unwrap_or(1);
        Self {
            m: starting_m(comparison),
            start_m: starting_m(comparison),
            u: comparison.levels.iter().map(|level| level.u.unwrap_or(1.0)).collect(),
            rarity: (comparison.frequency != Frequency::Off)
                .then(|| ValueRarity::start(data.inputs.frequencies(position), data.is_self_join)),
            part: 1.0 / (most_readers as f64).sqrt(),
        }
    }

    /// Sets each comparison's `m` to its levels' shares of the expected matches. The matches of one left row
    /// count only up to a limit, so that a few large clusters do not decide what a match looks like.
    pub fn count_matches(all: &mut [Self], pairs: &Pairs, probabilities: &[f64]) {
        let matches =
            || pairs.all.iter().zip(probabilities).map(|(pair, probability)| (pair, pair.count * probability));
        let of_rows = pairs.matches_of_left_rows(probabilities);

        let mut counts: Vec<Vec<f64>> =
            all.iter().map(|own| own.start_m.iter().map(|m| m * START_MATCHES).collect()).collect();
        let (mut agreements, mut rarities) = (vec![START_MATCHES; all.len()], vec![0.0; all.len()]);
        let mut sizes: Vec<f64> = of_rows.iter().copied().filter(|&size| size >= 0.5).collect();
        sizes.sort_unstable_by(f64::total_cmp);
        let limit = sizes.get((sizes.len() as f64 * FULL_COUNT_QUANTILE) as usize).map_or(1.0, |size| size.max(1.0));
        for (pair, matches) in matches() {
            let counted = matches / f64::max(of_rows[pair.rows[Side::Left] as usize] / limit, 1.0);
            for evidence in &pair.evidence {
                let (place, Grade { level, closeness, rarity }) = (usize::from(evidence.comparison), evidence.grade);
                counts[place][usize::from(level)] += counted * (1.0 - f64::from(closeness));
                counts[place][usize::from(level.saturating_sub(1))] += counted * f64::from(closeness);
                if level == 0 {
                    agreements[place] += matches;
                    rarities[place] += matches * f64::from(rarity);
                }
            }
        }
        for (place, own) in all.iter_mut().enumerate() {
            own.rarity.iter_mut().for_each(|rarity| rarity.fit(rarities[place] / agreements[place]));
            let total: f64 = counts[place].iter().sum();
            own.m = counts[place].iter().map(|count| count / total).collect();
        }
    }

    /// The weights of Fellegi and Sunter. Neighbouring levels are pooled until no looser one weighs more than a
    /// stricter one.
    pub fn curve(&self, prior: f64) -> Curve {
        let mut pools: Vec<(f64, f64, usize)> = Vec::new();
        for (level, (&m, &u)) in self.m.iter().zip(&self.u).enumerate() {
            let kept = ((1.0 - prior * m / u) / (1.0 - prior)).max(MIN_KEPT_U);
            let mut pool = (m, kept * self.rarity.as_ref().filter(|_| level == 0).map_or(u, ValueRarity::typical_u), 1);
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
}

fn starting_m(comparison: &Comparison) -> Vec<f64> {
    let others = comparison.levels.len() - 1;
    let mut m = if comparison.has_test(TestKind::Ngram) || comparison.has_test(TestKind::GramCosine) {
        let between = (1.0 - START_EXACT_TEXT - START_ELSE) / (others - 1) as f64;
        [vec![START_EXACT_TEXT], vec![between; others - 1]].concat()
    } else {
        // Each level in between starts at half of the one before.
        let between = (1..others).map(|level| (1.0 - START_EXACT - START_ELSE) * 0.5f64.powi(level as i32));
        [START_EXACT].into_iter().chain(between).collect()
    };
    m.push(1.0 - m.iter().sum::<f64>());
    m
}
