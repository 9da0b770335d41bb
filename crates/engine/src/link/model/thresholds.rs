//! Which pairs are links and which are returned: a model's thresholds, with the defaults filled in.

use serde::{Deserialize, Serialize};

use super::types::{Model, check_order};
use crate::error::Result;
use crate::link::rivals::{Population, max_gain_bits};
use crate::link::weight;
use crate::topk::Match;

/// Without `upper` and `lower`, a link is above the first probability, and a possible link at or above the second.
pub const LINK_PROBABILITY: f64 = 0.9;
const POSSIBLE_LINK_PROBABILITY: f64 = 0.1;
/// A pair that cannot be a possible link even without rivals is no rival to others. Weaker pairs would hardly move a
/// link's probability, and are slow to find.
const MIN_RIVAL_PROBABILITY: f64 = POSSIBLE_LINK_PROBABILITY;

/// The arguments `min_weight` and `min_probability`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Minimums {
    pub weight: Option<f64>,
    pub probability: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Link,
    PossibleLink,
}

#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    pub prior: f64,
    /// This is present if probabilities depend on rivals.
    pub inputs: Option<[Population; 2]>,
    /// The lower and the upper threshold, in bits. A default is where the weight alone gives its probability.
    pub bits: [f64; 2],
    /// The least score of a link, if rivals are left aside.
    pub min_link: i64,
    /// The least score of a rival.
    pub min_rival: i64,
    /// The search must find all pairs from this score on.
    pub min_searched: i64,
    link: Cut,
    possible_link: Cut,
    /// A pair must pass both of these to be returned. If neither is given, it must have a status.
    returned: [Option<Cut>; 2],
}

/// The least that a pair must have.
#[derive(Clone, Copy, Debug)]
enum Cut {
    Score(i64),
    Probability(f64),
}

impl Cut {
    fn is_passed_by(self, found: &Match) -> bool {
        match self {
            _ if found.is_ruled_out => false,
            _ if found.hit.is_decided() => true,
            Self::Score(least) => found.hit.score >= least,
            Self::Probability(least) => found.probability >= Some(least),
        }
    }
}

impl Thresholds {
    pub fn of(model: &Model, right_rows: usize, minimums: Minimums) -> Result<Self> {
        let prior = model.prior.unwrap_or(1.0 / right_rows.max(2) as f64);
        let inputs = model.inputs.filter(|inputs| inputs.iter().any(|input| input.has_rivals()));
        let weight_of = |probability: f64| weight::log_odds(probability) - weight::log_odds(prior);
        let lower = model.lower.unwrap_or(weight_of(POSSIBLE_LINK_PROBABILITY));
        let upper = model.upper.unwrap_or(weight_of(LINK_PROBABILITY));
        // With no pair to classify, defaults that follow the row count contradict nothing. With rivals, the defaults
        // are no weights.
        if right_rows > 0 && inputs.is_none() {
            check_order(lower, upper)?;
        }

        // Without rivals a probability follows from the weight, so every cut can be made on the score.
        let by_weight = |bits: f64| Cut::Score(weight::at_least(bits));
        let by_probability = |least: f64| inputs.map_or(by_weight(weight_of(least)), |_| Cut::Probability(least));
        let min_link = weight::above(upper);
        let link = match (inputs, model.upper) {
            (Some(_), None) => Cut::Probability(LINK_PROBABILITY.next_up()),
            _ => Cut::Score(min_link),
        };
        let possible_link = model.lower.map_or(by_probability(POSSIBLE_LINK_PROBABILITY), by_weight);
        let min_weight = minimums.weight.or(model.lower.filter(|_| minimums.probability.is_none()));
        let returned = [min_weight.map(by_weight), minimums.probability.map(by_probability)];

        let least_score = |cut: Cut| match cut {
            Cut::Score(least) => least,
            Cut::Probability(least) => weight::at_least(weight_of(least) - inputs.as_ref().map_or(0.0, max_gain_bits)),
        };
        let min_returned = returned.into_iter().flatten().map(least_score).max();
        let min_returned = min_returned.unwrap_or(least_score(link).min(least_score(possible_link)));
        let min_rival = inputs.map_or(i64::MAX, |_| least_score(Cut::Probability(MIN_RIVAL_PROBABILITY)));
        let (bits, min_searched) = ([lower, upper], min_returned.min(min_rival));
        Ok(Self { prior, inputs, bits, min_link, min_rival, min_searched, link, possible_link, returned })
    }

    /// The probabilities that make a possible link and a link, for each that does not go by the weight.
    pub fn probabilities(&self) -> [Option<f64>; 2] {
        [self.possible_link, self.link].map(|cut| if let Cut::Probability(least) = cut { Some(least) } else { None })
    }

    /// The least weight of a pair that may be returned, or may change the probability of one that is.
    pub fn min_searched_bits(&self) -> f64 {
        weight::to_bits(self.min_searched)
    }

    pub fn status(&self, found: &Match) -> Option<Status> {
        if self.link.is_passed_by(found) {
            Some(Status::Link)
        } else {
            self.possible_link.is_passed_by(found).then_some(Status::PossibleLink)
        }
    }

    pub fn is_returned(&self, found: &Match) -> bool {
        match self.returned {
            [None, None] => self.status(found).is_some(),
            cuts => cuts.into_iter().flatten().all(|cut| cut.is_passed_by(found)),
        }
    }

    pub fn probability(&self, found: &Match) -> f64 {
        if found.hit.is_decided() || found.is_ruled_out {
            return f64::from(!found.is_ruled_out);
        }
        found.probability.unwrap_or_else(|| weight::probability(weight::to_bits(found.hit.score), self.prior))
    }
}
