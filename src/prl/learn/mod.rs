//! Learning a model without labels.
//!
//! `u` is counted in random pairs. `m` and the prior come from expectation maximisation over a sample
//! of left rows. Its expectation step needs only the pairs that could be matches, and the search finds
//! exactly those, so there are no blocking rules to bias it.

mod chance;
mod choose;
mod dependence;
mod em;
mod profile;
mod sample;

pub use self::choose::{Choice, choose};
use self::em::{Candidate, Evidence, Fit};
pub use self::sample::RowHashes;
use super::Mask;
use super::left::LeftRows;
use super::model::{Frequency, Model};
use super::scoring::{Scoring, Setup};
use super::search::{Searcher, Within};
use super::weight;
use crate::column::Rows;
use crate::error::{Result, invalid};
use crate::listener::Progress;
use crate::operator::{HitBudget, Request};
use crate::run::Cancel;

/// The second size is used if the first holds few matches.
const SAMPLE_ROWS: [usize; 2] = [5000, 50_000];
const AMPLE_MATCHES: f64 = 400.0;
/// With fewer, the starting values still show in the weights.
const FEW_MATCHES: f64 = 25.0;
const LEAST_RIGHT_ROWS: usize = 10;
const MOST_SEARCHES: usize = 6;
/// Pairs this many bits short of even odds add next to nothing to the estimates.
const SEARCH_MARGIN_BITS: f64 = 5.0;
/// A left row's candidates, across two tables and within one.
const MOST_CANDIDATES: [usize; 2] = [10, 50];
const ROWS_PER_SEARCH: usize = 5000;

pub struct Trainer<'a> {
    pub setup: &'a Setup,
    pub left: &'a Rows,
    pub hashes: RowHashes,
    pub rules: &'a [Mask],
    pub is_within: bool,
    pub cancel: &'a Cancel,
}

struct Sample {
    rows: Rows,
    within: Option<Within>,
}

impl Trainer<'_> {
    /// Fills in what the model lacks. `choice` is present if its comparisons were inferred.
    pub fn learn(&self, mut model: Model, mut choice: Option<Choice>) -> Result<Model> {
        let listener = &self.setup.run.listener;
        if !model.comparisons.iter().any(|comparison| comparison.lacks_m()) {
            return chance::fill_in(self, model);
        }
        if model.comparisons.len() < 2 {
            invalid!(
                "m cannot be learned from one comparison, because nothing else tells which pairs match. Add a second one, or give m => ..."
            );
        }
        if self.setup.right.len < LEAST_RIGHT_ROWS || self.left.len == 0 {
            invalid!(
                "{} and {} rows are too few to learn a model from; it takes 1 and {LEAST_RIGHT_ROWS}. Give a model, or m for each comparison",
                self.left.len,
                self.setup.right.len
            );
        }
        let (mut fit, sample) = self.fit(&model)?;
        if let Some(choice) = &mut choice {
            let left = LeftRows::encode(&sample.rows, &Scoring::new(self.setup, &fit.model, None));
            if choice.notice_moved_values(&fit, &left, &self.setup.right) {
                model.comparisons = choice.comparisons()?;
                fit = self.fit(&model)?.0;
            }
            listener.notice(&choice.to_string());
        }

        let matches = fit.matches();
        if matches < 1.0 {
            listener.warning("no two rows seem to describe the same thing, so there is nothing to learn m from. The weights are starting values");
        } else if matches < FEW_MATCHES {
            listener.warning(&format!(
                "the model was learned from only about {matches:.0} matches, so its weights are rough"
            ));
        }
        fit.doubts().into_iter().for_each(|doubt| listener.warning(&doubt));
        Ok(Model { prior: model.prior.or(fit.model.prior), ..fit.model })
    }

    fn fit(&self, model: &Model) -> Result<(Fit, Sample)> {
        let with_u = dependence::find_implications(self, model, chance::fill_in(self, model.clone())?);
        let mut fit = Fit::start(model, with_u, self.setup.right.len, self.is_within);
        let mut sample = self.sample(SAMPLE_ROWS[0]);
        let mut searched = 0;
        for round in 0..MOST_SEARCHES {
            let before = fit.matches();
            if round == 1 && before < AMPLE_MATCHES && sample.rows.len < self.left.len {
                sample = self.sample(SAMPLE_ROWS[1]);
            }
            fit.improve(self.candidates(&sample, &fit, &mut searched)?, sample.rows.len);
            if round > 0 && (fit.matches() - before).abs() <= 0.005 * before {
                break;
            }
        }
        fit.model = rounded(fit.model, model);
        Ok((fit, sample))
    }

    fn sample(&self, len: usize) -> Sample {
        let positions = sample::smallest(&self.hashes.left, sample::Purpose::Matches, len, |_| true);
        let ranks = self.is_within.then(|| self.left.ranks());
        let within = ranks.map(|ranks| Within {
            ranks: positions.iter().map(|&position| ranks[position as usize]).collect(),
            positions: None,
        });
        Sample { rows: self.left.take(&positions), within }
    }

    fn candidates(&self, sample: &Sample, fit: &Fit, searched: &mut u64) -> Result<Vec<Candidate>> {
        let floor = weight::at_least(fit.least_even_odds_bits() - SEARCH_MARGIN_BITS);
        let searcher = Searcher::new(Scoring::new(self.setup, &fit.model, None), self.rules.to_vec(), floor).pruning();
        let scoring = &searcher.scoring;
        let left = LeftRows::encode(&sample.rows, scoring);
        let k = MOST_CANDIDATES[usize::from(self.is_within)];
        let request = Request { k, pass: 0, budget: &HitBudget::new(usize::MAX), cancel: self.cancel };
        let evidence = |row: u32, attribute: usize, level: usize| {
            let (comparison, dictionary) = (&fit.model.comparisons[attribute], &scoring.right.dictionaries[attribute]);
            let text = left.value(row, attribute).text;
            let own = scoring.judges[attribute].chance_of_agreement(text, dictionary.frequency(dictionary.find(text)));
            let u = match (level, comparison.frequency) {
                (0, _) => own,
                (_, Frequency::Both) => 1.0 - own,
                _ => comparison.levels[level].u.unwrap_or(1.0),
            };
            Evidence { attribute, level, u: u.clamp(1e-15, 1.0) }
        };

        let mut candidates = Vec::new();
        for rows in (0..left.len() as u32).collect::<Vec<_>>().chunks(ROWS_PER_SEARCH) {
            for (&row, hits) in
                rows.iter().zip(searcher.search(&left, sample.within.as_ref(), rows, self.rules, &request)?)
            {
                // Which of several tied rows made the list depends on their order, so none is used.
                let cut_score = hits.get(k).map(|witness| witness.score);
                for hit in hits.iter().filter(|hit| Some(hit.score) != cut_score) {
                    let levels = scoring.verdicts(&left, row, hit.row).into_iter().enumerate();
                    let evidence = levels
                        .filter_map(|(attribute, verdict)| Some(evidence(row, attribute, verdict.level?)))
                        .collect();
                    candidates.push(Candidate { left: row, right: hit.row, evidence, posterior: 0.0 });
                }
            }
            *searched += rows.len() as u64;
            self.setup.run.listener.progress(&Progress { step: "learning", done: *searched, total: None });
        }
        Ok(candidates)
    }
}

/// Five digits are more than the estimates have, and hide the order in which floats were summed.
fn rounded(mut model: Model, given: &Model) -> Model {
    let round = |number: f64| format!("{number:.4e}").parse().unwrap_or(number);
    let chance = |chance: f64| if chance > 0.5 { round(chance).min(0.99999) } else { round(chance) };
    model.prior = model.prior.map(chance);
    for (comparison, _) in model.comparisons.iter_mut().zip(&given.comparisons).filter(|(_, given)| given.lacks_m()) {
        comparison.levels.iter_mut().for_each(|level| (level.m, level.u) = (level.m.map(chance), level.u.map(chance)));
    }
    model
}
