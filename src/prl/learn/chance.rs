//! `u`: how often each level holds between strangers. Nearly all random pairs are strangers.

use rayon::prelude::*;

use super::Trainer;
use super::sample::{Purpose, smallest};
use crate::error::Result;
use crate::prl::dictionary::MISSING;
use crate::prl::left::LeftRows;
use crate::prl::model::Model;
use crate::prl::scoring::Scoring;

/// So many rows of each side are compared with each other.
pub const ROWS: usize = 600;
/// Keeps a level that was never seen from weighing infinitely.
const UNSEEN_PAIRS: f64 = 0.5;

pub fn fill_in(trainer: &Trainer<'_>, mut model: Model) -> Result<Model> {
    let scoring = Scoring::new(trainer.setup, &model, None);
    for (attribute, comparison) in
        model.comparisons.iter_mut().enumerate().filter(|(_, comparison)| comparison.levels[0].u.is_none())
    {
        trainer.cancel.check()?;
        let counts = if comparison.is_fuzzy() {
            count_levels(trainer, &scoring, attribute, comparison.levels.len())
        } else {
            vec![0; 2]
        };
        // Agreement can be too rare for a sample, and the frequencies tell it exactly.
        let exact = scoring.right.dictionaries[attribute].chance_of_agreement().min(0.999);
        let different: f64 = counts[1..].iter().map(|&count| f64::from(count) + UNSEEN_PAIRS).sum();
        for (index, (level, count)) in comparison.levels.iter_mut().zip(counts).enumerate() {
            level.u =
                Some(if index == 0 { exact } else { (1.0 - exact) * (f64::from(count) + UNSEEN_PAIRS) / different });
        }
    }
    Ok(model)
}

fn count_levels(trainer: &Trainer<'_>, scoring: &Scoring, attribute: usize, levels: usize) -> Vec<u32> {
    let (entries, codes) =
        (scoring.attributes[attribute].left_values(trainer.left).entries, scoring.right.column(attribute));
    let left_rows = smallest(&trainer.hashes.left, Purpose::LeftStrangers, ROWS, |row| entries[row] != 0);
    let right_rows = smallest(&trainer.hashes.right, Purpose::RightStrangers, ROWS, |row| codes[row] != MISSING);
    let left = LeftRows::encode(&trainer.left.take(&left_rows), scoring);
    let count = |mut counts: Vec<u32>, row: u32| {
        let verdicts = right_rows.iter().map(|&right| scoring.verdict(&left, row, attribute, codes[right as usize]));
        verdicts.filter_map(|verdict| verdict.level).for_each(|level| counts[level] += 1);
        counts
    };
    let add = |a: Vec<u32>, b: Vec<u32>| a.iter().zip(b).map(|(a, b)| a + b).collect();
    (0..left.len() as u32).into_par_iter().fold(|| vec![0; levels], count).reduce(|| vec![0; levels], add)
}
