//! Probabilities under a model whose candidates are rivals.

use std::sync::Arc;

use crate::constraints::Entities;
use crate::link::model::Thresholds;
use crate::link::rivals::{Claim, Population, Rivals, odds_of};
use crate::link::weight;
use crate::operator::{MAX_RIVALS, Rivalry};
use crate::side::Side;
use crate::topk::{Hit, Match};

/// A candidate that is further behind a row's best than this takes less than half a percent from it, and is no rival.
/// That lets the search stop early, as it does without rivals.
const MARGIN_BITS: f64 = 8.0;

#[derive(Clone)]
pub struct LinkRivalry {
    thresholds: Thresholds,
    inputs: [Population; 2],
    entities: Option<Arc<Entities>>,
}

impl LinkRivalry {
    pub fn of(thresholds: Thresholds, entities: Option<Arc<Entities>>) -> Option<Self> {
        Some(Self { thresholds, inputs: thresholds.inputs?, entities })
    }
}

impl Rivalry for LinkRivalry {
    fn margin(&self) -> i64 {
        weight::of_bits(MARGIN_BITS).into()
    }

    fn left_rows_compete(&self) -> bool {
        self.inputs[Side::Left].has_rivals()
    }

    fn probabilities(&self, lists: &[&[Hit]], bystanders: &[(u32, Hit)]) -> Vec<f64> {
        let claim = |left: u32, hit: &Hit, is_rival: bool| Claim {
            rows: [left, Entities::of(self.entities.as_deref(), hit.row)],
            is_rival,
        };
        let claims = (0..).zip(lists).flat_map(|(left, hits)| {
            hits.iter().enumerate().map(move |(index, hit)| {
                let min_score = self.thresholds.min_rival.max(hits[0].score - self.margin());
                claim(left, hit, index < MAX_RIVALS && hit.score >= min_score)
            })
        });
        let claims = claims.chain(bystanders.iter().map(|(left, hit)| claim(*left, hit, false)));
        let hits = lists.iter().copied().flatten().chain(bystanders.iter().map(|(_, hit)| hit));
        let prior_bits = weight::log_odds(self.thresholds.prior);
        let odds: Vec<f64> = hits.map(|hit| odds_of(prior_bits + weight::to_bits(hit.score))).collect();
        Rivals::among(claims.collect()).probabilities(&odds, &self.inputs)
    }

    fn is_returned(&self, found: &Match) -> bool {
        self.thresholds.is_returned(found)
    }
}
