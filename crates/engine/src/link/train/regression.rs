//! Fits the weights to the pairs' probabilities, by logistic regression.
//!
//! Ratios of `m` and `u` count twice what two columns both tell. A regression weighs each column for what it adds to
//! the others, and most by the pairs that are hard to tell apart.
//!
//! No level may weigh more than a stricter one, `exact` no less than a gap, and `else` no more than a gap.

use std::f64::consts::LN_2;
use std::ops::Range;

use rayon::prelude::*;

use super::constants::*;
use super::level_chances::LevelChances;
use super::matrix::Matrix;
use super::pairs::{PAIRS_PER_JOB, Pair};
use crate::error::Result;
use crate::link::score::{Curve, Grade};
use crate::runtime::Cancel;

/// The bounded Newton step is found by going through the moves this many times.
const SWEEPS: usize = 30;
const MAX_NEWTON_STEPS: usize = 20;
/// A step that does not lower the loss is halved up to this many times.
const MAX_HALVINGS: i32 = 8;
/// From this logit on, the slow part of a pair's loss is too small to count.
const SURE_LOGIT: f64 = 25.0;

/// What the weight of one pair is fitted to.
#[derive(Clone, Copy)]
pub struct Target {
    pub probability: f64,
    /// The number of pairs that it counts as.
    pub count: f64,
    /// What its rivals, or their lack, add to its weight.
    pub rival_bits: f64,
}

pub struct Regression<'a> {
    pairs: &'a [Pair],
    /// The parameters: for each comparison the weights of its levels, and then its factor of rarity.
    values: Vec<f64>,
    /// Without pairs that say otherwise, the values stay here.
    centre: Vec<f64>,
    /// Where each comparison's levels are among the values.
    levels: Vec<Range<usize>>,
    /// The penalty is a quadratic form of the values' distances from the centre. This is its matrix.
    stiffness: Matrix,
    moves: Vec<Move>,
    /// Each pair's weight under the values.
    pub weights: Vec<f64>,
}

/// A way to change the values that keeps them in order.
enum Move {
    /// Some of the levels of a comparison shift together.
    Levels {
        shifted: Range<usize>,
        all: Range<usize>,
    },
    Rarity(usize),
}

/// The first and second derivatives of the loss.
struct Derivatives {
    gradient: Vec<f64>,
    hessian: Matrix,
}

impl<'a> Regression<'a> {
    /// Starts at the allowed weights that are nearest to these curves.
    pub fn around(curves: &[Curve], chances: &[LevelChances], stiffness: Matrix, pairs: &'a [Pair]) -> Self {
        let (mut centre, levels, mut moves) = (Vec::new(), places_of(curves), Vec::new());
        for ((curve, chances), all) in curves.iter().zip(chances).zip(&levels) {
            centre.extend(curve.levels.iter().chain([&curve.rarity_factor]));
            centre[all.start] = f64::max(centre[all.start], 0.0);
            centre[all.end - 1] = f64::min(centre[all.end - 1], 0.0);
            if chances.is_learned() {
                let around = |level: usize| [all.start..level + 1, level..level + 1, level..all.end];
                moves.extend(all.clone().flat_map(around).map(|shifted| Move::Levels { shifted, all: all.clone() }));
                moves.extend(chances.rarity.as_ref().map(|_| Move::Rarity(all.end)));
            }
        }
        let mut regression =
            Self { pairs, values: centre.clone(), centre, levels, stiffness, moves, weights: Vec::new() };
        regression.weigh();
        regression
    }

    pub fn curves(&self) -> Vec<Curve> {
        let curve = |own: &Range<usize>| Curve {
            levels: self.values[own.clone()].to_vec(),
            rarity_factor: self.values[own.end],
        };
        self.levels.iter().map(curve).collect()
    }

    fn weigh(&mut self) {
        let curves = self.curves();
        self.pairs.par_iter().map(|pair| pair.weight(&curves)).collect_into_vec(&mut self.weights);
    }

    /// Makes steps until one lowers the loss by no more than `min_gain`.
    pub fn converge(&mut self, prior_bits: f64, targets: &[Target], min_gain: f64, cancel: &Cancel) -> Result<()> {
        for _ in 0..MAX_NEWTON_STEPS {
            cancel.check()?;
            if self.step(prior_bits, targets) <= min_gain {
                break;
            }
        }
        Ok(())
    }

    /// How uncertain the values are, by Laplace's approximation.
    pub fn covariance(&self, prior_bits: f64, targets: &[Target]) -> Matrix {
        self.derivatives(prior_bits, targets).hessian.inverse()
    }

    /// Makes one Newton step towards the targets, and returns by how much the loss fell.
    pub fn step(&mut self, prior_bits: f64, targets: &[Target]) -> f64 {
        let (before, old_loss) = (self.values.clone(), self.loss(prior_bits, targets));
        let best = self.minimum(self.derivatives(prior_bits, targets));
        // The allowed values are a convex set, so all on the way are allowed too.
        for length in (0..MAX_HALVINGS).map(|halvings| 0.5f64.powi(halvings)).chain([0.0]) {
            self.values = before.iter().zip(&best).map(|(from, to)| (1.0 - length) * from + length * to).collect();
            self.weigh();
            let gain = old_loss - self.loss(prior_bits, targets);
            if gain > 0.0 {
                return gain;
            }
        }
        0.0
    }

    fn loss(&self, prior_bits: f64, targets: &[Target]) -> f64 {
        let of_pair = |(weight, target): (&f64, &Target)| {
            let logit = (prior_bits + target.rival_bits + weight) * LN_2;
            let doubt = if logit.abs() < SURE_LOGIT { (-logit.abs()).exp().ln_1p() } else { 0.0 };
            target.count * (logit.max(0.0) + doubt - target.probability * logit)
        };
        let jobs = self.weights.par_chunks(PAIRS_PER_JOB).zip(targets.par_chunks(PAIRS_PER_JOB));
        let sums: Vec<f64> = jobs.map(|(weights, targets)| weights.iter().zip(targets).map(of_pair).sum()).collect();
        let penalties = self.distances().zip(self.pulls()).map(|(distance, pull)| distance * pull / 2.0);
        sums.into_iter().chain(penalties).sum()
    }

    fn distances(&self) -> impl Iterator<Item = f64> {
        self.values.iter().zip(&self.centre).map(|(value, centre)| value - centre)
    }

    /// The gradient of the penalty.
    fn pulls(&self) -> impl Iterator<Item = f64> {
        let pull = |row: &[f64]| row.iter().zip(self.distances()).map(|(entry, distance)| entry * distance).sum();
        (0..self.values.len()).map(move |row| pull(&self.stiffness[row]))
    }

    fn derivatives(&self, prior_bits: f64, targets: &[Target]) -> Derivatives {
        let (len, curves) = (self.values.len(), self.curves());
        let of_job = |first: usize| {
            let mut sums = Derivatives { gradient: vec![0.0; len], hessian: Matrix::zero(len) };
            let mut slopes = Vec::new();
            for place in (first..self.pairs.len()).take(PAIRS_PER_JOB) {
                let Target { probability: wanted, count, rival_bits } = targets[place];
                let probability = 1.0 / (1.0 + (-prior_bits - rival_bits - self.weights[place]).exp2());
                let (error, variance) = (count * (probability - wanted), count * probability * (1.0 - probability));
                if error.abs().max(variance) < NEGLIGIBLE {
                    continue;
                }
                list_slopes(&self.levels, &curves, &self.pairs[place], &mut slopes);
                for (index, &(row, slope)) in slopes.iter().enumerate() {
                    sums.gradient[row] += error * slope;
                    let row = &mut sums.hessian[row];
                    slopes[..=index].iter().for_each(|&(column, other)| row[column] += variance * slope * other);
                }
            }
            sums
        };
        let parts: Vec<_> = (0..self.pairs.len()).into_par_iter().step_by(PAIRS_PER_JOB).map(of_job).collect();
        let mut total = Derivatives { gradient: self.pulls().collect(), hessian: self.stiffness.clone() };
        for part in parts {
            total.gradient.iter_mut().zip(part.gradient).for_each(|(sum, own)| *sum += own);
            total.hessian.add(&part.hessian);
        }
        for row in 0..len {
            (0..row).for_each(|column| total.hessian[column][row] = total.hessian[row][column]);
        }
        total
    }

    /// The allowed values that minimise the quadratic which the derivatives describe.
    fn minimum(&self, Derivatives { mut gradient, hessian }: Derivatives) -> Vec<f64> {
        let (len, mut values) = (self.values.len(), self.values.clone());
        let column_sums = |shifted: Range<usize>| -> Vec<f64> {
            (0..len).map(|row| hessian[row][shifted.clone()].iter().sum()).collect()
        };
        let effects: Vec<Vec<f64>> = self.moves.iter().map(|own| column_sums(own.shifted())).collect();
        for (own, effect) in (0..SWEEPS).flat_map(|_| self.moves.iter().zip(&effects)) {
            let wanted = -gradient[own.shifted()].iter().sum::<f64>() / effect[own.shifted()].iter().sum::<f64>();
            let [least, most] = own.room(&values);
            let shift = wanted.max(least).min(most);
            values[own.shifted()].iter_mut().for_each(|value| *value += shift);
            gradient.iter_mut().zip(effect).for_each(|(gradient, effect)| *gradient += shift * effect);
        }
        values
    }
}

impl Move {
    fn shifted(&self) -> Range<usize> {
        match *self {
            Self::Levels { ref shifted, .. } => shifted.clone(),
            Self::Rarity(value) => value..value + 1,
        }
    }

    /// The least and the greatest shift that keep the values allowed.
    fn room(&self, values: &[f64]) -> [f64; 2] {
        let (Range { start, end }, all) = match *self {
            Self::Levels { ref shifted, ref all } => (shifted.clone(), all),
            Self::Rarity(value) => return [-values[value], 1.0 - values[value]],
        };
        let [is_first, is_last] = [start == all.start, end == all.end];
        let least = if is_last { f64::NEG_INFINITY } else { values[end] - values[end - 1] };
        let most = if is_first { f64::INFINITY } else { values[start - 1] - values[start] };
        [
            if is_first { least.max(-values[start]) } else { least },
            if is_last { most.min(-values[end - 1]) } else { most },
        ]
    }
}

/// Where each comparison's levels are among the values. Its factor of rarity follows them.
pub fn places_of(curves: &[Curve]) -> Vec<Range<usize>> {
    let place = |next: &mut usize, curve: &Curve| {
        let start = std::mem::replace(next, *next + curve.levels.len() + 1);
        Some(start..start + curve.levels.len())
    };
    curves.iter().scan(0, place).collect()
}

pub fn value_count(places: &[Range<usize>]) -> usize {
    places.last().map_or(0, |last| last.end + 1)
}

/// The values that a pair's logit depends on, each with the derivative.
pub fn slopes(places: &[Range<usize>], curves: &[Curve], pair: &Pair) -> Vec<(usize, f64)> {
    let mut all = Vec::new();
    list_slopes(places, curves, pair, &mut all);
    all
}

/// Puts the [`slopes`] into a list that is used again, in ascending order.
fn list_slopes(places: &[Range<usize>], curves: &[Curve], pair: &Pair, slopes: &mut Vec<(usize, f64)>) {
    slopes.clear();
    for (position, mut grade) in pair.grades() {
        let (curve, levels) = (&curves[position], &places[position]);
        if curve.rarity_factor * grade.counted_rarity() < 0.0 && curve.bits(grade) == curve.floor(grade) {
            if grade.level == 0 {
                continue;
            }
            grade = Grade::at(levels.len() - 1);
        }
        let (level, closeness) = (levels.start + usize::from(grade.level), f64::from(grade.closeness));
        let all =
            [(level.saturating_sub(1), closeness), (level, 1.0 - closeness), (levels.end, grade.counted_rarity())];
        slopes.extend(all.into_iter().filter(|own| own.1 != 0.0).map(|(value, slope)| (value, slope * LN_2)));
    }
}

/// Holds the steps between the levels, so that a level with few pairs follows its neighbours, and both ends. A
/// weight may stray in proportion to its column's stability, or an idle column would learn the quirks of the sample.
pub fn stiffness(curves: &[Curve], stability: &[f64]) -> Matrix {
    let places = places_of(curves);
    let mut matrix = Matrix::zero(value_count(&places));
    for (own, stability) in places.iter().zip(stability) {
        let firmness = STIFFNESS / stability.max(MIN_STABILITY).powi(2);
        (own.start + 1..own.end).for_each(|looser| matrix.add_square(&[(looser - 1, 1.0), (looser, -1.0)], firmness));
        [own.start, own.end - 1].into_iter().for_each(|end| matrix[end][end] += firmness);
        matrix[own.end][own.end] += RARITY_STIFFNESS * firmness;
    }
    matrix
}
