//! Moves the weights by people's decisions.
//!
//! This is Bayesian logistic regression, with the weights that were learned without decisions as its starting point. It
//! takes an answer as evidence on its own pair, and never as a sample of how common matches are. So it does not matter
//! which pairs were asked about. It does matter if only some answers were written down, and [`Lessons`] allows for that.

use std::f64::consts::{LN_2, PI};

use super::constants::*;
use super::fit::Fit;
use super::leeway::leeway;
use super::lessons::{Lessons, Untaught};
use super::level_chances::LevelChances;
use super::likeness::Likeness;
use super::matrix::Matrix;
use super::pairs::{Pair, Pairs};
use super::regression::{Regression, Target, places_of, slopes};
use super::sample::Sample;
use crate::constraints::DecidedPair;
use crate::error::Result;
use crate::link::weight::{log_odds, probability_of_odds};

/// The second search finds the pairs that the first decisions have made likely.
const SEARCHES: usize = 2;
/// The weights, the rivals and the trust in each answer are fitted to each other this often.
const ROUNDS: usize = 3;
const MIN_GAIN: f64 = 1e-3;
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
    let (untaught, stiffness) =
        (Untaught { curves: fit.curves.clone(), estimate: fit.estimate.clone() }, covariance.inverse());
    let search = |fit: &Fit<'_>, sample: &Sample<'_>, earlier: Vec<Pair>| {
        sample.find_pairs_with_decided(&fit.model_with(&fit.curves), fit.estimate.search_bits(), earlier)
    };
    // The rows outside the sample are searched for the sake of their rivals, and count towards nothing else.
    let outside = sample.other_decided_rows()?.map(|rows| search(fit, &rows, Vec::new())).transpose()?;
    let follow = |fit: &mut Fit<'_>, pairs: &Pairs| {
        let lessons = Lessons::among(fit, &untaught, pairs, outside.as_ref());
        let regression = Regression::around(&untaught.curves, &fit.chances, stiffness.clone(), &lessons.pairs);
        fit_to(&lessons, fit, regression)
    };
    for _ in 0..SEARCHES {
        *pairs = search(fit, sample, pairs.all.drain(..pairs.candidates).collect())?;
        follow(fit, pairs)?;
        fit.estimate.expect(pairs, &fit.odds(pairs.possible()), &[]);
    }
    LevelChances::count_matches(&mut fit.chances, pairs, &fit.estimate.probabilities);
    follow(fit, pairs)
}

fn fit_to(lessons: &Lessons<'_>, fit: &mut Fit<'_>, mut regression: Regression<'_>) -> Result<Taught> {
    let (prior_bits, mut trust) = (log_odds(fit.estimate.prior), vec![1.0; lessons.decisions().count()]);
    let (places, mut covariance) = (places_of(&fit.curves), Matrix::zero(0));
    for _ in 0..ROUNDS {
        let targets = lessons.targets(fit, &trust);
        regression.converge(prior_bits, &targets, MIN_GAIN, fit.data.cancel)?;
        (fit.curves, covariance) = (regression.curves(), regression.covariance(prior_bits, &targets));
        for (place, trust) in trust.iter_mut().enumerate() {
            let logit = (prior_bits + targets[place].rival_bits + regression.weights[place]) * LN_2;
            let variance = covariance.form(&slopes(&places, &fit.curves, &lessons.pairs[place]));
            *trust = chance_of_being_right(targets[place], logit, variance);
        }
    }
    // A one-sided list is expected to go against the data.
    let doubted = lessons.decisions().zip(trust).filter(|&(_, trust)| trust < 0.5 && lessons.chance_one_sided < 0.5);
    Ok(Taught { covariance, doubted: doubted.map(|(decision, _)| decision).collect() })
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
