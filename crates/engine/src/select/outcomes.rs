//! From the searches of left rows to their result rows.

use super::one_to_one::one_to_one;
use super::selector::{Pace, Selector};
use crate::column::Rows;
use crate::context::QueryContext;
use crate::error::Result;
use crate::operator::{MAX_RIVALS, Probe, Rivalry};
use crate::topk::{Hit, Margin, Match, Outcome, matches, outcomes_of, returned_count};

/// What a pair takes while its probability is worked out.
const RIVAL_BYTES: usize = 80;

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
        let assigned = wanted.one_to_one.then(|| one_to_one(self, left, context)).transpose()?;
        let rivalry = match (self.probe.rivalry(), assigned) {
            (None, Some(assigned)) => return Ok(assigned),
            (rivalry, assigned) => rivalry.zip(assigned),
        };
        let (rows, originals): (Vec<u32>, _) = ((0..left.len as u32).collect(), self.originals(left.len));
        let mut reservation = context.memory.reserve(left.len * (size_of::<Vec<Hit>>() + size_of::<Outcome>()))?;
        let searched: Vec<u32> = rows.iter().copied().filter(|&row| originals[row as usize] == row).collect();
        let (mut lists, mut rest, mut pace): (Vec<Vec<Hit>>, _, _) = (Vec::new(), &searched[..], Pace::default());
        while !rest.is_empty() {
            let (first, more) = (lists.len(), self.shortlists(rest, wanted.top_k, &mut pace)?);
            rest = &rest[more.len()..];
            let mut more = more.into_iter();
            for &original in &originals[first..rest.first().map_or(left.len, |&next| next as usize)] {
                let hits = lists.get(original as usize).cloned().or_else(|| more.next()).unwrap_or_default();
                reservation.grow(hits.len() * RIVAL_BYTES)?;
                lists.push(hits);
            }
            // The search for `one_to_one` has counted these rows already.
            context.progress.finish_left_rows(if wanted.one_to_one { 0 } else { lists.len() - first });
        }
        Ok(match rivalry {
            Some((rivalry, assigned)) => with_probabilities(assigned, lists, rivalry),
            None => self.outcomes(&rows, &lists, wanted),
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
