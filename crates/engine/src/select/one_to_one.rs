//! Gives each right row to at most one left row.
//!
//! Taking all pairs from the best down would need all pairs at once. But both sides prefer by the
//! same order, so that result is the only stable matching, and deferred acceptance finds it too:
//! each left row proposes down its own list, which is fetched only as far as it gets. Copies of a row share
//! one list, and each starts where the one before it stopped.
//!
//! The order of the proposals does not show in the result. So each connected component goes through its known
//! candidates by itself, and only the rows that need more then propose among all.

use std::cmp::Reverse;
use std::sync::Arc;

use hashbrown::HashMap;

use super::candidates::Candidates;
use super::selector::{Pace, Selector};
use crate::column::{Rank, Rows};
use crate::constraints::Entities;
use crate::context::QueryContext;
use crate::error::Result;
use crate::topk::{Match, Outcome, matches};

/// How many candidates a matched row keeps in case it loses its match.
const SPARE_CANDIDATES: usize = 8;

/// A left row in the matching.
#[derive(Clone, Default)]
struct Proposer {
    /// The row's rank breaks ties.
    place: Rank,
    accepted: Option<Match>,
    /// The candidates that were fetched, from the best down, without the first `dropped`.
    fetched: Arc<[Match]>,
    dropped: usize,
    tried: usize,
    /// Whether there may be candidates beyond `fetched`.
    has_more: bool,
}

struct StableMatching<'a> {
    entities: Option<&'a Entities>,
    proposers: Vec<Proposer>,
    /// The left row that each right entity is matched to for now.
    partner_of: HashMap<u32, u32>,
    /// Left rows that ran out of fetched candidates.
    waiting: Vec<u32>,
}

/// Returns one outcome for each left row, in input order. Of each row's candidates, at most `depth` are in their true
/// order.
pub fn one_to_one(
    selector: &Selector<'_>,
    left: &Rows,
    candidates: &Candidates,
    depth: usize,
    context: &QueryContext,
) -> Result<Vec<Outcome>> {
    let _reservation = context.memory.reserve(left.len * size_of::<Proposer>())?;
    let entities = selector.probe.entities();
    let (components, places, originals) = (candidates.components(entities), left.ranks(), &candidates.originals);
    let of_parts = components.map(|_, rows| {
        selector.cancel.check()?;
        Ok(propose_known(rows, &places, candidates, depth, entities))
    })?;
    let (mut matching, mut pace) = (StableMatching::resume(components.merge(of_parts), entities), Pace::default());
    let are_copies = |a: &u32, b: &u32| originals[*a as usize] == originals[*b as usize];
    while !matching.waiting.is_empty() {
        let round = matching.next_round(originals);
        let mut groups: Vec<(usize, &[u32])> =
            round.chunk_by(are_copies).map(|copies| (matching.depth_for(copies), copies)).collect();
        groups.sort_by_key(|&(depth, copies)| (depth, matching.proposers[copies[0] as usize].place));
        for groups in groups.chunk_by(|a, b| a.0 == b.0) {
            let (depth, rows): (_, Vec<u32>) = (groups[0].0, groups.iter().map(|(_, copies)| copies[0]).collect());
            let mut done = 0;
            while done < rows.len() {
                let lists = selector.next_slice(&rows[done..], depth, &mut pace)?;
                for (&(_, copies), hits) in groups[done..].iter().zip(&lists) {
                    matching.propose_in_turn(copies, matches(hits, depth).collect(), hits.len() >= depth);
                }
                done += lists.len();
            }
        }
    }
    let outcome = |(left, proposer): (usize, &Proposer)| Outcome {
        left: left as u32,
        found: proposer.accepted,
        displaced: proposer.accepted.is_none() && proposer.tried > 0,
    };
    Ok(matching.proposers.iter().enumerate().map(outcome).collect())
}

/// Lets the rows of whole components propose to the candidates that they have. Returns where each then stands.
fn propose_known(
    rows: &[u32],
    places: &[Rank],
    candidates: &Candidates,
    depth: usize,
    entities: Option<&Entities>,
) -> Vec<Proposer> {
    let start = |&row: &u32| Proposer { place: places[row as usize], has_more: true, ..Proposer::default() };
    let mut matching = StableMatching::resume(rows.iter().map(start).collect(), entities);
    let originals: Vec<u32> = rows.iter().map(|&row| candidates.originals[row as usize]).collect();
    for copies in matching.next_round(&originals).chunk_by(|a, b| originals[*a as usize] == originals[*b as usize]) {
        let hits = candidates.of(rows[copies[0] as usize]);
        // A list may have been cut short of its depth, where the next hit was far behind.
        matching.propose_in_turn(copies, matches(hits, depth).collect(), !hits.is_empty());
    }
    matching.proposers
}

impl<'a> StableMatching<'a> {
    /// A row without a match must have tried all that it has fetched.
    fn resume(proposers: Vec<Proposer>, entities: Option<&'a Entities>) -> Self {
        let rows = || (0..).zip(&proposers);
        let partner_of = rows()
            .filter_map(|(row, proposer)| Some((Entities::of(entities, proposer.accepted?.hit.row), row)))
            .collect();
        let waiting = rows().filter(|(_, proposer)| proposer.accepted.is_none() && proposer.has_more);
        Self { entities, partner_of, waiting: waiting.map(|(row, _)| row).collect(), proposers }
    }

    /// Takes the waiting rows, in an order in which copies stand together and never displace each other.
    fn next_round(&mut self, originals: &[u32]) -> Vec<u32> {
        let mut round = std::mem::take(&mut self.waiting);
        round.sort_unstable_by_key(|&row| (originals[row as usize], self.proposers[row as usize].place));
        round
    }

    /// How many candidates to fetch for these copies. Few depths occur, so that many rows are searched together.
    fn depth_for(&self, copies: &[u32]) -> usize {
        let most_tried = copies.iter().map(|&row| self.proposers[row as usize].tried).max().unwrap_or(0);
        (3 * most_tried + copies.len()).next_power_of_two()
    }

    /// Whatever a row has tried is held by it or by a better one, so its later copies need not try that.
    fn propose_in_turn(&mut self, copies: &[u32], fetched: Arc<[Match]>, has_more: bool) {
        let mut passed = 0;
        for &row in copies {
            let proposer = &mut self.proposers[row as usize];
            let tried = proposer.tried.max(passed);
            *proposer = Proposer { fetched: Arc::clone(&fetched), dropped: 0, tried, has_more, ..*proposer };
            self.propose(row);
            passed = self.proposers[row as usize].tried;
        }
        if let [only] = copies {
            self.proposers[*only as usize].keep_few();
        }
    }

    /// Lets the row propose, and after it whichever row it displaces.
    fn propose(&mut self, mut row: u32) {
        loop {
            let proposer = &mut self.proposers[row as usize];
            let Some(&candidate) = proposer.fetched.get(proposer.tried - proposer.dropped) else {
                proposer.keep_few();
                if proposer.has_more {
                    self.waiting.push(row);
                }
                return;
            };
            proposer.tried += 1;
            let claim = (candidate.hit.score, Reverse(proposer.place));
            let entity = Entities::of(self.entities, candidate.hit.row);
            let rival = self.partner_of.get(&entity).copied();
            let rival_claim = rival.and_then(|rival| self.proposers[rival as usize].claim());
            if Some(claim) > rival_claim {
                self.partner_of.insert(entity, row);
                self.proposers[row as usize].accepted = Some(candidate);
                let Some(rival) = rival else { return };
                self.proposers[rival as usize].accepted = None;
                row = rival;
            }
        }
    }
}

impl Proposer {
    fn claim(&self) -> Option<(i64, Reverse<Rank>)> {
        self.accepted.map(|accepted| (accepted.hit.score, Reverse(self.place)))
    }

    fn keep_few(&mut self) {
        let untried = self.fetched.get(self.tried - self.dropped..).unwrap_or_default();
        let kept = &untried[..untried.len().min(SPARE_CANDIDATES)];
        self.has_more |= kept.len() < untried.len();
        (self.fetched, self.dropped) = (if kept.is_empty() { Arc::default() } else { kept.into() }, self.tried);
    }
}
