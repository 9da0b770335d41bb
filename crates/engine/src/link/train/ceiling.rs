//! What the entity is, stated as the highest odds that a pair can have: its rows must be alike, and no relatives.

use rayon::prelude::*;

use super::constants::*;
use super::cut::Cut;
use super::likeness::{Likeness, chance_above, odds_above};
use super::pairs::{Pair, Pairs};
use super::relatives::Relatives;
use crate::link::attribute_set::{AttributeSet, set_of};
use crate::link::weight::probability_of_odds;

pub struct Ceiling {
    pub likeness: Likeness,
    cut: Cut,
    allows_moves: bool,
    pub relatives: Relatives,
}

impl Ceiling {
    /// The candidates must have been searched for by this likeness. It and the cut are fitted to each other in turns.
    pub fn learn(mut likeness: Likeness, pairs: &Pairs, is_self_join: bool) -> Self {
        for _ in 0..STABILITY_ROUNDS {
            // An unstable column blurs the valley until it has lost its weight, so any low growth counts as one here.
            let (cut, values) = find_cut(&likeness, pairs, 0.0, is_self_join);
            let above: Vec<f64> = values.par_iter().map(|&value| probability_of_odds(cut.odds(value))).collect();
            likeness = likeness.refitted(pairs, &above[..pairs.possible]);
        }
        let (cut, _) = find_cut(&likeness, pairs, RISE_PART, is_self_join);
        let relatives = Relatives::find(pairs, &likeness);
        Self { allows_moves: likeness.allows_moves(), likeness, cut, relatives }
    }

    /// Where few people move, the deepest valley lies between them and those who stay. So people also pass by what they
    /// keep, and the weights decide whether that is chance.
    pub fn by_likeness(&self, pair: &Pair) -> f64 {
        let as_moved = self.allows_moves.then(|| odds_above(self.likeness.of_person(pair), CLOSE_LIKENESS));
        self.cut.odds(self.likeness.of(pair)).max(as_moved.unwrap_or(0.0))
    }

    /// The comparisons that change together when a person moves.
    pub fn changed_by_moves(&self) -> AttributeSet {
        let traits = &self.likeness.traits;
        set_of((0..traits.len()).filter(|&position| self.allows_moves && traits[position].personal.is_none()))
    }

    /// The probability that a pair is not of relatives.
    pub fn unrelated(&self, pair: &Pair) -> f64 {
        probability_of_odds(self.relatives.ceiling(&self.likeness, pair))
    }
}

/// What the ceiling says about each of the possible pairs.
pub struct Limits {
    pub by_likeness: Vec<f64>,
    /// The probability that a pair is neither of relatives, nor one of a few look-alikes.
    pub unrelated: Vec<f64>,
    pub personal_share: f64,
}

impl Limits {
    pub fn of(pairs: &Pairs, ceiling: &Ceiling) -> Self {
        let (by_likeness, mut unrelated): (Vec<f64>, Vec<f64>) =
            pairs.possible().par_iter().map(|pair| (ceiling.by_likeness(pair), ceiling.unrelated(pair))).unzip();
        let above_cut: Vec<f64> = by_likeness.iter().copied().map(probability_of_odds).collect();
        let matched: f64 = pairs.matches_of_left_rows(&above_cut).iter().map(|matches| matches.min(1.0)).sum();
        let support = matched / CONVINCING_MATCHES.min(CONVINCING_SHARE * pairs.is_full.len() as f64);
        if let Some(start) = ceiling.likeness.start.as_ref().filter(|_| support < 1.0) {
            for (unrelated, pair) in unrelated.iter_mut().zip(pairs.possible()) {
                *unrelated *= chance_above(start.of(pair), CLOSE_LIKENESS).max(support);
            }
        }
        Self { by_likeness, unrelated, personal_share: ceiling.likeness.personal_share() }
    }

    /// A pair has two ways to be no match: by chance, and by lying below the cut.
    pub fn capped(&self, mut odds: Vec<f64>) -> Vec<f64> {
        odds.iter_mut().zip(&self.by_likeness).for_each(|(odds, ceiling)| *odds = 1.0 / (1.0 / *odds + 1.0 / ceiling));
        odds
    }
}

/// Returns the cut, and each pair's likeness.
fn find_cut(likeness: &Likeness, pairs: &Pairs, rise_part: f64, is_self_join: bool) -> (Cut, Vec<f64>) {
    let personal = likeness.personal_share();
    let log_prior = |cut: f64| {
        let normal = |[centre, spread]: [f64; 2]| -((cut - centre) / spread).powi(2) / 2.0;
        if likeness.traits[0].is_whole_row {
            normal(ROW_FILTER_CUT)
        } else if is_self_join {
            personal * normal(PERSONS_CUT) + (1.0 - personal) * normal(THINGS_CUT)
        } else {
            normal(LINK_CUT)
        }
    };
    let values: Vec<f64> = pairs.all.par_iter().map(|pair| likeness.of(pair)).collect();
    (Cut::find(pairs, &values, rise_part, log_prior), values)
}
