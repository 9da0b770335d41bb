//! Training from start to end: estimate `u`, then search and re-estimate `m` in turns.

use std::sync::Arc;

use super::choose_comparisons::Choice;
use super::estimate_u::estimate_u;
use super::expectation_maximisation::{Candidate, Evidence, Fit};
use super::implications::find_implications;
use super::sample::{Purpose, draw};
use super::training_data::TrainingData;
use crate::column::Rows;
use crate::error::{Result, invalid};
use crate::link::model::{Frequency, Model};
use crate::link::score::{LeftRows, LeftValues, Scorer};
use crate::link::search::{Searcher, SelfJoin};
use crate::link::weight;
use crate::operator::Request;
use crate::runtime::Progress;

const SAMPLE_ROWS: usize = 5000;
/// This larger sample is drawn if the first one holds fewer than [`AMPLE_MATCHES`].
const LARGE_SAMPLE_ROWS: usize = 50_000;
const AMPLE_MATCHES: f64 = 400.0;
/// With fewer matches than this, the starting values still show in the weights.
const FEW_MATCHES: f64 = 25.0;
const MIN_RIGHT_ROWS: usize = 10;
const MAX_SEARCHES: usize = 6;
/// Searching ends when the number of matches changes by less than this share.
const STABLE_MATCHES: f64 = 0.005;
/// Pairs this many bits short of even odds add next to nothing to the estimates.
const SEARCH_MARGIN_BITS: f64 = 5.0;
/// The most candidates of one left row. In a self-join it may have many duplicates.
const MAX_CANDIDATES: usize = 10;
const MAX_SELF_JOIN_CANDIDATES: usize = 50;
const ROWS_PER_SEARCH: usize = 5000;

/// The left rows that `m` is learned from.
struct Sample {
    rows: Rows,
    values: Arc<LeftValues>,
    self_join: Option<SelfJoin>,
}

/// Fills in what the model lacks. `choice` is present if its comparisons were chosen from the data.
pub fn train(data: &TrainingData<'_>, mut model: Model, choice: Option<Choice>) -> Result<Model> {
    let listener = &data.context.listener;
    if !model.comparisons.iter().any(|comparison| comparison.lacks_m()) {
        return estimate_u(data, model);
    }
    if model.comparisons.len() < 2 {
        invalid!(
            "m cannot be learned from one comparison, because nothing else tells which pairs match. Add a second one, or give m => ..."
        );
    }
    if data.right_rows() < MIN_RIGHT_ROWS || data.left.len == 0 {
        invalid!(
            "{} and {} rows are too few to learn a model from; it takes 1 and {MIN_RIGHT_ROWS}. Give a model, or m for each comparison",
            data.left.len,
            data.right_rows()
        );
    }
    let (mut fit, sample) = fit_model(data, &model)?;
    if let Some(mut choice) = choice {
        if choice.notice_moved_values(&fit, &sample.values, &data.inputs.right) {
            model.comparisons = choice.comparisons()?;
            fit = fit_model(data, &model)?.0;
        }
        listener.notice(&choice.to_string());
    }

    let matches = fit.matches();
    if matches < 1.0 {
        listener.warning("no two rows seem to describe the same thing, so there is nothing to learn m from. The weights are starting values");
    } else if matches < FEW_MATCHES {
        listener
            .warning(&format!("the model was learned from only about {matches:.0} matches, so its weights are rough"));
    }
    fit.warnings().into_iter().for_each(|warning| listener.warning(&warning));
    Ok(Model { prior: model.prior.or(fit.model.prior), ..fit.model })
}

fn fit_model(data: &TrainingData<'_>, given: &Model) -> Result<(Fit, Sample)> {
    let with_u = find_implications(data, given, estimate_u(data, given.clone())?)?;
    let mut fit = Fit::start(given, with_u, data.right_rows(), data.is_self_join);
    let mut sample = Sample::draw(data, SAMPLE_ROWS)?;
    let mut searched_rows = 0;
    for round in 0..MAX_SEARCHES {
        let before = fit.matches();
        if round == 1 && before < AMPLE_MATCHES && sample.rows.len < data.left.len {
            sample = Sample::draw(data, LARGE_SAMPLE_ROWS)?;
        }
        fit.improve(find_candidates(data, &sample, &fit, &mut searched_rows)?, sample.rows.len);
        if round > 0 && (fit.matches() - before).abs() <= STABLE_MATCHES * before {
            break;
        }
    }
    fit.model = rounded(fit.model, given);
    Ok((fit, sample))
}

impl Sample {
    fn draw(data: &TrainingData<'_>, len: usize) -> Result<Self> {
        let positions = draw(&data.hashes.left, Purpose::Matches, len, |_| true);
        let self_join = data.is_self_join.then(|| {
            let ranks = data.left.ranks();
            SelfJoin { ranks: positions.iter().map(|&position| ranks[position as usize]).collect(), positions: None }
        });
        let rows = data.left.take(&positions);
        Ok(Self { values: Arc::new(LeftValues::read(&rows, data.inputs, &data.context.memory)?), rows, self_join })
    }
}

/// Searches for the sample's pairs that could be matches under the estimate so far.
fn find_candidates(
    data: &TrainingData<'_>,
    sample: &Sample,
    fit: &Fit,
    searched_rows: &mut u64,
) -> Result<Vec<Candidate>> {
    let min_score = weight::at_least(fit.even_odds_bits() - SEARCH_MARGIN_BITS);
    let searcher =
        Searcher::new(data.scorer(&fit.model)?, data.rules.to_vec(), min_score, data.context).always_pruning();
    let left = searcher.scorer.encode_values(&sample.rows, &sample.values, &data.context.memory)?;
    let k = if data.is_self_join { MAX_SELF_JOIN_CANDIDATES } else { MAX_CANDIDATES };
    let request = Request::unlimited(k, data.cancel);

    let mut candidates = Vec::new();
    for rows in (0..left.len() as u32).collect::<Vec<_>>().chunks(ROWS_PER_SEARCH) {
        let lists = searcher.search(&left, sample.self_join.as_ref(), rows, data.rules, &request)?;
        for (&row, hits) in rows.iter().zip(lists) {
            // Which of several tied rows made the list depends on their order, so none is used.
            let cut_score = hits.get(k).map(|witness| witness.score);
            for hit in hits.iter().filter(|hit| Some(hit.score) != cut_score) {
                let evidence = evidence(&searcher.scorer, &fit.model, &left, row, hit.row);
                candidates.push(Candidate { left: row, right: hit.row, evidence, posterior: 0.0 });
            }
        }
        *searched_rows += rows.len() as u64;
        data.context.listener.progress(&Progress::new("learning", *searched_rows, None));
    }
    Ok(candidates)
}

fn evidence(scorer: &Scorer, model: &Model, left: &LeftRows, row: u32, right_row: u32) -> Vec<Evidence> {
    let of_level = |attribute: usize, level: usize| {
        let (comparison, dictionary) = (&model.comparisons[attribute], &scorer.right().codes.dictionaries[attribute]);
        let chance_of_agreement = || {
            let share = dictionary.frequency(u32::try_from(left.row(row).codes[attribute]).ok());
            scorer.comparisons[attribute].chance_of_agreement(left.value(row, attribute).text(), share)
        };
        let u = match (level, comparison.frequency) {
            (0, _) => chance_of_agreement(),
            (_, Frequency::Both) => 1.0 - chance_of_agreement(),
            _ => comparison.levels[level].u.unwrap_or(1.0),
        };
        Evidence { attribute, level, u: u.clamp(1e-15, 1.0) }
    };
    let details = scorer.details(left, row, right_row).into_iter().enumerate();
    details.filter_map(|(attribute, detail)| Some(of_level(attribute, detail.level?))).collect()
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
