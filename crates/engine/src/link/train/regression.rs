//! Fits the weights to the pairs' probabilities, by logistic regression.
//!
//! Ratios of `m` and `u` count twice what two columns both tell. A regression weighs each column for what it adds to
//! the others, and most by the pairs that are hard to tell apart.
//!
//! A comparison's parameters are the weight of `exact`, the step down to each looser level, and the factor of rarity.
//! None is negative. So no level weighs more than a stricter one, and a gap never weighs more than agreement.

use std::f64::consts::LN_2;

use rayon::prelude::*;

use super::estimate::Estimate;
use super::level_chances::LevelChances;
use super::pairs::{PAIRS_PER_JOB, Pair, Pairs};
use crate::link::score::{Curve, Grade};
use crate::link::weight::log_odds;

/// How firmly a weight is held to where it started. Moving it by four bits must explain about one pair better.
const STIFFNESS: f64 = 0.1;
/// The factor of rarity is multiplied by several bits, so it is held this much more firmly.
const RARITY_STIFFNESS: f64 = 20.0;
/// A pair whose count times variance is below this does not change the direction of a step.
const MIN_CURVATURE: f64 = 1e-4;
/// The bounded Newton step is found by going through the parameters this many times.
const SWEEPS: usize = 100;
/// A step that does not lower the loss is halved up to this many times.
const MAX_HALVINGS: i32 = 8;

pub struct Regression {
    parameters: Vec<Parameter>,
    /// Where each comparison's parameters start, and after them the number of all.
    starts: Vec<usize>,
}

struct Parameter {
    value: f64,
    /// Without pairs that say otherwise, the value stays here.
    centre: f64,
    stiffness: f64,
    most: f64,
}

/// The first and second derivatives of the loss.
struct Derivatives {
    gradient: Vec<f64>,
    /// This is a square matrix, row by row.
    hessian: Vec<f64>,
}

impl Regression {
    /// Starts at these curves, and sets them to the nearest that it can express.
    pub fn around(curves: &mut Vec<Curve>, chances: &[LevelChances]) -> Self {
        let (mut parameters, mut starts) = (Vec::new(), vec![0]);
        for (Curve { levels, rarity_factor }, chances) in curves.iter().zip(chances) {
            let mut add = |value: f64, stiffness: f64, most: f64| {
                let value = value.clamp(0.0, most);
                parameters.push(Parameter { value, centre: value, stiffness: stiffness * STIFFNESS, most });
            };
            add(levels[0], 1.0, f64::INFINITY);
            levels.windows(2).for_each(|two| add(two[0] - two[1], 1.0, f64::INFINITY));
            add(*rarity_factor, RARITY_STIFFNESS, chances.rarity.as_ref().map_or(0.0, |_| 1.0));
            starts.push(parameters.len());
        }
        let regression = Self { parameters, starts };
        *curves = regression.curves();
        regression
    }

    fn curves(&self) -> Vec<Curve> {
        let curve = |range: &[usize]| {
            let own = &self.parameters[range[0]..range[1]];
            let mut levels = vec![own[0].value];
            own[1..own.len() - 1].iter().for_each(|step| levels.push(levels[levels.len() - 1] - step.value));
            Curve { levels, rarity_factor: own[own.len() - 1].value }
        };
        self.starts.windows(2).map(curve).collect()
    }

    /// Moves the estimate's curves by one Newton step towards its probabilities. Returns by how much the loss fell.
    pub fn step(&mut self, estimate: &mut Estimate, pairs: &Pairs) -> f64 {
        let (before, old_loss) =
            (self.parameters.iter().map(|own| own.value).collect::<Vec<_>>(), self.loss(estimate, pairs));
        let direction = self.direction(self.derivatives(estimate, pairs));
        for length in (0..MAX_HALVINGS).map(|halvings| 0.5f64.powi(halvings)).chain([0.0]) {
            for ((own, before), change) in self.parameters.iter_mut().zip(&before).zip(&direction) {
                own.value = (before + length * change).clamp(0.0, own.most);
            }
            estimate.curves = self.curves();
            let gain = old_loss - self.loss(estimate, pairs);
            if gain > 0.0 {
                return gain;
            }
        }
        0.0
    }

    fn loss(&self, estimate: &Estimate, pairs: &Pairs) -> f64 {
        let sums = in_jobs(
            estimate,
            pairs,
            || 0.0,
            |sum, pair, logit, target| {
                *sum += pair.count * (logit.max(0.0) + (-logit.abs()).exp().ln_1p() - target * logit);
            },
        );
        let penalties = self.parameters.iter().map(|own| own.stiffness * (own.value - own.centre).powi(2) / 2.0);
        sums.into_iter().chain(penalties).sum()
    }

    fn derivatives(&self, estimate: &Estimate, pairs: &Pairs) -> Derivatives {
        let len = self.parameters.len();
        let zero = || Derivatives { gradient: vec![0.0; len], hessian: vec![0.0; len * len] };
        let parts = in_jobs(
            estimate,
            pairs,
            || (zero(), Vec::new()),
            |(sums, slopes), pair, logit, target| {
                let probability = 1.0 / (1.0 + (-logit).exp());
                let (error, variance) =
                    (pair.count * (probability - target), pair.count * probability * (1.0 - probability));
                self.slopes(&estimate.curves, pair, slopes);
                slopes.iter().for_each(|&(parameter, slope)| sums.gradient[parameter] += error * slope);
                if variance >= MIN_CURVATURE {
                    for (index, &(row, slope)) in slopes.iter().enumerate() {
                        let row = &mut sums.hessian[row * len..][..len];
                        slopes[..=index].iter().for_each(|&(column, other)| row[column] += variance * slope * other);
                    }
                }
            },
        );
        let mut total = zero();
        for (part, _) in parts {
            total.gradient.iter_mut().zip(part.gradient).for_each(|(sum, own)| *sum += own);
            total.hessian.iter_mut().zip(part.hessian).for_each(|(sum, own)| *sum += own);
        }
        for (row, own) in self.parameters.iter().enumerate() {
            total.gradient[row] += own.stiffness * (own.value - own.centre);
            total.hessian[row * len + row] += own.stiffness;
            (0..row).for_each(|column| total.hessian[column * len + row] = total.hessian[row * len + column]);
        }
        total
    }

    /// Lists, in ascending order, the parameters that a pair's logit depends on, each with the derivative.
    fn slopes(&self, curves: &[Curve], pair: &Pair, slopes: &mut Vec<(usize, f64)>) {
        slopes.clear();
        for evidence in &pair.evidence {
            let (place, mut grade) = (usize::from(evidence.comparison), evidence.grade);
            let (curve, first) = (&curves[place], self.starts[place]);
            if curve.rarity_factor * grade.counted_rarity() < 0.0 && curve.bits(grade) == curve.floor(grade) {
                if grade.level == 0 {
                    continue;
                }
                grade = Grade::at(curve.levels.len() - 1);
            }
            slopes.push((first, LN_2));
            for level in 1..=grade.level {
                let part = if level == grade.level { 1.0 - f64::from(grade.closeness) } else { 1.0 };
                slopes.push((first + usize::from(level), -part * LN_2));
            }
            slopes.push((first + curve.levels.len(), grade.counted_rarity() * LN_2));
        }
    }

    /// Minimises the quadratic that the derivatives describe, within the bounds.
    fn direction(&self, Derivatives { mut gradient, hessian }: Derivatives) -> Vec<f64> {
        let len = self.parameters.len();
        let mut direction = vec![0.0; len];
        for (index, own) in (0..SWEEPS).flat_map(|_| self.parameters.iter().enumerate()) {
            let row = &hessian[index * len..][..len];
            let wanted = direction[index] - gradient[index] / row[index];
            let change = wanted.clamp(-own.value, own.most - own.value) - direction[index];
            direction[index] += change;
            gradient.iter_mut().zip(row).for_each(|(gradient, entry)| *gradient += change * entry);
        }
        direction
    }
}

/// Folds each job's pairs, which come with their logit under the estimate and their probability to be fitted.
fn in_jobs<T: Send>(
    estimate: &Estimate,
    pairs: &Pairs,
    zero: impl Fn() -> T + Sync,
    add: impl Fn(&mut T, &Pair, f64, f64) + Sync,
) -> Vec<T> {
    let prior_bits = log_odds(estimate.prior);
    let logit = |pair: &Pair| (prior_bits + estimate.weight(pair)) * LN_2;
    let fold = |(job, pairs): (usize, &[Pair])| {
        let mut sum = zero();
        for (index, pair) in (job * PAIRS_PER_JOB..).zip(pairs) {
            let target = estimate.probabilities.get(index).copied().unwrap_or(0.0);
            add(&mut sum, pair, logit(pair), target);
        }
        sum
    };
    let fold_labelled = |pairs: &[(Pair, bool)]| {
        let mut sum = zero();
        pairs.iter().for_each(|(pair, is_match)| add(&mut sum, pair, logit(pair), (*is_match).into()));
        sum
    };
    let labelled = pairs.labelled.par_chunks(PAIRS_PER_JOB).map(fold_labelled);
    pairs.all.par_chunks(PAIRS_PER_JOB).enumerate().map(fold).chain(labelled).collect()
}
