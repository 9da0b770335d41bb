//! What has been learned so far, and the probabilities that follow from it.

use rayon::prelude::*;

use super::pairs::{Pair, Pairs};
use crate::link::rivals::{Population, odds_of};
use crate::link::score::Curve;
use crate::link::weight::log_odds;
use crate::side::Side;

/// The share of left rows that are taken to have a match at first.
const START_SHARE: f64 = 0.5;
/// No input is taken to be matched more fully than this, or a row would be linked just for lack of a better partner.
const MAX_MATCHED: f64 = 0.97;
/// Pairs this many bits short of even odds add next to nothing to the estimates.
const SEARCH_MARGIN_BITS: f64 = 5.0;
/// Chance does not explain a pair whose odds are this many bits.
const CLEAR_BITS: f64 = 7.0;
/// One short column never gives such odds. So the best this many rows count as clear too, if they are likely matches.
const MIN_CLEAR_ROWS: usize = 100;
/// Where a row has two true partners and one is better than a typical match, the other is too in one of three cases.
const DUPLICATES_PER_SIGHTING: f64 = 3.0;
/// A sample that shows no duplicate does not prove that there is none, so it counts as having shown half of one. This is
/// Jeffreys's prior for a share.
const UNSEEN_SIGHTINGS: f64 = 0.5;
/// From this share of duplicates on, an input counts as holding its entities many times.
const MANY_DUPLICATES: f64 = 0.5;
/// A sample says nothing about duplicates unless it would show this many, if every entity had one.
const MIN_SIGHTINGS: f64 = 2.0;

pub struct Estimate {
    /// One for each learned comparison.
    pub curves: Vec<Curve>,
    pub prior: f64,
    start_prior: f64,
    /// The right side's matched share counts only partners in the sample.
    pub inputs: [Population; 2],
    /// One for each of the pairs that could be matches.
    pub probabilities: Vec<f64>,
    /// The expected number of matches of the sampled rows.
    pub matches: f64,
}

impl Estimate {
    /// A row that matches one right row also matches its copies, so those count once in `distinct_right_rows`.
    pub fn start(distinct_right_rows: usize) -> Self {
        let start_prior = START_SHARE / distinct_right_rows as f64;
        Self {
            curves: Vec::new(),
            prior: start_prior,
            start_prior,
            inputs: [START_SHARE, 0.0].map(|matched| Population { duplicates: 1.0, matched }),
            probabilities: Vec::new(),
            matches: 0.0,
        }
    }

    /// The least weight of a pair that is worth finding. It does not rise when few matches have been found so far,
    /// which would keep the others from being found.
    pub fn search_bits(&self) -> f64 {
        -log_odds(self.prior.max(self.start_prior)) - SEARCH_MARGIN_BITS
    }

    #[inline]
    pub fn weight(&self, pair: &Pair) -> f64 {
        let bits = pair.evidence.iter().map(|own| self.curves[usize::from(own.comparison)].bits(own.grade));
        pair.given_bits + bits.sum::<f64>()
    }

    /// The odds that each possible pair has by itself.
    pub fn odds(&self, pairs: &Pairs) -> Vec<f64> {
        let prior_bits = log_odds(self.prior);
        pairs.possible().par_iter().map(|pair| odds_of(prior_bits + self.weight(pair))).collect()
    }

    /// Takes the possible pairs' own odds, lets rivals compete, and counts the matches anew.
    pub fn expect(&mut self, pairs: &Pairs, odds: &[f64]) {
        let (listed, unlisted) = odds.split_at(pairs.candidates);
        let mut listed = listed.to_vec();
        for &(pair, is_match) in &pairs.decided {
            listed[pair] = if is_match { odds_of(f64::INFINITY) } else { 0.0 };
        }
        self.probabilities = pairs.rivals.probabilities(&listed, &self.inputs);
        pairs.decided.iter().for_each(|&(pair, is_match)| self.probabilities[pair] = is_match.into());
        // A pair that did not make its row's list has stronger rivals, so it is true only as a further duplicate.
        let duplicates = self.inputs[Side::Right].duplicates;
        self.probabilities.extend(unlisted.iter().map(|odds| duplicates * odds / (1.0 + duplicates * odds)));

        self.matches = pairs.all.iter().zip(&self.probabilities).map(|(pair, chance)| pair.count * chance).sum();
        self.prior = (self.matches.max(0.1) / (pairs.rows[Side::Left] * pairs.rows[Side::Right])).min(0.5);
        for side in Side::BOTH {
            let has_partner =
                |row: &[u32]| row.iter().map(|&pair| self.probabilities[pair as usize]).sum::<f64>().min(1.0);
            let matched = pairs.rivals.groups(side).map(has_partner).sum::<f64>() / pairs.rows[side];
            self.inputs[side].matched = matched.min(MAX_MATCHED);
        }
    }

    /// Looks for rows whose second-best candidate is as good as a typical clear match. The other input then holds
    /// that entity twice.
    pub fn count_duplicates(&mut self, pairs: &Pairs, odds: &[f64]) {
        for side in Side::BOTH {
            let best_two = |row: &[u32]| {
                let add = |[best, second]: [f64; 2], own: f64| [best.max(own), second.max(best.min(own))];
                row.iter().map(|&pair| odds[pair as usize]).fold([0.0; 2], add)
            };
            let mut clear: Vec<[f64; 2]> =
                pairs.rivals.groups(side).map(best_two).filter(|two| two[0] >= 1.0).collect();
            clear.sort_unstable_by(|a, b| b[0].total_cmp(&a[0]));
            let least = clear.get(MIN_CLEAR_ROWS).map_or(0.0, |two| two[0]).min(odds_of(CLEAR_BITS));
            clear.retain(|two| two[0] >= least);
            let typical = clear.get(clear.len() / 2).map_or(f64::INFINITY, |two| two[0]);
            let reaching = |place: usize| clear.iter().filter(|two| two[place] >= typical).count() as f64;
            // A left row's duplicate is seen only if it was sampled too.
            let seen_share = if side == Side::Right { pairs.sampled_share } else { 1.0 };
            let sightings_if_all = reaching(0) * seen_share / DUPLICATES_PER_SIGHTING;
            let share = (reaching(1) + UNSEEN_SIGHTINGS) / (sightings_if_all + 2.0 * UNSEEN_SIGHTINGS);
            let would_show = seen_share == 1.0 || sightings_if_all >= MIN_SIGHTINGS;
            // If the share could rise, a group would pass for duplicates, and the weights would then fit it ever better.
            let duplicates = &mut self.inputs[side.other()].duplicates;
            if share < MANY_DUPLICATES && !clear.is_empty() && would_show {
                *duplicates = share.min(*duplicates);
            }
        }
    }

    /// How the whole inputs hold their entities, and not only the sample.
    pub fn whole_inputs(&self, pairs: &Pairs) -> [Population; 2] {
        let [left, right] = self.inputs;
        [left, Population { matched: (right.matched / pairs.sampled_share).min(MAX_MATCHED), ..right }]
    }
}
