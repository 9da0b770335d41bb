//! Training from start to end: estimate `u`, find the matches, and fit the weights to them.

use super::estimate::Estimate;
use super::estimate_u::estimate_u;
use super::expectation_maximisation::Mixture;
use super::implications::{Implied, find_implications};
use super::level_chances::LevelChances;
use super::moved_values::notice_moved_values;
use super::pairs::{Pairs, Sample};
use super::regression::Regression;
use super::training_data::TrainingData;
use super::warnings;
use crate::error::{Result, invalid};
use crate::link::choose::Choice;
use crate::link::model::{Model, Population, Rarity, Reading, TestKind};
use crate::link::weight::log_odds;
use crate::side::Side;

/// Where a fair share of them has a match, this many left rows give each `m` to about a percent.
const SAMPLE_ROWS: usize = 5000;
/// This larger sample is drawn if the first one holds fewer than [`AMPLE_MATCHES`].
const LARGE_SAMPLE_ROWS: usize = 50_000;
const AMPLE_MATCHES: f64 = 400.0;
/// The starting weights forgive much, so a search by them is slow. From this many right rows on, it takes only a pilot
/// sample, and the full one is searched by what that has shown.
const MIN_RIGHT_ROWS_FOR_PILOT: usize = 200_000;
const PILOT_ROWS: usize = 800;
/// A pilot with fewer matches shows too little, and is set aside.
const MIN_PILOT_MATCHES: f64 = 100.0;
const MIN_RIGHT_ROWS: usize = 10;
const MAX_SEARCHES: usize = 10;
/// Searching ends when the number of matches changes by less than this share.
const STABLE_MATCHES: f64 = 0.02;
/// The regression has converged when a step lowers its loss by less than this for each match.
const MIN_GAIN: f64 = 1e-4;
const MAX_NEWTON_STEPS: usize = 20;
/// With rivals, probabilities and weights are fitted to each other in turns. After this many turns, they change little.
const RIVAL_ROUNDS: usize = 15;
/// Where nothing can be learned, two texts that share this much are as likely one thing as two.
const EVEN_ODDS_COSINE: f64 = 0.5;
/// The odds then double with each twentieth of the cosine, so a link takes about two thirds.
const BITS_PER_COSINE: f64 = 20.0;

/// Fills in what the model lacks. `choice` is present if its comparisons were chosen from the data.
pub fn train(data: &TrainingData<'_>, mut given: Model, mut choice: Option<Choice>) -> Result<Model> {
    let learned: Vec<usize> =
        (0..given.comparisons.len()).filter(|&index| given.comparisons[index].lacks_m()).collect();
    if learned.is_empty() {
        return estimate_u(data, given);
    }
    if data.right_rows() < MIN_RIGHT_ROWS || data.left.len == 0 {
        invalid!(
            "{} and {} rows are too few to learn a model from; it takes 1 and {MIN_RIGHT_ROWS}. Give a model, or m for each comparison",
            data.left.len,
            data.right_rows()
        );
    }
    given = estimate_u(data, given)?;
    let implications = find_implications(data, &given, &learned)?;
    let mut learner = Learner::start(data, &given, &learned, &implications)?;
    let columns = || given.comparisons.iter().flat_map(|comparison| &comparison.columns);
    // Matches show where columns agree together, or where a candidate has no rival. Here there is neither.
    let (model, warnings) = if data.is_self_join && columns().all(|names| *names == given.comparisons[0].columns[0]) {
        (learner.assume_weights(), vec![warnings::ONE_COLUMN.to_owned()])
    } else {
        let mut pairs = learner.find_matches()?;
        if let Some(choice) = &mut choice
            && notice_moved_values(
                &mut choice.calls,
                &pairs,
                &learner.estimate.odds(&pairs),
                &learner.sample.values,
                &data.inputs.right,
            )
        {
            let with_moves = given.comparisons.iter_mut().zip(choice.comparisons()?);
            with_moves.filter(|(_, new)| !new.moved_from.is_empty()).for_each(|(old, new)| *old = new);
            given = estimate_u(data, given)?;
            learner = Learner::start(data, &given, &learned, &implications)?;
            pairs = learner.find_matches()?;
        }
        learner.fit_weights(pairs)?
    };
    choice.iter().for_each(|choice| data.context.listener.notice(&choice.to_string()));
    warnings.iter().for_each(|warning| data.context.listener.warning(warning));
    // A given prior asks for probabilities that follow from the weight alone.
    Ok(if given.prior.is_some() { Model { prior: given.prior, inputs: None, ..model } } else { model })
}

struct Learner<'a> {
    data: &'a TrainingData<'a>,
    /// The user's model, with every `u`.
    given: Model,
    /// The positions of the comparisons that lack `m`.
    learned: &'a [usize],
    sample: Sample<'a>,
    mixture: Mixture,
    estimate: Estimate,
}

impl<'a> Learner<'a> {
    /// The model must have every `u`.
    fn start(
        data: &'a TrainingData<'a>,
        given: &Model,
        learned: &'a [usize],
        implications: &[Implied],
    ) -> Result<Self> {
        let with_sample = |rows: usize| -> Result<Self> {
            let (mixture, sample) =
                (Mixture::start(data, given, learned, implications), Sample::draw(data, learned, rows)?);
            let mut estimate = Estimate::start(data.hashes.distinct_right);
            mixture.set_weights(&mut estimate);
            Ok(Self { data, given: given.clone(), learned, sample, mixture, estimate })
        };
        if data.right_rows() >= MIN_RIGHT_ROWS_FOR_PILOT && data.left.len > SAMPLE_ROWS {
            let mut pilot = with_sample(PILOT_ROWS)?;
            pilot.sample = pilot.sample.with_share_of_random_pairs(PILOT_ROWS as f64 / SAMPLE_ROWS as f64);
            let pairs = pilot.search()?;
            pilot.look_at_first(&pairs);
            pilot.mixture.improve(&mut pilot.estimate, &pairs);
            if pilot.estimate.matches >= MIN_PILOT_MATCHES {
                return Ok(Self { sample: Sample::draw(data, learned, SAMPLE_ROWS)?, ..pilot });
            }
        }
        with_sample(SAMPLE_ROWS)
    }

    /// Counts the duplicates among a sample's first pairs, before any weights are fitted to them.
    fn look_at_first(&mut self, pairs: &Pairs) {
        self.estimate.count_duplicates(pairs, &self.mixture.odds(&self.estimate, pairs));
    }

    fn search(&mut self) -> Result<Pairs> {
        self.sample.find_pairs(&self.model(), self.estimate.search_bits())
    }

    /// Searches and re-estimates in turns, until no more matches turn up.
    fn find_matches(&mut self) -> Result<Pairs> {
        let mut searches = 0;
        loop {
            let (mut before, pairs) = (self.estimate.matches, self.search()?);
            if searches == 0 {
                self.look_at_first(&pairs);
                // A pilot's matches were among other rows, so these are counted by its weights.
                if before > 0.0 {
                    self.estimate.expect(&pairs, &self.mixture.odds(&self.estimate, &pairs));
                    before = self.estimate.matches;
                }
            }
            self.mixture.improve(&mut self.estimate, &pairs);
            searches += 1;
            if searches == 1 && self.estimate.matches < AMPLE_MATCHES && self.sample.rows.len < self.data.left.len {
                self.sample = Sample::draw(self.data, self.learned, LARGE_SAMPLE_ROWS)?;
            } else if searches >= MAX_SEARCHES || (self.estimate.matches - before).abs() <= STABLE_MATCHES * before {
                return Ok(pairs);
            }
        }
    }

    /// Returns the finished model, and the warnings about it.
    fn fit_weights(mut self, mut pairs: Pairs) -> Result<(Model, Vec<String>)> {
        let odds = self.mixture.odds(&self.estimate, &pairs);
        self.estimate.expect(&pairs, &odds);
        let has_rivals = self.estimate.inputs.iter().any(|input| input.has_rivals());
        let mut regression = Regression::around(&mut self.estimate.curves, &self.mixture.chances);
        for _ in 0..MAX_NEWTON_STEPS {
            self.data.cancel.check()?;
            if regression.step(&mut self.estimate, &pairs) <= MIN_GAIN * self.estimate.matches {
                break;
            }
        }
        if has_rivals {
            pairs = self.learn_from_rivals(&mut regression)?;
        }
        LevelChances::count_matches(&mut self.mixture.chances, &pairs, &self.estimate.probabilities);
        let round = |Population { duplicates, matched }| Population {
            duplicates: rounded(duplicates),
            matched: rounded(matched),
        };
        let model = Model {
            inputs: (has_rivals && !self.data.is_self_join).then(|| self.estimate.whole_inputs(&pairs).map(round)),
            ..self.model()
        };
        let names: Vec<usize> = self.mixture.relatives.names.iter().map(|&place| self.learned[place]).collect();
        let warnings = warnings::about_fit(&model, &names, &self.estimate, &pairs);
        Ok((model, warnings))
    }

    /// Where an entity stands once, a row's runner-up is a sure non-match, and the hardest kind there is. This searches
    /// with the fitted weights, and refits them to what sets the winners apart from those. Returns the new pairs.
    fn learn_from_rivals(&mut self, regression: &mut Regression) -> Result<Pairs> {
        let pairs = self.search()?;
        self.estimate.count_duplicates(&pairs, &self.estimate.odds(&pairs));
        for _ in 0..RIVAL_ROUNDS {
            self.data.cancel.check()?;
            // Weights that are fitted to contested probabilities have the rivals in them, and the next round takes
            // those off again. This makes up for it, or the matches would dwindle where look-alikes are many. A model
            // for one table is used without rivals, so it must keep them in its weights.
            let allowance = if self.data.is_self_join { 1.0 } else { 1.0 + self.estimate.inputs[Side::Left].matched };
            let odds: Vec<f64> = self.estimate.odds(&pairs).iter().map(|odds| odds * allowance).collect();
            self.estimate.expect(&pairs, &odds);
            regression.step(&mut self.estimate, &pairs);
        }
        Ok(pairs)
    }

    /// Keeps the starting weights, except that a text goes by its cosine alone, and that equal values always match.
    fn assume_weights(&mut self) -> Model {
        let even_odds = -log_odds(self.estimate.prior);
        for (curve, &position) in self.estimate.curves.iter_mut().zip(self.learned) {
            let comparison = &self.given.comparisons[position];
            let bits_at = |cosine: f64| even_odds + BITS_PER_COSINE * (cosine - EVEN_ODDS_COSINE);
            if comparison.has_test(TestKind::GramCosine) {
                let limits = comparison.levels[1..].iter().map(|level| level.test.limit);
                (curve.levels, curve.rarity_factor) = ([1.0].into_iter().chain(limits).map(bits_at).collect(), 0.0);
            } else if comparison.reading != Reading::Numbers {
                (curve.levels[0], curve.rarity_factor) = (curve.levels[0].max(bits_at(1.0)), 0.0);
            }
        }
        self.model()
    }

    fn model(&self) -> Model {
        let mut model = Model { prior: Some(rounded(self.estimate.prior)), ..self.given.clone() };
        for ((&position, chances), curve) in self.learned.iter().zip(&self.mixture.chances).zip(&self.estimate.curves) {
            let comparison = &mut model.comparisons[position];
            comparison.rarity = chances.rarity.as_ref().map(|rarity| Rarity {
                factor: rounded_bits(curve.rarity_factor),
                typical_share: rounded(rarity.typical_share),
            });
            for (index, level) in comparison.levels.iter_mut().enumerate() {
                (level.m, level.u) = (Some(rounded(chances.m[index])), Some(rounded(chances.u[index])));
                level.weight = Some(rounded_bits(curve.levels[index]));
            }
        }
        model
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
