//! Moves the weights by people's decisions.
//!
//! This is Bayesian logistic regression, with the weights that were learned without decisions as its starting point. It
//! takes an answer as evidence on its own pair, and never as a sample of how common matches are. So it does not matter how
//! the pairs were picked.

use std::f64::consts::{LN_2, PI};

use super::constants::*;
use super::fit::Fit;
use super::leeway::leeway;
use super::level_chances::LevelChances;
use super::likeness::Likeness;
use super::matrix::Matrix;
use super::pairs::{Pair, Pairs};
use super::regression::{Regression, Target, places_of, slopes};
use super::sample::Sample;
use crate::constraints::DecidedPair;
use crate::error::Result;
use crate::link::weight::{log_odds, probability_of_odds};
use crate::side::Side;

/// The second search finds the pairs that the first decisions have made likely.
const SEARCHES: usize = 2;
/// The weights, the rivals and the trust in each answer are fitted to each other this often.
const ROUNDS: usize = 3;
const MIN_GAIN: f64 = 1e-3;
/// Only this many of the heaviest strangers could come close to even odds.
const HEAVY_STRANGERS: usize = 2000;
/// An answer that alone holds its pair's weight has a leverage near 1, where leaving it out is estimated poorly.
const MAX_LEVERAGE: f64 = 0.95;

pub struct Taught {
    /// How uncertain the regression's values still are.
    pub covariance: Matrix,
    /// The decisions that are more likely careless than not.
    pub doubted: Vec<DecidedPair>,
}

/// Refits the weights, and then the prior. `pairs` are the sample's, and are replaced by those of the new weights.
pub fn teach(fit: &mut Fit<'_>, likeness: &Likeness, sample: &Sample<'_>, pairs: &mut Pairs) -> Result<Taught> {
    if fit.data.is_self_join {
        // Within one table, the finished model has no rivals.
        fit.estimate.inputs.iter_mut().for_each(|input| input.duplicates = 1.0);
    }
    let covariance = leeway(fit, likeness);
    if fit.data.labels.is_empty() {
        return Ok(Taught { covariance, doubted: Vec::new() });
    }
    let (start, stiffness) = (fit.curves.clone(), covariance.inverse());
    let search = |fit: &Fit<'_>, sample: &Sample<'_>, earlier: Vec<Pair>| {
        sample.find_pairs_with_decided(&fit.model_with(&fit.curves), fit.estimate.search_bits(), earlier)
    };
    // The rows outside the sample are searched for the sake of their rivals, and count towards nothing else.
    let outside = sample.other_decided_rows()?.map(|rows| search(fit, &rows, Vec::new())).transpose()?;
    let follow = |fit: &mut Fit<'_>, pairs: &Pairs| {
        let lessons = Lessons::among(fit, pairs, outside.as_ref());
        let regression = Regression::around(&start, &fit.chances, stiffness.clone(), &lessons.pairs);
        lessons.fit(fit, regression)
    };
    for _ in 0..SEARCHES {
        *pairs = search(fit, sample, pairs.all.drain(..pairs.candidates).collect())?;
        follow(fit, pairs)?;
        fit.estimate.expect(pairs, &fit.odds(pairs.possible()), &[]);
    }
    LevelChances::count_matches(&mut fit.chances, pairs, &fit.estimate.probabilities);
    follow(fit, pairs)
}

/// What the weights are fitted to.
struct Lessons<'a> {
    lists: Vec<&'a Pairs>,
    /// Each decision, with the list that has its pair, and its place there.
    decided: Vec<(DecidedPair, [usize; 2])>,
    /// The decided pairs in that order, and then some strangers. Those keep the weights from letting everybody in.
    pairs: Vec<Pair>,
}

impl<'a> Lessons<'a> {
    fn among(fit: &Fit<'_>, sampled: &'a Pairs, outside: Option<&'a Pairs>) -> Self {
        let lists: Vec<&Pairs> = [sampled].into_iter().chain(outside).collect();
        // Within one table a decision is listed in both directions.
        let ranks = fit.data.is_self_join.then(|| fit.data.left.ranks());
        let counts = |DecidedPair { rows, .. }: DecidedPair| {
            ranks.as_ref().is_none_or(|ranks| ranks[rows[Side::Left] as usize].row() < rows[Side::Right])
        };
        let mut decided = Vec::new();
        for (list, pairs) in lists.iter().enumerate() {
            let counted = pairs.decided.iter().filter(|&&(_, decision)| counts(decision));
            decided.extend(counted.map(|&(place, decision)| (decision, [list, place])));
        }
        // The order of the rows must not show in the sums.
        decided.sort_by_key(|&(_, place)| place);
        let strangers = &sampled.all[sampled.possible..];
        let mut by_odds = Vec::from_iter(fit.odds(strangers).into_iter().zip(strangers));
        by_odds.sort_by(|a, b| b.0.total_cmp(&a.0));
        let heavy = by_odds.into_iter().take(HEAVY_STRANGERS).map(|(_, pair)| pair);
        let pairs = decided.iter().map(|&(_, [list, place])| &lists[list].all[place]).chain(heavy).cloned().collect();
        Self { lists, decided, pairs }
    }

    fn fit(&self, fit: &mut Fit<'_>, mut regression: Regression<'_>) -> Result<Taught> {
        let (prior_bits, mut trust) = (log_odds(fit.estimate.prior), vec![1.0; self.decided.len()]);
        let (places, mut covariance) = (places_of(&fit.curves), Matrix::zero(0));
        for _ in 0..ROUNDS {
            let targets = self.targets(fit, &trust);
            regression.converge(prior_bits, &targets, MIN_GAIN, fit.data.cancel)?;
            (fit.curves, covariance) = (regression.curves(), regression.covariance(prior_bits, &targets));
            for (place, trust) in trust.iter_mut().enumerate() {
                let logit = (prior_bits + targets[place].rival_bits + regression.weights[place]) * LN_2;
                let variance = covariance.form(&slopes(&places, &fit.curves, &self.pairs[place]));
                *trust = chance_of_being_right(targets[place], logit, variance);
            }
        }
        let doubted = self.decided.iter().zip(trust).filter(|&(_, trust)| trust < 0.5);
        Ok(Taught { covariance, doubted: doubted.map(|(&(decision, _), _)| decision).collect() })
    }

    fn targets(&self, fit: &Fit<'_>, trust: &[f64]) -> Vec<Target> {
        let factors: Vec<Vec<f64>> = self.lists.iter().map(|pairs| fit.rival_factors(pairs)).collect();
        let of_decision = |(&(decision, [list, place]), &count): (&(DecidedPair, [usize; 2]), &f64)| Target {
            probability: decision.is_match.into(),
            count,
            rival_bits: factors[list][place].log2(),
        };
        let of_stranger = |pair: &Pair| Target { probability: 0.0, count: STRANGER_PART * pair.count, rival_bits: 0.0 };
        let strangers = self.pairs[self.decided.len()..].iter().map(of_stranger);
        self.decided.iter().zip(trust).map(of_decision).chain(strangers).collect()
    }
}

/// Holds an answer against what all the others say of its pair. The pair's logit has this variance under all answers.
fn chance_of_being_right(answer: Target, logit: f64, variance: f64) -> f64 {
    let fitted = probability_of_odds(logit.exp());
    let leverage = (answer.count * variance * fitted * (1.0 - fitted)).min(MAX_LEVERAGE);
    let variance_without = variance / (1.0 - leverage);
    let logit_without = logit - variance_without * answer.count * (answer.probability - fitted);
    let for_answer = moderated(logit_without, variance_without) * (2.0 * answer.probability - 1.0);
    probability_of_odds(for_answer.exp() * (1.0 - CARELESS_SHARE) / CARELESS_SHARE)
}

/// The logit of the mean probability, if the logit itself is uncertain. This is MacKay's approximation.
pub fn moderated(logit: f64, variance: f64) -> f64 {
    logit / (1.0 + PI * variance / 8.0).sqrt()
}
