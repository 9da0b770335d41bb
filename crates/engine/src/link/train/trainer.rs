//! Training from start to end: find out what the entity is, and then fit the weights to its pairs.

use std::ops::ControlFlow;

use super::ceiling::Ceiling;
use super::constants::*;
use super::estimate_u::estimate_u;
use super::fit::Fit;
use super::implied_columns::discount_implied;
use super::likeness::Likeness;
use super::moved_values::notice_moved_values;
use super::pairs::{Pair, Pairs};
use super::questions::{self, Question};
use super::sample::Sample;
use super::teaching::teach;
use super::training_data::TrainingData;
use super::traits::Traits;
use super::warnings;
use crate::constraints::DecidedPair;
use crate::error::{Result, invalid};
use crate::link::attribute_set::set_of;
use crate::link::choose::Choice;
use crate::link::model::{Comparison, Model};

pub struct Trained {
    pub model: Model,
    /// The decisions that go against the others and the data.
    pub doubted: Vec<DecidedPair>,
    pub questions: Vec<Question>,
}

/// What has been learned without decisions.
struct Learned<'a> {
    fit: Fit<'a>,
    ceiling: Ceiling,
    pairs: Pairs,
    /// The sample that the pairs are from, unless that is the pilot.
    sample: Option<Sample<'a>>,
}

/// Fills in what the model lacks. `choice` is present if its comparisons were chosen from the data.
pub fn train(data: &TrainingData<'_>, mut given: Model, mut choice: Option<Choice>) -> Result<Trained> {
    let learned = set_of((0..given.comparisons.len()).filter(|&position| given.comparisons[position].lacks_m()));
    if learned == 0 {
        return Ok(Trained { model: estimate_u(data, given)?, doubted: Vec::new(), questions: Vec::new() });
    }
    if data.right_rows() == 0 || data.left.len == 0 {
        invalid!(
            "an input has no rows, which is too few to learn a model from. Give a model, or m for each comparison"
        );
    }
    let pilot_rows = (PILOT_PAIRS / data.right_rows() as f64).clamp(MIN_PILOT_ROWS, SAMPLE_ROWS as f64) as usize;
    let pilot = Sample::draw(data, learned, pilot_rows)?;
    let Learned { mut fit, ceiling, mut pairs, sample } = loop {
        given = estimate_u(data, given)?;
        match learn(data, &pilot, &given, choice.as_mut())? {
            ControlFlow::Break(found) => break found,
            // The model must be the one that the printed choice gives, so learning starts over.
            ControlFlow::Continue(comparisons) => {
                let changed = given.comparisons.iter_mut().zip(comparisons);
                changed.filter(|(old, new)| old.moved_from != new.moved_from).for_each(|(old, new)| *old = new);
            }
        }
    };
    let (sample, mut doubted, mut questions) = (sample.as_ref().unwrap_or(&pilot), Vec::new(), Vec::new());
    if !data.labels.is_empty() || data.questions > 0 {
        let taught = teach(&mut fit, &ceiling.likeness, sample, &mut pairs)?;
        if data.questions > 0 {
            questions = questions::pick(&fit, taught.covariance, sample, &pairs, data.questions);
        }
        doubted = taught.doubted;
    }
    let model = fit.finished_model(&pairs);
    choice.iter().for_each(|choice| choice.tell(&*data.context.listener));
    let warnings = warnings::about_fit(&model, &ceiling, &fit.estimate, &pairs, !data.labels.is_empty());
    warnings.iter().for_each(|warning| data.context.listener.message(warning));
    Ok(Trained { model, doubted, questions })
}

/// Returns what was learned, or else the comparisons of a choice that the pairs have changed. The
/// model must have every `u`.
fn learn<'a>(
    data: &'a TrainingData<'a>,
    pilot: &Sample<'_>,
    given: &Model,
    mut choice: Option<&mut Choice>,
) -> Result<ControlFlow<Learned<'a>, Vec<Comparison>>> {
    let mut changed_choice = |sample: &Sample<'_>, pairs: &Pairs, fit: &Fit<'_>| {
        let choice = choice.as_mut()?;
        notice_moved_values(&mut choice.calls, pairs, fit, &sample.values, data.inputs).then(|| choice.comparisons())
    };
    let (mut fit, ceiling, mut pairs) = find_entity(data, pilot, given)?;
    fit.look_at_first(&pairs, &ceiling);
    fit.improve(&pairs, &ceiling)?;
    if let Some(comparisons) = changed_choice(pilot, &pairs, &fit) {
        return comparisons.map(ControlFlow::Continue);
    }

    // Fitted weights search much faster than likeness does, so they can take more rows.
    let has_ample_matches = fit.estimate.matches * FINAL_SAMPLE_ROWS as f64 >= AMPLE_MATCHES * pilot.rows.len as f64;
    let rows = data.left.len.min(if has_ample_matches { FINAL_SAMPLE_ROWS } else { LARGE_SAMPLE_ROWS });
    let sample = (rows > pilot.rows.len).then(|| Sample::draw(data, pilot.learned, rows)).transpose()?;
    if let Some(sample) = &sample {
        let kept = worth_keeping(pairs, &fit, &ceiling);
        pairs = sample.find_pairs(&fit.model_with(&fit.curves), fit.estimate.search_bits(), None, kept)?;
        if let Some(comparisons) = changed_choice(sample, &pairs, &fit) {
            return comparisons.map(ControlFlow::Continue);
        }
        fit.improve(&pairs, &ceiling)?;
    }
    Ok(ControlFlow::Break(Learned { fit, ceiling, pairs, sample }))
}

/// Searches by likeness, and learns the ceiling. Returns it with the pairs, and with a fit that is still at its start.
/// The model must have every `u`.
fn find_entity<'a>(
    data: &'a TrainingData<'a>,
    sample: &Sample<'_>,
    given: &Model,
) -> Result<(Fit<'a>, Ceiling, Pairs)> {
    let search = |likeness: Likeness| {
        let fit = Fit::start(data, given.clone(), &likeness.traits);
        let (len, start) =
            ((PILOT_PAIRS / sample.rows.len as f64).ceil() as usize, fit.model_with(&fit.stable_curves(&likeness)));
        let among = sample.fewer_right_rows(len, &start, fit.estimate.search_bits())?;
        let pairs = sample.find_pairs(&fit.model_with(&likeness.curves()), f64::EPSILON, among.as_ref(), Vec::new())?;
        Ok((fit, Ceiling::learn(likeness, &pairs, data.is_self_join), pairs))
    };
    let mut traits = Vec::from_iter((0..given.comparisons.len()).map(|position| Traits::of(data, given, position)));
    discount_implied(data, &mut traits);
    Traits::doubt_lone_names(&mut traits);
    let first = Likeness::start(traits, data.naming_bits());
    let (fit, ceiling, pairs) = search(first.clone())?;
    if ceiling.likeness.shift_from(&first) > MAX_WEIGHT_SHIFT {
        search(ceiling.likeness)
    } else {
        Ok((fit, ceiling, pairs))
    }
}

/// The candidates that the weights give some chance, or that the cut may have let through.
fn worth_keeping(mut pairs: Pairs, fit: &Fit<'_>, ceiling: &Ceiling) -> Vec<Pair> {
    pairs.all.truncate(pairs.candidates);
    let odds = fit.odds(&pairs.all);
    let has_chance = |(pair, odds): &(Pair, f64)| odds.max(ceiling.by_likeness(pair).powi(2)) > NEGLIGIBLE;
    pairs.all.into_iter().zip(odds).filter(has_chance).map(|(pair, _)| pair).collect()
}
