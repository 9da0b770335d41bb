//! Estimates `u`: how often each level holds between non-matches. Nearly all random pairs are non-matches.

use rayon::prelude::*;

use super::sample::{Purpose, draw};
use super::training_data::TrainingData;
use crate::error::Result;
use crate::link::index::MISSING;
use crate::link::model::Model;
use crate::link::score::Scorer;

/// This many rows of each side are compared with each other.
pub const SAMPLE_ROWS: usize = 600;
/// Every level is taken to have been seen this often more, which keeps an unseen one from weighing infinitely.
const UNSEEN_PAIRS: f64 = 0.5;

/// Fills in `u` for the comparisons that lack it.
pub fn estimate_u(data: &TrainingData<'_>, mut model: Model) -> Result<Model> {
    let scorer = data.scorer(&model)?;
    for (attribute, comparison) in
        model.comparisons.iter_mut().enumerate().filter(|(_, comparison)| comparison.levels[0].u.is_none())
    {
        data.cancel.check()?;
        let counts = if comparison.is_fuzzy() {
            count_levels(data, &scorer, attribute, comparison.levels.len())?
        } else {
            vec![0; 2]
        };
        // Agreement can be too rare for a sample, and the frequencies tell it exactly.
        let exact = scorer.right().codes.dictionaries[attribute].chance_of_agreement().min(0.999);
        let different: f64 = counts[1..].iter().map(|&count| f64::from(count) + UNSEEN_PAIRS).sum();
        for (index, (level, count)) in comparison.levels.iter_mut().zip(counts).enumerate() {
            level.u =
                Some(if index == 0 { exact } else { (1.0 - exact) * (f64::from(count) + UNSEEN_PAIRS) / different });
        }
    }
    Ok(model)
}

fn count_levels(data: &TrainingData<'_>, scorer: &Scorer, attribute: usize, levels: usize) -> Result<Vec<u32>> {
    let entries = data.inputs.attributes[attribute].left_values(data.left).entries;
    let codes = scorer.right().codes.column(attribute);
    let left_rows = draw(&data.hashes.left, Purpose::LeftNonMatches, SAMPLE_ROWS, |row| entries[row] != 0);
    let right_rows = draw(&data.hashes.right, Purpose::RightNonMatches, SAMPLE_ROWS, |row| codes[row] != MISSING);
    let left = scorer.encode(&data.left.take(&left_rows), &data.context.memory)?;
    let count = |mut counts: Vec<u32>, row: u32| {
        let pairs = right_rows.iter().map(|&right| scorer.compare(&left, row, attribute, codes[right as usize]));
        pairs.filter_map(|pair| pair.level).for_each(|level| counts[level] += 1);
        counts
    };
    let add = |a: Vec<u32>, b: Vec<u32>| a.iter().zip(b).map(|(a, b)| a + b).collect();
    Ok((0..left.len() as u32).into_par_iter().fold(|| vec![0; levels], count).reduce(|| vec![0; levels], add))
}
