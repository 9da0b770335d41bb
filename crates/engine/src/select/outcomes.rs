//! From the searches of left rows to their result rows.

use super::candidates::Candidates;
use super::one_to_one::one_to_one;
use super::selector::{Pace, Selector};
use crate::column::Rows;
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
        Ok((self.outcomes(rows, &lists, wanted), lists.len()))
    }

    /// Returns the outcomes of all left rows, in input order.
    pub fn all_outcomes(&self, left: &Rows, wanted: Wanted, context: &QueryContext) -> Result<Vec<Outcome>> {
        let mut candidates = Candidates::new(left.len, &context.memory)?;
        self.find_candidates(&Vec::from_iter(0..left.len as u32), wanted, &mut candidates, context)?;
        self.resolve(left, candidates, wanted, context)
    }

    /// Searches those of the `rows` that have no candidates yet. Identical rows are searched for once.
    pub fn find_candidates(
        &self,
        rows: &[u32],
        wanted: Wanted,
        candidates: &mut Candidates,
        context: &QueryContext,
    ) -> Result<()> {
        let open: Vec<u32> = rows.iter().copied().filter(|&row| candidates.get(row).is_none()).collect();
        let originals = self.originals(&open);
        let searched: Vec<u32> =
            open.iter().zip(&originals).filter(|(row, first)| row == first).map(|(&row, _)| row).collect();
        let (mut rest, mut pace) = (&searched[..], Pace::default());
        while !rest.is_empty() {
            let lists = self.shortlists(rest, wanted.top_k, &mut pace)?;
            let slice;
            (slice, rest) = rest.split_at(lists.len());
            slice.iter().zip(lists).try_for_each(|(&row, hits)| candidates.set(row, hits))?;
            context.progress.finish_left_rows(slice.len());
        }
        for (&row, &first) in open.iter().zip(&originals).filter(|(row, first)| row != first) {
            candidates.set(row, candidates.get(first).unwrap_or_default().to_vec())?;
        }
        context.progress.finish_left_rows(open.len() - searched.len());
        Ok(())
    }

    /// Turns the candidates of all left rows into their outcomes, in input order. Only a row that loses all of them
    /// to `one_to_one` is searched again.
    pub fn resolve(
        &self,
        left: &Rows,
        candidates: Candidates,
        wanted: Wanted,
        context: &QueryContext,
    ) -> Result<Vec<Outcome>> {
        context.listener.progress(&Progress::new("resolving", 0, Some(left.len as u64)));
        let (lists, _reservation) = candidates.into_lists();
        if !wanted.one_to_one {
            return Ok(self.outcomes(&Vec::from_iter(0..left.len as u32), &lists, wanted));
        }
        let rivalry = self.probe.rivalry();
        let depth = if rivalry.is_some() { MAX_RIVALS } else { wanted.top_k };
        let assigned = one_to_one(self, left, &lists, depth, context)?;
        Ok(match rivalry {
            Some(rivalry) => with_probabilities(assigned, lists, rivalry),
            None => assigned,
        })
    }

    /// Like [`Self::next_slice`], but each list goes on after its best `top_k` with the row's other rivals.
    fn shortlists(&self, rows: &[u32], top_k: usize, pace: &mut Pace) -> Result<Vec<Vec<Hit>>> {
        let Some(rivalry) = self.probe.rivalry() else { return self.next_slice(rows, top_k, pace) };
        let margin = Margin { after: top_k, score: rivalry.margin() };
        let mut lists = self.next_slice_within(rows, top_k.max(MAX_RIVALS), Some(margin), pace)?;
        lists.iter_mut().for_each(|hits| _ = margin.cut(hits));
        Ok(lists)
    }

    fn outcomes(&self, rows: &[u32], lists: &[Vec<Hit>], wanted: Wanted) -> Vec<Outcome> {
        let Wanted { top_k, keeps_unmatched, .. } = wanted;
        let of_rows = rows.iter().zip(lists);
        let Some(rivalry) = self.probe.rivalry() else {
            return of_rows
                .flat_map(|(&left, hits)| outcomes_of(left, matches(hits, top_k), keeps_unmatched))
                .collect();
        };
        let (probabilities, mut outcomes, mut first) = (rivalry.probabilities(lists), Vec::new(), 0);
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
fn with_probabilities(mut assigned: Vec<Outcome>, mut lists: Vec<Vec<Hit>>, rivalry: &dyn Rivalry) -> Vec<Outcome> {
    for (outcome, hits) in assigned.iter().zip(&mut lists) {
        hits.extend(outcome.found.map(|found| found.hit).filter(|hit| !hits.contains(hit)));
    }
    let (probabilities, mut first) = (rivalry.probabilities(&lists), 0);
    for (outcome, hits) in assigned.iter_mut().zip(&lists) {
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
