//! The pairs that a model is learned from: each sampled left row's best candidates, and random pairs for the rest.

use super::constants::NEGLIGIBLE;
use crate::constraints::DecidedPair;
use crate::link::attribute_set::{AttributeSet, contains};
use crate::link::rivals::Rivals;
use crate::link::score::{Curve, Grade};
use crate::side::Side;

/// Sums are taken over this many pairs at a time, so that they do not depend on the number of threads.
pub const PAIRS_PER_JOB: usize = 8192;

#[derive(Clone)]
pub struct Pair {
    /// A row of the sample, and a right row.
    pub rows: [u32; 2],
    /// The number of pairs that this one stands for.
    pub count: f64,
    /// The weight of the comparisons whose `m` was given.
    pub given_bits: f64,
    /// The position and the grade of each comparison that has both values.
    pub grades: Box<[(u8, Grade)]>,
}

impl Pair {
    #[inline]
    pub fn grades(&self) -> impl Iterator<Item = (usize, Grade)> {
        self.grades.iter().map(|&(position, grade)| (usize::from(position), grade))
    }

    /// There is a curve for each comparison. That of a given one is flat.
    #[inline]
    pub fn weight(&self, curves: &[Curve]) -> f64 {
        self.given_bits + self.weight_in(AttributeSet::MAX, curves)
    }

    /// The part of the weight that these learned comparisons give.
    #[inline]
    pub fn weight_in(&self, comparisons: AttributeSet, curves: &[Curve]) -> f64 {
        let counted = self.grades().filter(|&(position, _)| contains(comparisons, position));
        counted.map(|(position, grade)| curves[position].bits(grade)).sum()
    }
}

pub struct Pairs {
    /// First come the candidates. Then come the random pairs of the rows whose list is full, and last the random pairs
    /// that are taken for strangers.
    pub all: Vec<Pair>,
    pub candidates: usize,
    /// The number of the pairs before the strangers.
    pub possible: usize,
    /// The places of the decided candidates, each with its decision. It is empty until decisions are followed.
    pub decided: Vec<(usize, DecidedPair)>,
    /// The candidates, by their rows.
    pub rivals: Rivals,
    /// For each sampled row, whether it has more candidates than were listed.
    pub is_full: Vec<bool>,
    /// The number of sampled left rows, and of all right rows.
    pub rows: [f64; 2],
    /// The share of the left rows that were sampled.
    pub sampled_share: f64,
}

impl Pairs {
    /// The pairs that could be matches.
    pub fn possible(&self) -> &[Pair] {
        &self.all[..self.possible]
    }

    /// The expected number of matches of each sampled row, given the possible pairs' probabilities.
    pub fn matches_of_left_rows(&self, probabilities: &[f64]) -> Vec<f64> {
        let mut of_rows = vec![0.0; self.is_full.len()];
        for (pair, probability) in self.all.iter().zip(probabilities) {
            of_rows[pair.rows[Side::Left] as usize] += pair.count * probability;
        }
        of_rows
    }

    /// Lists the pairs that count, each with the matches that it stands for if those of one row count only up to a
    /// limit. That keeps a few large clusters from deciding what a match looks like.
    pub fn limited_by_row(&self, probabilities: &[f64], limit: f64) -> impl Iterator<Item = (&Pair, f64)> {
        let of_rows = self.matches_of_left_rows(probabilities);
        let likely = self.all.iter().zip(probabilities).filter(|&(_, &probability)| probability > NEGLIGIBLE);
        likely.map(move |(pair, probability)| {
            (pair, pair.count * probability / f64::max(of_rows[pair.rows[Side::Left] as usize] / limit, 1.0))
        })
    }
}
