//! Gives each right row to at most one left row.
//!
//! Taking all pairs from the best down would need all pairs at once. But both sides prefer by the
//! same order, so that result is the only stable matching, and deferred acceptance finds it too:
//! each left row proposes down its own list, which is fetched only as far as it gets.

use std::cmp::Reverse;

use hashbrown::HashMap;

use super::{Match, Outcome, Pace, Selector, matches};
use crate::column::Rows;
use crate::error::Result;
use crate::run::Run;

/// The candidates that a matched row keeps in case it loses its match.
const SPARE_CANDIDATES: usize = 8;

#[derive(Clone, Default)]
struct Suitor {
    /// Its place among the left keys.
    place: u32,
    held: Option<Match>,
    /// Fetched and not yet tried, the best last.
    untried: Vec<Match>,
    tried: usize,
    /// Whether there may be candidates beyond `untried`.
    has_more: bool,
}

#[derive(Default)]
struct Market {
    suitors: Vec<Suitor>,
    holder_of: HashMap<u32, u32>,
    /// Left rows that ran out of fetched candidates.
    waiting: Vec<u32>,
}

/// One outcome for each left row, in input order.
pub fn one_to_one(selector: &Selector<'_>, left: &Rows, run: &Run) -> Result<Vec<Outcome>> {
    run.reserve(left.len * (size_of::<Suitor>() + size_of::<Outcome>()))?;
    let mut market = Market { suitors: vec![Suitor::default(); left.len], ..Market::default() };
    for place in 0..left.len {
        market.suitors[left.position(place)].place = place as u32;
        market.waiting.push(left.position(place) as u32);
    }
    let mut pace = Pace::default();
    while let Some(most_tried) = market.waiting.iter().map(|&row| market.suitors[row as usize].tried).max() {
        let depth = 4 * most_tried + 1;
        let mut round = std::mem::take(&mut market.waiting);
        // In this order equal rows never displace each other.
        round.sort_unstable_by_key(|&row| market.suitors[row as usize].place);
        let mut rest = &round[..];
        while !rest.is_empty() {
            let lists = selector.next_slice(rest, depth, &mut pace)?;
            for (&row, hits) in rest.iter().zip(&lists) {
                let suitor = &mut market.suitors[row as usize];
                suitor.untried = matches(hits, depth).skip(suitor.tried).collect();
                suitor.untried.reverse();
                suitor.has_more = hits.len() >= depth;
                market.propose(row);
            }
            if most_tried == 0 {
                run.finish_left_rows(lists.len());
            }
            rest = &rest[lists.len()..];
        }
    }
    let outcome = |(left, suitor): (usize, &Suitor)| Outcome {
        left: left as u32,
        found: suitor.held,
        displaced: suitor.held.is_none() && suitor.tried > 0,
    };
    Ok(market.suitors.iter().enumerate().map(outcome).collect())
}

impl Market {
    /// Lets the row propose, and after it whichever row it displaces.
    fn propose(&mut self, mut row: u32) {
        loop {
            let suitor = &mut self.suitors[row as usize];
            let Some(candidate) = suitor.untried.pop() else {
                suitor.untried.shrink_to_fit();
                if suitor.has_more {
                    self.waiting.push(row);
                }
                return;
            };
            suitor.tried += 1;
            let claim = (candidate.hit.score, Reverse(suitor.place));
            let rival = self.holder_of.get(&candidate.hit.row).copied();
            let rival_claim = rival.and_then(|rival| self.suitors[rival as usize].claim());
            if Some(claim) > rival_claim {
                self.holder_of.insert(candidate.hit.row, row);
                self.suitors[row as usize].hold(candidate);
                let Some(rival) = rival else { return };
                self.suitors[rival as usize].held = None;
                row = rival;
            }
        }
    }
}

impl Suitor {
    fn claim(&self) -> Option<(i64, Reverse<u32>)> {
        self.held.map(|held| (held.hit.score, Reverse(self.place)))
    }

    fn hold(&mut self, candidate: Match) {
        self.held = Some(candidate);
        let surplus = self.untried.len().saturating_sub(SPARE_CANDIDATES);
        self.has_more |= surplus > 0;
        self.untried = self.untried[surplus..].to_vec();
    }
}
