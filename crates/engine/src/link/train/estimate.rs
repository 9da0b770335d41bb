//! Which pairs are taken for matches, and what follows from that about the inputs.

use rayon::prelude::*;

use super::constants::*;
use super::pairs::{Pair, Pairs};
use super::training_data::TrainingData;
use crate::link::rivals::{Population, odds_of};
use crate::link::score::Curve;
use crate::link::weight::{log_odds, probability_of_odds};
use crate::side::Side;

#[derive(Clone)]
pub struct Estimate {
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
    pub fn start(data: &TrainingData<'_>) -> Self {
        // A row that matches one right row also matches its copies, so those count once.
        let start_prior = START_SHARE / data.hashes.distinct_right as f64;
        Self {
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

    /// The odds that a pair of this weight has by itself.
    pub fn odds(&self) -> impl Fn(f64) -> f64 + Sync + use<> {
        let prior_bits = log_odds(self.prior);
        move |weight| odds_of(prior_bits + weight)
    }

    pub fn odds_of_pairs(&self, pairs: &[Pair], curves: &[Curve]) -> Vec<f64> {
        let odds = self.odds();
        pairs.par_iter().map(|pair| odds(pair.weight(curves))).collect()
    }

    /// For each candidate, its own odds, and what its rivals or their lack multiply those by.
    pub fn with_rivals(&self, pairs: &Pairs, curves: &[Curve]) -> Vec<[f64; 2]> {
        let odds = self.odds_of_pairs(&pairs.all[..pairs.candidates], curves);
        let [left, right] = pairs.rivals.factors(&odds, &self.inputs);
        (0..odds.len()).map(|pair| [odds[pair], left[pair] * right[pair]]).collect()
    }

    pub fn has_rivals(&self) -> bool {
        self.inputs.iter().any(|input| input.has_rivals())
    }

    /// Takes the possible pairs' own odds, lets rivals compete, and counts the matches anew. Relatives often lack a
    /// rival, so the chances of being `unrelated` apply after that.
    pub fn expect(&mut self, pairs: &Pairs, odds: &[f64], unrelated: &[f64]) {
        let (listed, unlisted) = odds.split_at(pairs.candidates);
        let mut listed = listed.to_vec();
        for &(pair, decision) in &pairs.decided {
            listed[pair] = if decision.is_match { odds_of(f64::INFINITY) } else { 0.0 };
        }
        self.probabilities = pairs.rivals.probabilities(&listed, &self.inputs);
        // A pair that did not make its row's list has many stronger rivals.
        let has_rivals = self.inputs[Side::Right].has_rivals();
        self.probabilities
            .extend(unlisted.iter().map(|&odds| if has_rivals { 0.0 } else { probability_of_odds(odds) }));
        self.probabilities.iter_mut().zip(unrelated).for_each(|(probability, unrelated)| *probability *= unrelated);
        pairs.decided.iter().for_each(|&(pair, decision)| self.probabilities[pair] = decision.is_match.into());

        self.matches = pairs.all.iter().zip(&self.probabilities).map(|(pair, chance)| pair.count * chance).sum();
        // Inputs without a match today may have one tomorrow, so one more is counted.
        self.prior = ((self.matches + 1.0) / (pairs.rows[Side::Left] * pairs.rows[Side::Right])).min(0.5);
        for side in Side::BOTH {
            let has_partner =
                |row: &[u32]| row.iter().map(|&pair| self.probabilities[pair as usize]).sum::<f64>().min(1.0);
            let matched = pairs.rivals.groups(side).map(has_partner).sum::<f64>() / pairs.rows[side];
            self.inputs[side].matched = matched.min(MAX_MATCHED);
        }
    }

    /// Looks for rows whose second-best candidate is as good as a typical clear match. The other input then holds
    /// that entity twice.
    pub fn count_duplicates(&mut self, data: &TrainingData<'_>, pairs: &Pairs, odds: &[f64]) {
        for side in Side::BOTH.into_iter().filter(|side| !data.repeats_key[side.other()]) {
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
            let share = estimated_share(reaching(1), sightings_if_all);
            let would_show = seen_share == 1.0 || sightings_if_all >= MIN_SIGHTINGS;
            // If the share could rise, a group would pass for duplicates, and the weights would then fit it ever
            // better.
            let duplicates = &mut self.inputs[side.other()].duplicates;
            if share < MANY_DUPLICATES && !clear.is_empty() && would_show {
                *duplicates = share.min(*duplicates);
            }
        }
    }

    /// Within one table, a row's second partner shows that its entity stands more than twice. If few do, the table may
    /// be two sources on top of each other, and the rows are rivals as they would be between those.
    pub fn count_further_partners(&mut self, pairs: &Pairs) {
        let of_rows = pairs.matches_of_left_rows(&self.probabilities);
        let [one, two] = [0.5, 1.5].map(|least| of_rows.iter().filter(|&&matches| matches >= least).count() as f64);
        let duplicates = if estimated_share(two, one) < MANY_FURTHER_PARTNERS { SELF_JOIN_DUPLICATES } else { 1.0 };
        self.inputs.iter_mut().for_each(|input| input.duplicates = duplicates);
    }

    /// How the whole inputs hold their entities, and not only the sample.
    pub fn whole_inputs(&self, pairs: &Pairs) -> [Population; 2] {
        let [left, right] = self.inputs;
        [left, Population { matched: (right.matched / pairs.sampled_share).min(MAX_MATCHED), ..right }]
    }
}

/// It is never 0, because a sample that shows no case does not prove that there is none.
fn estimated_share(cases: f64, all: f64) -> f64 {
    (cases + UNSEEN) / (all + 2.0 * UNSEEN)
}
