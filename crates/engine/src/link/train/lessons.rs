//! The pairs that the weights are fitted to when there are decisions.
//!
//! Answers to questions are of both kinds, and confirm the model about as often as not. A *one-sided* list was picked by
//! its answers: it holds only the model's errors, or only known matches. By such a list alone every link would be wrong,
//! or every pair a link. So it stands beside the undecided pairs, which are presumably right.

use hashbrown::HashSet;

use super::constants::*;
use super::estimate::Estimate;
use super::fit::Fit;
use super::pairs::{Pair, Pairs};
use super::regression::Target;
use crate::constraints::DecidedPair;
use crate::link::score::Curve;
use crate::link::weight::probability_of_odds;
use crate::side::Side;

/// Only this many of the heaviest strangers could come close to even odds.
const HEAVY_STRANGERS: usize = 2000;
/// About this many undecided candidates stand for all.
const UNDECIDED_PAIRS: usize = 10_000;

/// What was learned without decisions.
pub struct Untaught {
    pub curves: Vec<Curve>,
    pub estimate: Estimate,
}

pub struct Lessons<'a> {
    /// The sample's pairs, and those of other decided rows.
    lists: Vec<&'a Pairs>,
    /// Each decision, with the list that has its pair, and its place there.
    decided: Vec<(DecidedPair, [usize; 2])>,
    /// Some of the sample's undecided candidates, each with its probability before any decision.
    undecided: Vec<(usize, f64)>,
    /// The number of answers that one of those counts as, and the part of its number that a stranger does.
    undecided_count: f64,
    stranger_part: f64,
    /// The decided pairs, some undecided candidates, and some strangers. Those keep the weights from letting everybody in.
    pub pairs: Vec<Pair>,
    pub chance_one_sided: f64,
}

impl<'a> Lessons<'a> {
    pub fn among(fit: &Fit<'_>, untaught: &Untaught, sampled: &'a Pairs, outside: Option<&'a Pairs>) -> Self {
        let lists: Vec<&Pairs> = [sampled].into_iter().chain(outside).collect();
        // Within one table a decision is listed in both directions.
        let ranks = fit.data.is_self_join.then(|| fit.data.left.ranks());
        let counts = |DecidedPair { rows, .. }: DecidedPair| {
            ranks.as_ref().is_none_or(|ranks| ranks[rows[Side::Left] as usize].row() < rows[Side::Right])
        };
        let mut decided = Vec::new();
        for (list, pairs) in lists.iter().enumerate() {
            let counted = pairs.decided.iter().filter(|&&(_, decision)| counts(decision));
            decided.extend(counted.map(|&(place, decision)| (decision, [list, place])));
        }
        let mut pairs: Vec<Pair> = decided.iter().map(|&(_, [list, place])| lists[list].all[place].clone()).collect();

        let before = Vec::from_iter(lists.iter().map(|pairs| untaught.estimate.with_rivals(pairs, &untaught.curves)));
        let chance_before = |[list, place]: [usize; 2]| probability_of_odds(before[list][place].iter().product());
        let confirms = |&(decision, place): &(DecidedPair, _)| decision.is_match == (chance_before(place) > 0.5);
        let chance_one_sided = chance_one_sided(decided.iter().map(|own| [confirms(own), !own.0.is_match]));
        let seen_links = chance_one_sided * LINKS_PER_LISTED_PAIR * decided.len() as f64;
        let seen_share = (seen_links / (untaught.estimate.matches + 1.0)).min(1.0);

        let stride = sampled.candidates.div_ceil(UNDECIDED_PAIRS).max(1);
        let is_decided: HashSet<usize> = sampled.decided.iter().map(|&(place, _)| place).collect();
        let is_kept = |place: &usize| seen_links > NEGLIGIBLE && !is_decided.contains(place);
        let undecided = (0..sampled.candidates).step_by(stride).filter(is_kept);
        let undecided = Vec::from_iter(undecided.map(|place| (place, chance_before([0, place]))));
        pairs.extend(undecided.iter().map(|&(place, _)| sampled.all[place].clone()));

        let strangers = &sampled.all[sampled.possible..];
        let mut by_odds = Vec::from_iter(fit.odds(strangers).into_iter().zip(strangers));
        by_odds.sort_by(|a, b| b.0.total_cmp(&a.0));
        pairs.extend(by_odds.into_iter().take(HEAVY_STRANGERS).map(|(_, pair)| pair.clone()));
        let (undecided_count, stranger_part) = (seen_share * stride as f64, seen_share.max(STRANGER_PART));
        Self { lists, decided, undecided, undecided_count, stranger_part, pairs, chance_one_sided }
    }

    pub fn decisions(&self) -> impl Iterator<Item = DecidedPair> {
        self.decided.iter().map(|&(decision, _)| decision)
    }

    /// Each decision counts as far as it is trusted, and has the rivals that the present weights give it.
    pub fn targets(&self, fit: &Fit<'_>, trust: &[f64]) -> Vec<Target> {
        let now = Vec::from_iter(self.lists.iter().map(|pairs| fit.estimate.with_rivals(pairs, &fit.curves)));
        let target = |[list, place]: [usize; 2], probability: f64, count: f64| {
            let [_, factor] = now[list][place];
            Target { probability, count, rival_bits: factor.log2() }
        };
        let decided =
            self.decided.iter().zip(trust).map(|(&(own, place), &trust)| target(place, own.is_match.into(), trust));
        let undecided = self.undecided.iter().map(|&(place, chance)| target([0, place], chance, self.undecided_count));
        let strangers = self.pairs[self.decided.len() + self.undecided.len()..].iter();
        let of_stranger =
            |pair: &Pair| Target { probability: 0.0, count: self.stranger_part * pair.count, rival_bits: 0.0 };
        decided.chain(undecided).chain(strangers.map(of_stranger)).collect()
    }
}

/// Takes for each decision whether it confirms what was learned without them, and whether it is a no. Corrections lack
/// the first kind, and known matches the second.
fn chance_one_sided(decisions: impl Iterator<Item = [bool; 2]> + Clone) -> f64 {
    let odds_of_lacking = |kind: usize, shares: [f64; 2]| {
        let evidence = |decision: [bool; 2]| {
            let [one_sided, of_answers] = shares.map(|share| if decision[kind] { share } else { 1.0 - share });
            (one_sided / of_answers).ln()
        };
        decisions.clone().map(evidence).sum::<f64>().exp()
    };
    probability_of_odds(odds_of_lacking(0, CONFIRMING_SHARES) + odds_of_lacking(1, NO_SHARES))
}
