//! Estimates `u`: how often each level holds between non-matches. Nearly all random pairs are non-matches.

use rayon::prelude::*;

use super::training_data::{NON_MATCH_ROWS, TrainingData};
use crate::error::Result;
use crate::link::index::MISSING;
use crate::link::model::{Comparison, Model};
use crate::link::sample::{Purpose, draw};
use crate::link::score::{Grade, Scorer};

/// Every level is taken to have been seen this often more, which keeps an unseen one from weighing infinitely.
const UNSEEN_PAIRS: f64 = 0.5;

/// Pairs are counted in steps of one part in this many, because one whose cosine lies between two levels counts
/// partly for each. Integers add up the same in any order.
const STEPS: f32 = 256.0;

/// Fills in `u` for the comparisons that lack it.
pub fn estimate_u(data: &TrainingData<'_>, mut model: Model) -> Result<Model> {
    let scorer = data.scorer(&model)?;
    let lacks_u = |comparison: &Comparison| comparison.levels[0].u.is_none() && !comparison.has_weights();
    for (attribute, comparison) in model.comparisons.iter_mut().enumerate().filter(|(_, own)| lacks_u(own)) {
        let mut shares = vec![1.0];
        if comparison.is_fuzzy() {
            let sample = USample::draw(data, &scorer, attribute, comparison.levels.len());
            shares = sample.across_sides()?;
            // A text that is close to another is often its match, and would pass for chance. The right rows show how
            // close strangers come, unless they have duplicates, and then this is no lower.
            if comparison.lacks_m() && comparison.cosine_tokens().is_some() && !data.is_self_join {
                shares
                    .iter_mut()
                    .zip(sample.within_right_side()?)
                    .for_each(|(share, within)| *share = share.min(within));
            }
        }
        // Agreement can be too rare for a sample, and the frequencies tell it exactly.
        let exact = scorer.right().codes.dictionaries[attribute].chance_of_agreement().min(0.999);
        let chances = [exact].into_iter().chain(shares.into_iter().map(|share| (1.0 - exact) * share));
        comparison.levels.iter_mut().zip(chances).for_each(|(level, u)| level.u = Some(u));
    }
    Ok(model)
}

/// The right rows that one comparison's levels are counted with.
struct USample<'a> {
    data: &'a TrainingData<'a>,
    scorer: &'a Scorer,
    attribute: usize,
    levels: usize,
    right_rows: Vec<u32>,
}

impl<'a> USample<'a> {
    fn draw(data: &'a TrainingData<'a>, scorer: &'a Scorer, attribute: usize, levels: usize) -> Self {
        Self { data, scorer, attribute, levels, right_rows: data.right_rows_with(attribute) }
    }

    fn across_sides(&self) -> Result<Vec<f64>> {
        let Self { data, scorer, attribute, .. } = *self;
        let left = scorer.encode(&data.left.take(&data.left_rows_with(attribute)), &data.context.memory)?;
        let codes = scorer.right().codes.column(attribute);
        let rows: Vec<u32> = (0..left.len() as u32).collect();
        self.shares(&rows, |row, right| scorer.grade(&left, row, attribute, codes[right as usize]))
    }

    fn within_right_side(&self) -> Result<Vec<f64>> {
        let codes = self.scorer.right().codes.column(self.attribute);
        let rows = draw(&self.data.hashes.right, Purpose::LeftNonMatches, NON_MATCH_ROWS, |row| codes[row] != MISSING);
        let grade = self.scorer.grades_among_right_rows(&self.data.context.memory)?;
        self.shares(&rows, |row, right| grade(self.attribute, [row, right]))
    }

    /// Pairs these rows with the sample's. Returns the share of each level after `exact`, among the different values.
    fn shares(&self, rows: &[u32], grade: impl Fn(u32, u32) -> Option<Grade> + Sync) -> Result<Vec<f64>> {
        let count = |mut counts: Vec<u32>, &row: &u32| {
            let grades = self.data.cancel.until_set(&self.right_rows).filter_map(|&right| grade(row, right));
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
        let pairs = || counts[1..].iter().map(|&count| f64::from(count) / f64::from(STEPS) + UNSEEN_PAIRS);
        let different: f64 = pairs().sum();
        Ok(pairs().map(|pairs| pairs / different).collect())
    }
}
