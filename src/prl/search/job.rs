//! One call's search: the state of its rows, and which of a kernel's pairs they take.

use std::sync::Arc;

use super::Searcher;
use super::bound::NEAR;
use crate::device::{Found, Words};
use crate::error::Result;
use crate::operator::Request;
use crate::prl::compare::Neighbourhoods;
use crate::prl::left::LeftRows;
use crate::prl::{Mask, members};
use crate::rank::{Best, Hit};

/// Comparing a row with so many in its blocks is quicker than finding its near values.
const FEW_CANDIDATES: f32 = 100.0;

/// Left rows that are also rows of the right side.
pub struct Within {
    /// The right row that each left row is.
    pub ranks: Vec<u32>,
    /// The left row that each right row is. With it, each pair is found once, from its earlier row,
    /// and weighs the lower of its two directions. Without it, a row is only kept from finding itself.
    pub positions: Option<Vec<u32>>,
}

impl Within {
    /// The pair's left and right row in the other direction.
    pub fn reversed(&self, left: u32, right: u32) -> Option<(u32, u32)> {
        Some((self.positions.as_ref()?[right as usize], self.ranks[left as usize]))
    }
}

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub searcher: &'a Searcher,
    pub left: &'a LeftRows,
    pub within: Option<&'a Within>,
    pub rules: &'a [Mask],
    pub request: &'a Request<'a>,
    /// Present if there are rules or fuzzy comparisons.
    pub by_row: Option<&'a Arc<Words>>,
    pub near: &'a Neighbourhoods,
}

/// A left row's search so far.
#[derive(Clone)]
pub struct State {
    pub left: u32,
    /// Among the job's rows.
    pub place: u32,
    pub best: Best,
    /// Present while a scan is needed: the most that an unseen right row can score.
    pub unseen: Option<i64>,
}

impl Job<'_> {
    pub fn start(&self, rows: &[u32], unseen: Option<i64>) -> Vec<State> {
        (0..)
            .zip(rows)
            .map(|(place, &left)| State { left, place, best: Best::new(self.request.k, self.searcher.floor), unseen })
            .collect()
    }

    /// Whether every pair that a kernel reports is a candidate, with its true score.
    pub fn trusts_kernels(&self) -> bool {
        let scoring = &self.searcher.scoring;
        self.rules.is_empty() && self.within.is_none() && scoring.fuzzy == 0 && !scoring.has_implications()
    }

    pub fn find_neighbours(&self, rows: &[u32]) -> Result<Neighbourhoods> {
        let scoring = &self.searcher.scoring;
        if scoring.fuzzy == 0 || scoring.right.attributes() > NEAR {
            return Ok(Neighbourhoods::default());
        }
        let has_many_candidates = |&row: &u32| {
            let block = |&rule: &Mask| {
                members(rule)
                    .fold(scoring.right.len as f32, |rows, attribute| rows * self.left.row(row).shares[attribute])
            };
            self.rules.is_empty() || self.rules.iter().map(block).sum::<f32>() > FEW_CANDIDATES
        };
        let rows: Vec<Option<u32>> = rows.iter().map(|&row| Some(row).filter(has_many_candidates)).collect();
        Neighbourhoods::find(scoring, self.left, &rows, self.request.cancel)
    }

    /// Takes a kernel's pairs. `state_of` maps its queries to `states`.
    pub fn admit(&self, found: &[Found], state_of: &[u32], states: &mut [State]) -> Result<()> {
        self.request.cancel.check()?;
        let mut added = 0;
        for found in found {
            let state = &mut states[state_of[found.query as usize] as usize];
            if state.best.wants(found.value.into(), found.right)
                && let Some(score) = self.true_score(state, found)
            {
                let before = state.best.len();
                state.best.push(Hit { score, row: found.right });
                added += state.best.len().saturating_sub(before);
            }
        }
        self.request.budget.spend(added)
    }

    /// `None` for a pair that is no candidate, or that cannot matter.
    #[inline]
    fn true_score(&self, state: &State, found: &Found) -> Option<i64> {
        let (scoring, mut score) = (&self.searcher.scoring, i64::from(found.value));
        if let Some(within) = self.within {
            let own = within.ranks[state.left as usize];
            if found.right == own || (found.right < own && within.positions.is_some()) {
                return None;
            }
        }
        if let Some(by_row) = self.by_row.filter(|_| !self.trusts_kernels()) {
            let codes = self.left.row(state.left).codes;
            let row = &by_row[found.right as usize * codes.len()..][..codes.len()];
            if !self.rules.is_empty()
                && !self
                    .rules
                    .iter()
                    .any(|&rule| members(rule).all(|attribute| codes[attribute] == row[attribute] as i32))
            {
                return None;
            }
            score = scoring.refine(
                self.left,
                state.left,
                self.near.of(state.place),
                row,
                score,
                state.best.floor_from(found.right),
            )?;
        }
        if scoring.has_implications() {
            score = scoring.score(self.left, state.left, found.right);
        }
        let reversed = self.within.and_then(|within| within.reversed(state.left, found.right));
        Some(reversed.map_or(score, |(left, right)| score.min(scoring.score(self.left, left, right))))
    }
}
