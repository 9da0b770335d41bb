//! Gives each right row to at most one left row.
//!
//! Taking all pairs from the best down would need all pairs at once. But both sides prefer by the
//! same order, so that result is the only stable matching, and deferred acceptance finds it too:
//! each left row proposes down its own list, which is fetched only as far as it gets.

use std::cmp::Reverse;

use hashbrown::HashMap;

use super::selector::{Pace, Selector};
use crate::column::Rows;
use crate::context::QueryContext;
use crate::error::Result;
use crate::topk::{Match, Outcome, matches};

/// How many candidates a matched row keeps in case it loses its match.
const SPARE_CANDIDATES: usize = 8;

/// A left row in the matching.
#[derive(Clone, Default)]
struct Proposer {
    /// The row's place in the order of the left keys, which breaks ties.
    place: u32,
    accepted: Option<Match>,
    /// The candidates that were fetched and not yet tried. The best one is last.
    untried: Vec<Match>,
    tried: usize,
    /// Whether there may be candidates beyond `untried`.
    has_more: bool,
}

#[derive(Default)]
struct StableMatching {
    proposers: Vec<Proposer>,
    /// The left row that each right row is matched to for now.
    partner_of: HashMap<u32, u32>,
    /// Left rows that ran out of fetched candidates.
    waiting: Vec<u32>,
}

/// Returns one outcome for each left row, in input order.
pub fn one_to_one(selector: &Selector<'_>, left: &Rows, context: &QueryContext) -> Result<Vec<Outcome>> {
    let _reservation = context.memory.reserve(left.len * (size_of::<Proposer>() + size_of::<Outcome>()))?;
    let mut matching = StableMatching { proposers: vec![Proposer::default(); left.len], ..StableMatching::default() };
    for place in 0..left.len {
        matching.proposers[left.position(place)].place = place as u32;
        matching.waiting.push(left.position(place) as u32);
    }
    let mut pace = Pace::default();
    while let Some(most_tried) = matching.waiting.iter().map(|&row| matching.proposers[row as usize].tried).max() {
        let depth = 4 * most_tried + 1;
        let mut round = std::mem::take(&mut matching.waiting);
        // In this order equal rows never displace each other.
        round.sort_unstable_by_key(|&row| matching.proposers[row as usize].place);
        let mut rest = &round[..];
        while !rest.is_empty() {
            let lists = selector.next_slice(rest, depth, &mut pace)?;
            for (&row, hits) in rest.iter().zip(&lists) {
                let proposer = &mut matching.proposers[row as usize];
                proposer.untried = matches(hits, depth).skip(proposer.tried).collect();
                proposer.untried.reverse();
                proposer.has_more = hits.len() >= depth;
                matching.propose(row);
            }
            if most_tried == 0 {
                context.progress.finish_left_rows(lists.len());
            }
            rest = &rest[lists.len()..];
        }
    }
    let outcome = |(left, proposer): (usize, &Proposer)| Outcome {
        left: left as u32,
        found: proposer.accepted,
        displaced: proposer.accepted.is_none() && proposer.tried > 0,
    };
    Ok(matching.proposers.iter().enumerate().map(outcome).collect())
}

impl StableMatching {
    /// Lets the row propose, and after it whichever row it displaces.
    fn propose(&mut self, mut row: u32) {
        loop {
            let proposer = &mut self.proposers[row as usize];
            let Some(candidate) = proposer.untried.pop() else {
                proposer.untried.shrink_to_fit();
                if proposer.has_more {
                    self.waiting.push(row);
                }
                return;
            };
            proposer.tried += 1;
            let claim = (candidate.hit.score, Reverse(proposer.place));
            let rival = self.partner_of.get(&candidate.hit.row).copied();
            let rival_claim = rival.and_then(|rival| self.proposers[rival as usize].claim());
            if Some(claim) > rival_claim {
                self.partner_of.insert(candidate.hit.row, row);
                self.proposers[row as usize].accept(candidate);
                let Some(rival) = rival else { return };
                self.proposers[rival as usize].accepted = None;
                row = rival;
            }
        }
    }
}

impl Proposer {
    fn claim(&self) -> Option<(i64, Reverse<u32>)> {
        self.accepted.map(|accepted| (accepted.hit.score, Reverse(self.place)))
    }

    fn accept(&mut self, candidate: Match) {
        self.accepted = Some(candidate);
        let surplus = self.untried.len().saturating_sub(SPARE_CANDIDATES);
        self.has_more |= surplus > 0;
        self.untried = self.untried[surplus..].to_vec();
    }
}
