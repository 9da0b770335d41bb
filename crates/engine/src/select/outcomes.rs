//! From the searches of left rows to their result rows.

use rayon::prelude::*;

use super::candidates::Candidates;
use super::one_to_one::one_to_one;
use super::selector::{Pace, Selector};
use crate::column::{Rows, originals};
use crate::context::QueryContext;
use crate::error::Result;
use crate::operator::{MAX_RIVALS, Probe, Rivalry};
use crate::runtime::Progress;
use crate::topk::{Hit, Margin, Match, Outcome, matches, outcomes_of, returned_count};

/// Which matches of a left row are returned.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub top_k: usize,
    pub one_to_one: bool,
    /// Whether a left row without a match gets a result row too.
    pub keeps_unmatched: bool,
}

impl Wanted {
    /// Whether a left row's result depends on the others, so that [`Selector::all_outcomes`] must find them together.
    pub fn needs_all_rows(self, probe: &dyn Probe) -> bool {
        self.one_to_one || probe.rivalry().is_some_and(Rivalry::left_rows_compete)
    }
}

impl Selector<'_> {
    /// Searches as many of the first `rows` as the pace allows. Returns their outcomes, and how many rows they are.
    pub fn next_outcomes(&self, rows: &[u32], wanted: Wanted, pace: &mut Pace) -> Result<(Vec<Outcome>, usize)> {
        let lists = self.shortlists(rows, wanted.top_k, pace)?;
        let lists: Vec<&[Hit]> = lists.iter().map(Vec::as_slice).collect();
        let outcomes = match self.probe.listed_pairs() {
            Some(listed) => self.listed_outcomes(listed, &rows[..lists.len()], &lists)?,
            None => self.outcomes(rows, &lists, wanted),
        };
        Ok((outcomes, lists.len()))
    }

    /// Returns the outcomes of all left rows, in input order.
    pub fn all_outcomes(&self, left: &Rows, wanted: Wanted, context: &QueryContext) -> Result<Vec<Outcome>> {
        let mut candidates = Candidates::new(left.len, &context.memory)?;
        self.find_candidates(wanted, &mut candidates, context)?;
        self.resolve(left, candidates, wanted, context)
    }

    /// Searches the left rows that have no candidates yet. Identical rows are searched for once.
    pub fn find_candidates(&self, wanted: Wanted, candidates: &mut Candidates, context: &QueryContext) -> Result<()> {
        // A condition may read any column, so with one no two rows are known to be identical.
        if self.only_if.is_none() {
            candidates.originals = originals(candidates.len(), |row, values| self.probe.values_of(row, values));
        }
        let open = (0..candidates.len() as u32).filter(|&row| candidates.get(row).is_none());
        let (searched, copies): (Vec<u32>, Vec<u32>) = open.partition(|&row| candidates.originals[row as usize] == row);
        let (mut rest, mut pace) = (&searched[..], Pace::default());
        while !rest.is_empty() {
            let lists = self.shortlists(rest, wanted.top_k, &mut pace)?;
            let slice;
            (slice, rest) = rest.split_at(lists.len());
            slice.iter().zip(lists).try_for_each(|(&row, hits)| candidates.set(row, hits))?;
            context.progress.finish_left_rows(slice.len());
        }
        for &row in &copies {
            candidates.set(row, candidates.of(candidates.originals[row as usize]).to_vec())?;
        }
        context.progress.finish_left_rows(copies.len());
        Ok(())
    }

    /// Turns the candidates of all left rows into their outcomes, in input order. Only a row that loses all of them
    /// to `one_to_one` is searched again.
    pub fn resolve(
        &self,
        left: &Rows,
        mut candidates: Candidates,
        wanted: Wanted,
        context: &QueryContext,
    ) -> Result<Vec<Outcome>> {
        context.listener.progress(&Progress::new("resolving", 0, Some(left.len as u64)));
        if let Some(listed) = self.probe.listed_pairs() {
            // A listed pair may connect two components, so all are taken together.
            let rows = Vec::from_iter(0..left.len as u32);
            return self.listed_outcomes(listed, &rows, &Vec::from_iter(rows.iter().map(|&row| candidates.of(row))));
        }
        if !wanted.one_to_one {
            return self.by_component(&candidates, |rows, lists| self.outcomes(rows, lists, wanted));
        }
        let rivalry = self.probe.rivalry();
        let depth = if rivalry.is_some() { MAX_RIVALS } else { wanted.top_k };
        let assigned = one_to_one(self, left, &candidates, depth, context)?;
        let Some(rivalry) = rivalry else { return Ok(assigned) };
        // A deeper search may have found a row's match, which then connects it to further rows.
        for Outcome { left, found, .. } in &assigned {
            found.iter().for_each(|found| candidates.include(*left, found.hit));
        }
        let _reservation = context.memory.reserve(size_of_val(&assigned[..]))?;
        self.by_component(&candidates, |rows, lists| {
            with_probabilities(rows.iter().map(|&row| assigned[row as usize]).collect(), lists, rivalry)
        })
    }

    /// Calls `resolve` in parallel with left rows that share no candidate with the others, and with their lists.
    /// Returns all outcomes in input order.
    fn by_component(
        &self,
        candidates: &Candidates,
        resolve: impl Fn(&[u32], &[&[Hit]]) -> Vec<Outcome> + Sync,
    ) -> Result<Vec<Outcome>> {
        let of_parts = candidates.components(self.probe.entities()).map(|_, rows| {
            self.cancel.check()?;
            Ok(resolve(rows, &Vec::from_iter(rows.iter().map(|&row| candidates.of(row)))))
        })?;
        let mut outcomes = Vec::with_capacity(of_parts.iter().map(Vec::len).sum());
        of_parts.into_iter().for_each(|of_part| outcomes.extend(of_part));
        outcomes.par_sort_unstable_by_key(|outcome| (outcome.left, outcome.found.map(|found| found.rank)));
        Ok(outcomes)
    }

    /// Like [`Self::next_slice`], but each list goes on after its best `top_k` with the row's other rivals.
    fn shortlists(&self, rows: &[u32], top_k: usize, pace: &mut Pace) -> Result<Vec<Vec<Hit>>> {
        // Listed pairs need a search only for their rivals.
        let (top_k, rivalry) = match (self.probe.listed_pairs(), self.probe.rivalry()) {
            (None, None) => return self.next_slice(rows, top_k, pace),
            (Some(_), None) => return Ok(vec![Vec::new(); rows.len()]),
            (listed, Some(rivalry)) => (listed.map_or(top_k, |_| 1), rivalry),
        };
        let margin = Margin { after: top_k, score: rivalry.margin() };
        let mut lists = self.next_slice_within(rows, top_k.max(MAX_RIVALS), Some(margin), pace)?;
        lists.iter_mut().for_each(|hits| _ = margin.cut(hits));
        Ok(lists)
    }

    fn outcomes(&self, rows: &[u32], lists: &[&[Hit]], wanted: Wanted) -> Vec<Outcome> {
        let Wanted { top_k, keeps_unmatched, .. } = wanted;
        let of_rows = rows.iter().zip(lists);
        let Some(rivalry) = self.probe.rivalry() else {
            return of_rows
                .flat_map(|(&left, hits)| outcomes_of(left, matches(hits, top_k), keeps_unmatched))
                .collect();
        };
        let (probabilities, mut outcomes, mut first) = (rivalry.probabilities(lists, &[]), Vec::new(), 0);
        for (&left, hits) in of_rows {
            let judged = matches(hits, top_k.max(MAX_RIVALS))
                .zip(&probabilities[first..])
                .map(|(found, &probability)| Match { probability: Some(probability), ..found });
            // The heaviest candidate may belong to another left row, and the next one then takes its place.
            let returned = judged.filter(|found| rivalry.is_returned(found)).take(returned_count(hits, top_k));
            let ranked = returned.zip(1..).map(|(found, rank)| Match { rank, ..found });
            outcomes.extend(outcomes_of(left, ranked, keeps_unmatched));
            first += hits.len();
        }
        outcomes
    }
}

/// Gives the pairs of `one_to_one` the probabilities that they have without it, and drops those that fall short.
fn with_probabilities(mut assigned: Vec<Outcome>, lists: &[&[Hit]], rivalry: &dyn Rivalry) -> Vec<Outcome> {
    let (probabilities, mut first) = (rivalry.probabilities(lists, &[]), 0);
    for (outcome, hits) in assigned.iter_mut().zip(lists) {
        let judged = |found: Match| {
            let probability = hits.iter().position(|hit| *hit == found.hit).map(|index| probabilities[first + index]);
            Some(Match { probability, ..found }).filter(|found| rivalry.is_returned(found))
        };
        let had_returned_match = matches(hits, MAX_RIVALS).any(|found| judged(found).is_some());
        outcome.found = outcome.found.and_then(judged);
        outcome.displaced = outcome.found.is_none() && had_returned_match;
        first += hits.len();
    }
    assigned
}
