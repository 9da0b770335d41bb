//! Tells matches from strangers and from relatives, by expectation maximisation.

use rayon::prelude::*;

use super::estimate::Estimate;
use super::implications::Implied;
use super::level_chances::LevelChances;
use super::pairs::{PAIRS_PER_JOB, Pair, Pairs};
use super::relatives::{ChanceRatios, Expected, RelativeCounts, Relatives};
use super::training_data::TrainingData;
use crate::link::attribute_set::{MAX_ATTRIBUTES, set_of};
use crate::link::model::Model;
use crate::link::rivals::odds_of;
use crate::link::weight::log_odds;
use crate::side::Side;

const MAX_STEPS: usize = 30;
/// The estimate has converged when the probabilities change by less than this share of their sum.
const CONVERGED: f64 = 1e-3;

pub struct Mixture {
    /// One for each learned comparison. The implications and the relatives go by the places in this list.
    pub chances: Vec<LevelChances>,
    implications: Vec<Implied>,
    pub relatives: Relatives,
}

impl Mixture {
    /// The model must have every `u`. `learned` are the positions of the comparisons that lack `m`.
    pub fn start(data: &TrainingData<'_>, model: &Model, learned: &[usize], implications: &[Implied]) -> Self {
        let place = |position: usize| learned.partition_point(|&other| other < position);
        let implications: Vec<Implied> = implications
            .iter()
            .map(|&found| Implied { source: place(found.source), implied: place(found.implied), ..found })
            .collect();
        Self {
            chances: learned.iter().map(|&position| LevelChances::start(data, model, position)).collect(),
            relatives: Relatives::start(data, model, learned, &implications),
            implications,
        }
    }

    pub fn set_weights(&self, estimate: &mut Estimate) {
        estimate.curves = self.chances.iter().map(|chances| chances.curve(estimate.prior)).collect();
    }

    /// Iterates over these pairs until the estimate converges.
    pub fn improve(&mut self, estimate: &mut Estimate, pairs: &Pairs) {
        self.converge(estimate, pairs);
        if self.relatives.hold_if_mistaken(&self.chances) {
            self.converge(estimate, pairs);
        }
    }

    fn converge(&mut self, estimate: &mut Estimate, pairs: &Pairs) {
        self.relatives.restart();
        let mut before = Vec::new();
        for _ in 0..MAX_STEPS {
            estimate.expect(pairs, &self.odds(estimate, pairs));
            let relatives = self.count_relatives(estimate, pairs);
            LevelChances::count_matches(&mut self.chances, pairs, &estimate.probabilities);
            self.relatives.update(&relatives, &mut self.chances);
            self.set_weights(estimate);

            before.resize(estimate.probabilities.len(), 0.0);
            let change = |(old, &new): (&mut f64, &f64)| (std::mem::replace(old, new) - new).abs();
            if before.iter_mut().zip(&estimate.probabilities).map(change).sum::<f64>() <= CONVERGED * estimate.matches {
                break;
            }
        }
    }

    /// For each possible pair, the odds that it is a match, and neither strangers nor relatives.
    pub fn odds(&self, estimate: &Estimate, pairs: &Pairs) -> Vec<f64> {
        let odds = |pair: &Pair| {
            let (odds, ratios) = self.against_strangers(estimate, pair);
            1.0 / (1.0 / odds + self.relatives.odds(&ratios))
        };
        pairs.possible().par_iter().map(odds).collect()
    }

    /// The odds of a match against strangers, and what each comparison says.
    fn against_strangers(&self, estimate: &Estimate, pair: &Pair) -> (f64, ChanceRatios) {
        let (mut own, mut chance) = ([0.0; MAX_ATTRIBUTES], ChanceRatios { ratios: [1.0; MAX_ATTRIBUTES], present: 0 });
        for evidence in &pair.evidence {
            let place = usize::from(evidence.comparison);
            own[place] = estimate.curves[place].bits(evidence.grade) as f32;
            chance.ratios[place] = (-own[place]).exp2();
            chance.present |= set_of([place]);
        }
        let mut bits = own;
        for &Implied { source, implied, keeps } in &self.implications {
            bits[implied] = bits[implied].min((own[implied] - own[source]).max(keeps as f32));
            // Someone who moves differs in street, postcode and city at once. Counted three times, that
            // would hide all movers, and then learning would conclude that there are none.
            if own[implied] < 0.0 && own[source] < 0.0 {
                bits[implied] = bits[implied].max((own[implied] - own[source]).min(0.0));
            }
        }
        let total = f64::from(bits[..self.chances.len()].iter().sum::<f32>());
        (odds_of(log_odds(estimate.prior) + pair.given_bits + total), chance)
    }

    fn count_relatives(&self, estimate: &Estimate, pairs: &Pairs) -> Vec<RelativeCounts> {
        let of_rows = pairs.matches_of_left_rows(&estimate.probabilities);
        let [left, right] = estimate.inputs;
        let per_runner_up = if right.has_rivals() && left.matched > 0.0 { 1.0 / left.matched } else { 0.0 };
        let count = |(pairs, probabilities): (&[Pair], &[f64])| {
            let mut counts = self.relatives.no_counts();
            for (pair, probability) in pairs.iter().zip(probabilities) {
                // What is no match is shared between strangers and relatives, by their odds against a match.
                let (odds, ratios) = self.against_strangers(estimate, pair);
                let per_odds = (1.0 - probability) / (1.0 / odds + self.relatives.odds(&ratios));
                let elsewhere = of_rows[pair.rows[Side::Left] as usize] - pair.count * probability;
                let expected = Expected {
                    matches: pair.count * probability,
                    per_odds: pair.count * per_odds,
                    runner_up: per_runner_up * (elsewhere / (1.0 - probability).max(f64::EPSILON)).clamp(0.0, 1.0),
                };
                self.relatives.count(&mut counts, &ratios, &expected);
            }
            counts
        };
        let jobs = pairs.possible().par_chunks(PAIRS_PER_JOB).zip(estimate.probabilities.par_chunks(PAIRS_PER_JOB));
        jobs.map(count).collect()
    }
}
