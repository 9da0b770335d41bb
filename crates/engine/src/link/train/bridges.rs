//! Within one table, a row's sure partners vouch for its loose pairs.
//!
//! If a is surely b, and b is surely c, then a and c show what a loose match looks like. Without such pairs, the
//! weights would fit only the most alike rows of a large cluster.

use rayon::prelude::*;

use super::ceiling::{Ceiling, Limits};
use super::constants::*;
use super::pairs::{Pair, Pairs};
use super::training_data::TrainingData;
use crate::error::Result;
use crate::link::model::{LINK_PROBABILITY, Model};
use crate::link::weight::probability_of_odds;
use crate::side::Side;

/// Raises the odds that the possible pairs have by their likeness, as far as a third row bridges them.
pub fn raise(
    limits: &mut Limits,
    data: &TrainingData<'_>,
    model: &Model,
    pairs: &Pairs,
    ceiling: &Ceiling,
) -> Result<()> {
    let is_sure =
        |pair: usize| probability_of_odds(limits.by_likeness[pair]) * limits.unrelated[pair] > LINK_PROBABILITY;
    let mut partners = vec![Vec::new(); pairs.is_full.len()];
    for (_, pair) in pairs.all[..pairs.candidates].iter().enumerate().filter(|&(place, _)| is_sure(place)) {
        partners[pair.rows[Side::Left] as usize].push(pair.rows[Side::Right]);
    }
    for rows in &mut partners {
        rows.sort_unstable_by_key(|&row| data.hashes.right[row as usize]);
        rows.truncate(if rows.len() < BRIDGES { 0 } else { BRIDGES });
    }
    let partners_of = |pair: &Pair| &partners[pair.rows[Side::Left] as usize];
    let is_loose = |&(place, pair): &(usize, &Pair)| !is_sure(place) && !partners_of(pair).is_empty();
    let loose: Vec<(usize, &Pair)> = pairs.possible().iter().enumerate().filter(is_loose).collect();
    let rows = loose.iter().flat_map(|(_, pair)| partners_of(pair).iter().copied().chain([pair.rows[Side::Right]]));
    let right = data.sample_of_right(rows.collect(), model)?;
    let grade = right.scorer.grades_among_right_rows(&data.context.memory)?;
    let chance_through = |partner: u32, pair: &Pair| {
        let places = [partner, pair.rows[Side::Right]].map(|row| right.place(row));
        // A row that lacks the value in which two others differ cannot vouch for them.
        let own = |position: usize| pair.grades().find(|&(own, _)| own == position).map(|(_, grade)| grade);
        let of_position = |position: usize| Some((position as u8, grade(position, places).or_else(|| own(position))?));
        let grades = (0..model.comparisons.len()).filter_map(of_position).collect();
        probability_of_odds(ceiling.by_likeness(&Pair { grades, ..*pair }))
    };
    let bridged_odds = |&(_, pair): &(usize, &Pair)| {
        let chances = partners_of(pair).iter().map(|&partner| chance_through(partner, pair));
        let chance = (BRIDGE_GAIN * chances.sum::<f64>() / BRIDGES as f64).min(1.0);
        data.cancel.check().map(|()| chance / (1.0 - chance))
    };
    let raised: Vec<f64> = loose.par_iter().map(bridged_odds).collect::<Result<_>>()?;
    for (&(place, _), raised) in loose.iter().zip(raised) {
        limits.by_likeness[place] = limits.by_likeness[place].max(raised);
    }
    Ok(())
}
