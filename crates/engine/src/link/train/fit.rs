//! Fits the weights to a sample's pairs, under the ceiling.

use rayon::prelude::*;

use super::bridges;
use super::ceiling::{Ceiling, Limits};
use super::constants::*;
use super::estimate::Estimate;
use super::level_chances::LevelChances;
use super::likeness::Likeness;
use super::movers::Movers;
use super::pairs::{Pair, Pairs};
use super::regression::{Regression, Target, stiffness};
use super::training_data::TrainingData;
use super::traits::Traits;
use crate::error::Result;
use crate::link::model::{Model, Population, Rarity};
use crate::link::score::Curve;
use crate::link::weight::{log_odds, probability_of_odds};
use crate::side::Side;

/// The regression has converged when a step lowers its loss by less than this for each match.
const MIN_GAIN: f64 = 1e-4;
/// Expectation maximisation has settled when a step changes less than this share of the matches.
const SETTLED_SHARE: f64 = 1e-3;
/// A pair whose ceiling is lower adds nothing to any estimate, however many others it stands for.
const HOPELESS_ODDS: f64 = NEGLIGIBLE / MAX_PAIR_COUNT;

pub struct Fit<'a> {
    pub data: &'a TrainingData<'a>,
    /// The user's model, with every `u`.
    given: Model,
    /// These have an entry for each comparison.
    pub chances: Vec<LevelChances>,
    pub curves: Vec<Curve>,
    pub estimate: Estimate,
}

impl<'a> Fit<'a> {
    /// Starts at the weights that each kind of comparison has before any pair is seen.
    pub fn start(data: &'a TrainingData<'a>, given: Model, traits: &[Traits]) -> Self {
        let start = |(position, comparison)| LevelChances::start(data, comparison, position, traits);
        let chances: Vec<LevelChances> = given.comparisons.iter().enumerate().map(start).collect();
        let estimate = Estimate::start(data);
        let curves = chances.iter().map(|own| own.curve(estimate.prior)).collect();
        Self { data, given, chances, curves, estimate }
    }

    /// The weights so far, with less of them on the columns that seem idle.
    pub fn stable_curves(&self, likeness: &Likeness) -> Vec<Curve> {
        let scaled = |(curve, stability): (&Curve, &f64)| Curve {
            levels: curve.levels.iter().map(|bits| bits * stability).collect(),
            rarity_factor: curve.rarity_factor * stability,
        };
        self.curves.iter().zip(&likeness.stability).map(scaled).collect()
    }

    /// Takes the weight off the columns that seem idle, and looks for duplicates before any weight is fitted to them.
    pub fn look_at_first(&mut self, pairs: &Pairs, ceiling: &Ceiling) {
        self.curves = self.stable_curves(&ceiling.likeness);
        if !self.data.is_self_join {
            self.estimate.count_duplicates(self.data, pairs, &self.odds(pairs.possible()));
        }
    }

    pub fn improve(&mut self, pairs: &Pairs, ceiling: &Ceiling) -> Result<()> {
        let mut limits = Limits::of(pairs, ceiling);
        if self.data.is_self_join {
            bridges::raise(&mut limits, self.data, &self.given, pairs, ceiling)?;
        }
        self.find_matches(pairs, &limits, Movers::start(ceiling.changed_by_moves()))?;
        let stiffness = stiffness(&self.curves, &ceiling.likeness.stability);
        let mut regression = Regression::around(&self.curves, &self.chances, stiffness, &pairs.all);
        let min_gain = MIN_GAIN * (self.estimate.matches + 1.0);
        regression.converge(log_odds(self.estimate.prior), &self.targets(pairs), min_gain, self.data.cancel)?;
        if self.estimate.has_rivals() {
            self.learn_from_rivals(&mut regression, pairs, &limits)?;
        } else {
            // The ratios of m and u counted twice what columns share, so the matches are found once more without that.
            let odds = limits.capped(self.odds_under(&regression, pairs));
            self.refit(&mut regression, pairs, &odds, &limits)?;
        }
        self.curves = regression.curves();
        LevelChances::count_matches(&mut self.chances, pairs, &self.estimate.probabilities);
        Ok(())
    }

    /// This is expectation maximisation in the model of Fellegi and Sunter, with no pair above its ceiling.
    fn find_matches(&mut self, pairs: &Pairs, limits: &Limits, mut movers: Movers) -> Result<()> {
        if self.data.is_self_join {
            self.estimate.inputs.iter_mut().for_each(|input| input.duplicates = 1.0);
        }
        self.expect(pairs, limits, &movers)?;
        for _ in 0..EM_STEPS {
            movers.count(pairs, &self.estimate.probabilities, &self.curves);
            LevelChances::count_matches(&mut self.chances, pairs, &self.estimate.probabilities);
            self.curves = self.chances.iter().map(|chances| chances.curve(self.estimate.prior)).collect();
            let before = std::mem::take(&mut self.estimate.probabilities);
            self.expect(pairs, limits, &movers)?;
            let changes = before.iter().zip(&self.estimate.probabilities).zip(&pairs.all);
            let change: f64 = changes.map(|((before, now), pair)| pair.count * (now - before).abs()).sum();
            if change < SETTLED_SHARE * self.estimate.matches {
                break;
            }
        }
        if self.data.is_self_join {
            self.estimate.count_further_partners(pairs);
            self.expect(pairs, limits, &movers)?;
        }
        Ok(())
    }

    fn expect(&mut self, pairs: &Pairs, limits: &Limits, movers: &Movers) -> Result<()> {
        self.data.cancel.check()?;
        let odds_of = self.estimate.odds();
        let of_pair = |(pair, &ceiling): (&Pair, &f64)| {
            if ceiling < HOPELESS_ODDS { 0.0 } else { odds_of(movers.weight(pair, &self.curves)) }
        };
        let odds = pairs.possible().par_iter().zip(&limits.by_likeness).map(of_pair).collect();
        self.estimate.expect(pairs, &limits.capped(odds), &limits.unrelated);
        Ok(())
    }

    /// Where an entity stands once, a row's runner-up is a sure non-match, and the hardest kind there is. This refits
    /// the weights to what sets the winners apart from those, which says more than the cut does.
    fn learn_from_rivals(&mut self, regression: &mut Regression<'_>, pairs: &Pairs, limits: &Limits) -> Result<()> {
        if !self.data.is_self_join {
            self.estimate.count_duplicates(self.data, pairs, &self.odds_under(regression, pairs));
        }
        let [of_persons, of_things] =
            if self.data.is_self_join { [0.0; 2] } else { [limits.personal_share, 1.0 - limits.personal_share] };
        let above_cut = limits.by_likeness.iter().copied().map(probability_of_odds);
        let by_cut: Vec<f64> = above_cut.map(|chance| chance.powf(CUT_AMONG_RIVALS * of_persons)).collect();
        for _ in 0..RIVAL_ROUNDS {
            let allowance = 1.0 + ALLOWANCE * of_things * self.estimate.inputs[Side::Left].matched;
            let mut odds = self.odds_under(regression, pairs);
            odds.iter_mut().zip(&by_cut).for_each(|(odds, by_cut)| *odds *= allowance * by_cut);
            self.refit(regression, pairs, &odds, limits)?;
        }
        Ok(())
    }

    /// Finds the matches by these odds, and moves the weights one step towards them.
    fn refit(&mut self, regression: &mut Regression<'_>, pairs: &Pairs, odds: &[f64], limits: &Limits) -> Result<()> {
        self.data.cancel.check()?;
        self.estimate.expect(pairs, odds, &limits.unrelated);
        regression.step(log_odds(self.estimate.prior), &self.targets(pairs));
        Ok(())
    }

    fn odds_under(&self, regression: &Regression<'_>, pairs: &Pairs) -> Vec<f64> {
        regression.weights[..pairs.possible].iter().copied().map(self.estimate.odds()).collect()
    }

    fn targets(&self, pairs: &Pairs) -> Vec<Target> {
        let probabilities = self.estimate.probabilities.iter().copied().chain(std::iter::repeat(0.0));
        let target = |(pair, probability): (&Pair, f64)| Target { probability, count: pair.count, rival_bits: 0.0 };
        pairs.all.iter().zip(probabilities).map(target).collect()
    }

    /// The odds that these pairs have by their weights alone.
    pub fn odds(&self, pairs: &[Pair]) -> Vec<f64> {
        self.estimate.odds_of_pairs(pairs, &self.curves)
    }

    /// The model so far, with these weights for the learned comparisons.
    pub fn model_with(&self, curves: &[Curve]) -> Model {
        let mut model = Model { prior: Some(rounded(self.estimate.prior)), ..self.given.clone() };
        let all = model.comparisons.iter_mut().zip(&self.chances).zip(curves);
        for ((comparison, chances), curve) in all.filter(|((_, chances), _)| chances.is_learned()) {
            comparison.rarity = chances.rarity.as_ref().map(|rarity| Rarity {
                factor: rounded_bits(curve.rarity_factor),
                typical_share: rounded(rarity.typical_share),
                rows: Some(rarity.rows),
            });
            for (index, level) in comparison.levels.iter_mut().enumerate() {
                (level.m, level.u) = (Some(rounded(chances.m[index])), Some(rounded(chances.u[index])));
                level.weight = Some(rounded_bits(curve.levels[index]));
            }
        }
        model
    }

    pub fn finished_model(&self, pairs: &Pairs) -> Model {
        let round = |Population { duplicates, matched }| Population {
            duplicates: rounded(duplicates),
            matched: rounded(matched),
        };
        let model = self.model_with(&self.curves);
        match self.given.prior {
            // A given prior asks for probabilities that follow from the weight alone.
            Some(prior) => Model { prior: Some(prior), ..model },
            None if self.data.is_self_join || !self.estimate.has_rivals() => model,
            None => Model { inputs: Some(self.estimate.whole_inputs(pairs).map(round)), ..model },
        }
    }
}

/// Four digits are more than the estimates have, and hide the order in which floats were summed. A chance below 1
/// stays below it.
fn rounded(chance: f64) -> f64 {
    let rounded = format!("{chance:.3e}").parse().unwrap_or(chance);
    if chance < 1.0 { f64::min(rounded, 0.9999) } else { rounded }
}

fn rounded_bits(bits: f64) -> f64 {
    // Adding zero turns -0 into 0.
    (bits * 100.0).round() / 100.0 + 0.0
}
