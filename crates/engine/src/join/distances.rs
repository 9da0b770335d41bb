//! Finds the right rows within an edit distance or a Jaro-Winkler similarity, through the indexes of those measures.

use std::sync::Arc;

use arrow::array::ArrayRef;
use rayon::prelude::*;

use super::condition::Distance;
use crate::column::{Column, Groups, Rows};
use crate::context::{QueryContext, SearchStrategy};
use crate::error::Result;
use crate::link::measure::{LevelIndex, OwnedValues, Test, TestKind, level_tests};
use crate::operator::{Matcher, Probe, Request};
use crate::runtime::{Cancel, Memory, Reservation};
use crate::text::{Edits, edit_distance_by, jaro_winkler, stoppable_distance};
use crate::topk::{Hit, Outcome, TopK};

/// Returns a column's distinct texts, and a reservation for the lists between its rows and those.
fn texts_of(column: &Column, memory: &Memory) -> Result<(OwnedValues, Reservation)> {
    let lists = column.len() * size_of::<u32>() + column.values().len() * size_of::<usize>();
    Ok((OwnedValues::new(column.values().clone(), memory)?, memory.reserve(lists)?))
}

pub struct DistanceMatcher {
    distance: Distance,
    /// An exhaustive search has none.
    index: Option<Box<dyn LevelIndex>>,
    right: OwnedValues,
    rows_of_text: Groups,
    _reservation: Reservation,
}

impl Distance {
    fn test(self) -> Test {
        match self {
            Self::Edits { edits: Edits::Levenshtein, max } => Test { kind: TestKind::Levenshtein, limit: max as f64 },
            Self::Edits { edits: Edits::Damerau, max } => Test { kind: TestKind::Damerau, limit: max as f64 },
            Self::JaroWinkler { min } => Test { kind: TestKind::JaroWinkler, limit: min },
        }
    }

    /// Unlike a model's test, this allows for no rounding, because the join must equal its condition. The texts
    /// may be of any length, so it gives up once the search is cancelled.
    fn holds(self, left: &str, right: &str, cancel: &Cancel) -> bool {
        match self {
            Self::Edits { edits, max } => {
                let in_full = |a: &str, b: &str| stoppable_distance(a, b, edits, &|| cancel.check()).ok();
                edit_distance_by(left, right, max, edits, in_full).is_some()
            }
            Self::JaroWinkler { min } => jaro_winkler(left, right) >= min,
        }
    }
}

impl DistanceMatcher {
    pub fn build(distance: Distance, rows: &Rows, context: &QueryContext) -> Result<Self> {
        let (right, _reservation) = texts_of(&rows.columns[0], &context.memory)?;
        let entries: Vec<u32> = rows.columns[0].entries().collect();
        let by_rank = rows.positions().map(|position| entries[position]).zip(0..);
        let index = level_tests([distance.test()], &Arc::default()).index(0);
        let index = index.filter(|_| context.strategy == SearchStrategy::Auto);
        let matcher =
            Self { distance, index, rows_of_text: Groups::collect(right.texts.len(), by_rank), right, _reservation };
        // Building the index now makes a lack of memory show while the right side can still be cut into segments.
        matcher.candidates(&matcher.right, &[], &Request::unlimited(1, &Default::default()))?;
        Ok(matcher)
    }

    /// For each of the `wanted` left texts, the right texts that may pass.
    fn candidates(&self, left: &OwnedValues, wanted: &[u32], request: &Request<'_>) -> Result<Vec<Vec<u32>>> {
        let Some(index) = &self.index else {
            request.budget.spend(wanted.len() * self.right.texts.len())?;
            return Ok(vec![(1..self.right.texts.len() as u32).collect(); wanted.len()]);
        };
        let mut candidates = vec![Vec::new(); wanted.len()];
        index.find([left.list(), self.right.list()], wanted, &mut candidates, request)?;
        Ok(candidates)
    }
}

impl Matcher for DistanceMatcher {
    fn prepare(self: Arc<Self>, rows: &Rows, memory: &Memory) -> Result<Box<dyn Probe>> {
        let ((left, _reservation), text_of_row) =
            (texts_of(&rows.columns[0], memory)?, rows.columns[0].entries().collect());
        Ok(Box::new(DistanceProbe { matcher: self, left, text_of_row, _reservation }))
    }
}

struct DistanceProbe {
    matcher: Arc<DistanceMatcher>,
    left: OwnedValues,
    /// It is 0 for NULL.
    text_of_row: Vec<u32>,
    _reservation: Reservation,
}

impl Probe for DistanceProbe {
    fn search(&self, rows: &[u32], request: &Request<'_>) -> Result<Vec<Vec<Hit>>> {
        let DistanceMatcher { distance, right, rows_of_text, .. } = &*self.matcher;
        let mut wanted: Vec<u32> = rows.iter().map(|&row| self.text_of_row[row as usize]).collect();
        wanted.sort_unstable();
        wanted.dedup();
        wanted.retain(|&text| text != 0);
        let mut passing = self.matcher.candidates(&self.left, &wanted, request)?;
        passing.par_iter_mut().zip(&wanted).try_for_each(|(codes, &text)| {
            codes.sort_unstable();
            codes.dedup();
            let text = self.left.texts.get(text as usize);
            let holds = |&code: &u32| distance.holds(text, right.texts.get(code as usize), request.cancel);
            *codes = request.cancel.until_set(std::mem::take(codes)).filter(holds).collect();
            request.cancel.check()
        })?;
        let hits_of = |&row: &u32| {
            let codes = wanted.binary_search(&self.text_of_row[row as usize]).map_or(&[][..], |place| &passing[place]);
            every_row(codes.iter().map(|&code| rows_of_text.get(code as usize)), request)
        };
        rows.par_iter().map(hits_of).collect()
    }

    fn added_columns(&self, _: &[Outcome]) -> Result<Vec<ArrayRef>> {
        Ok(Vec::new())
    }
}

/// The hits that a request wants among these lists of ascending right rows, which all score the same.
pub fn every_row<'a>(lists: impl Iterator<Item = &'a [u32]>, request: &Request<'_>) -> Result<Vec<Hit>> {
    let mut best = TopK::new(request.k, 0);
    for rows in lists {
        rows.iter().take(request.k.saturating_add(1)).for_each(|&row| best.push(Hit { score: 0, row }));
    }
    request.budget.spend(best.len())?;
    Ok(best.finish())
}
