//! Estimates `u`: how often each level holds between non-matches. Nearly all random pairs are non-matches.

use rayon::prelude::*;

use super::constants::{NON_MATCH_ROWS, UNSEEN};
use super::training_data::TrainingData;
use crate::error::Result;
use crate::link::index::MISSING;
use crate::link::model::{Comparison, Model};
use crate::link::sample::{Purpose, draw};
use crate::link::score::{Grade, RightSample};

/// Pairs are counted in steps of one part in this many, because one whose cosine lies between two levels counts
/// partly for each. Integers add up the same in any order.
const STEPS: f32 = 256.0;

/// Fills in `u` for the comparisons that lack it.
pub fn estimate_u(data: &TrainingData<'_>, mut model: Model) -> Result<Model> {
    let lacks_u = |comparison: &Comparison| comparison.levels[0].u.is_none() && !comparison.has_weights();
    let draw = |(attribute, comparison): (usize, &Comparison)| {
        (lacks_u(comparison) && comparison.is_fuzzy()).then(|| USample::draw(data, comparison, attribute))
    };
    let samples: Vec<Option<USample<'_>>> = model.comparisons.iter().enumerate().map(draw).collect();
    let rows =
        samples.iter().flatten().flat_map(|sample| sample.right_rows.iter().chain(sample.others.iter().flatten()));
    let right = data.sample_of_right(rows.copied().collect(), &model)?;
    for (attribute, comparison) in model.comparisons.iter_mut().enumerate().filter(|(_, own)| lacks_u(own)) {
        let shares = samples[attribute].as_ref().map_or(Ok(vec![1.0]), |sample| sample.shares(&right))?;
        // Agreement can be too rare for a sample, and the frequencies tell it exactly.
        let exact = data.inputs.frequencies(attribute).chance_of_agreement().min(0.999);
        let chances = [exact].into_iter().chain(shares.into_iter().map(|share| (1.0 - exact) * share));
        comparison.levels.iter_mut().zip(chances).for_each(|(level, u)| level.u = Some(u));
    }
    Ok(model)
}

/// The right rows that one comparison's levels are counted with.
struct USample<'a> {
    data: &'a TrainingData<'a>,
    attribute: usize,
    levels: usize,
    right_rows: Vec<u32>,
    /// Further right rows, if the levels are counted within the right side too.
    others: Option<Vec<u32>>,
}

impl<'a> USample<'a> {
    fn draw(data: &'a TrainingData<'a>, comparison: &Comparison, attribute: usize) -> Self {
        // A text that is close to another is often its match, and would pass for chance. The right rows show how
        // close strangers come, unless they have duplicates, and then this is no lower.
        let may_meet_matches = comparison.lacks_m() && comparison.cosine_tokens().is_some() && !data.is_self_join;
        let codes = data.inputs.right.codes.column(attribute);
        let others = may_meet_matches
            .then(|| draw(&data.hashes.right, Purpose::LeftNonMatches, NON_MATCH_ROWS, |row| codes[row] != MISSING));
        Self { data, attribute, levels: comparison.levels.len(), right_rows: data.right_rows_with(attribute), others }
    }

    /// Returns the share of each level after `exact`, among the different values.
    fn shares(&self, right: &RightSample) -> Result<Vec<f64>> {
        let (Self { data, attribute, .. }, scorer) = (self, &right.scorer);
        let places = |rows: &[u32]| Vec::from_iter(rows.iter().map(|&row| right.place(row)));
        let left = scorer.encode(&data.left.take(&data.left_rows_with(*attribute)), &data.context.memory)?;
        let (codes, right_rows) = (scorer.right().codes.column(*attribute), places(&self.right_rows));
        let across = |row, right: u32| scorer.grade(&left, row, *attribute, codes[right as usize]);
        let shares = self.count([&Vec::from_iter(0..left.len() as u32), &right_rows], across)?;
        let Some(others) = &self.others else { return Ok(shares) };
        let grade = scorer.grades_among_right_rows(&data.context.memory)?;
        let within = self.count([&places(others), &right_rows], |row, right| grade(*attribute, [row, right]))?;
        Ok(shares.into_iter().zip(within).map(|(across, within)| across.min(within)).collect())
    }

    /// The shares among all pairs of these rows.
    fn count(
        &self,
        [rows, right_rows]: [&[u32]; 2],
        grade: impl Fn(u32, u32) -> Option<Grade> + Sync,
    ) -> Result<Vec<f64>> {
        let count = |mut counts: Vec<u32>, &row: &u32| {
            let grades = self.data.cancel.until_set(right_rows).filter_map(|&right| grade(row, right));
            for Grade { level, closeness, .. } in grades {
                let (level, closer) = (usize::from(level), (closeness * STEPS) as u32);
                counts[level] += STEPS as u32 - closer;
                counts[level.saturating_sub(1)] += closer;
            }
            counts
        };
        let (none, add) =
            (|| vec![0; self.levels], |a: Vec<u32>, b: Vec<u32>| a.iter().zip(b).map(|(a, b)| a + b).collect());
        let counts = rows.par_iter().fold(none, count).reduce(none, add);
        self.data.cancel.check()?;
        let pairs = || counts[1..].iter().map(|&count| f64::from(count) / f64::from(STEPS) + UNSEEN);
        let different: f64 = pairs().sum();
        Ok(pairs().map(|pairs| pairs / different).collect())
    }
}
