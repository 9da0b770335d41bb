//! Runs searches until the best k that pass `only_if` are known, a slice of left rows at a time.

use std::time::{Duration, Instant};

use arrow::array::{Array, BooleanArray};

use crate::error::{Error, Result};
use crate::operator::{HitBudget, Probe, Request};
use crate::runtime::Cancel;
use crate::topk::{Hit, Margin, TopK};

/// Tells, for pairs of a left and a right row, which pass `only_if`.
pub type Condition<'a> = dyn Fn(&[u32], &[u32]) -> Result<BooleanArray> + Sync + 'a;

/// A slice may hold this many hits for each row that it may have. That is 32 MB, unless the search has reserved more.
const HITS_PER_ROW: usize = 8;
/// A slice should take long enough to keep a device busy, and end soon enough for progress and `LIMIT`.
const SLICE_TIME: Duration = Duration::from_millis(400);
const FIRST_SLICE_ROWS: usize = 256;
const PAIRS_PER_CONDITION_CALL: usize = 1 << 14;

/// How many left rows to search at once. It follows the time and the hits that slices took.
#[derive(Default)]
pub struct Pace {
    rows: Option<usize>,
}

pub struct Selector<'a> {
    pub probe: &'a dyn Probe,
    pub only_if: Option<&'a Condition<'a>>,
    /// If it is set, only this pass is searched.
    pub only_pass: Option<usize>,
    pub cancel: &'a Cancel,
}

impl Selector<'_> {
    /// Returns the ranked hits of the first of the `rows`: as many as the pace allows, and at least one.
    pub fn next_slice(&self, rows: &[u32], k: usize, pace: &mut Pace) -> Result<Vec<Vec<Hit>>> {
        self.next_slice_within(rows, k, None, pace)
    }

    pub(super) fn next_slice_within(
        &self,
        rows: &[u32],
        k: usize,
        margin: Option<Margin>,
        pace: &mut Pace,
    ) -> Result<Vec<Vec<Hit>>> {
        let size = self.probe.batch_size();
        let (in_segments, most_hits) = (size.is_in_segments(), size.most_rows() * HITS_PER_ROW);
        let len = pace.rows.get_or_insert(if in_segments { size.rows() } else { FIRST_SLICE_ROWS });
        loop {
            let slice = &rows[..rows.len().min(*len)];
            let budget = HitBudget::new(if slice.len() > 1 { most_hits } else { usize::MAX });
            let start = Instant::now();
            match self.with_decisions(slice, Request { k, margin, pass: 0, budget: &budget, cancel: self.cancel }) {
                Err(Error::TooManyHits) => *len = slice.len().div_ceil(4),
                result => {
                    let time = if in_segments { Duration::ZERO } else { start.elapsed() };
                    if time > 4 * SLICE_TIME {
                        *len = slice.len().div_ceil(2).max(FIRST_SLICE_ROWS.min(*len));
                    } else if time < SLICE_TIME && budget.spent() < most_hits / 4 {
                        *len = (2 * slice.len()).max(*len);
                    }
                    return result;
                }
            }
        }
    }

    /// A row's decided matches come first, whatever they weigh and whether or not they are candidates. The search takes
    /// only the pairs that are undecided.
    fn with_decisions(&self, rows: &[u32], request: Request<'_>) -> Result<Vec<Vec<Hit>>> {
        let decisions = |row: u32| self.probe.decisions_of(row);
        let (plain, decided): (Vec<u32>, Vec<u32>) = rows.iter().partition(|&&row| decisions(row).is_empty());
        if decided.is_empty() {
            return self.all_passes(rows, request);
        }
        let is_open = |left: &[u32], right: &[u32]| {
            let passes = self.only_if.map(|only_if| only_if(left, right)).transpose()?;
            let is_open = |index: usize| {
                decisions(left[index]).binary_search_by_key(&right[index], |&(row, _)| row).is_err()
                    && passes.as_ref().is_none_or(|passes| passes.is_valid(index) && passes.value(index))
            };
            Ok((0..left.len()).map(|index| Some(is_open(index))).collect())
        };
        let mut of_decided = Selector { only_if: Some(&is_open), ..*self }.all_passes(&decided, request)?.into_iter();
        let mut of_plain = if plain.is_empty() { Vec::new() } else { self.all_passes(&plain, request)? }.into_iter();
        let list = |&row: &u32| {
            let found = if decisions(row).is_empty() { of_plain.next() } else { of_decided.next() };
            let matches =
                decisions(row).iter().filter(|(_, is_match)| *is_match).map(|&(right, _)| Hit::decided(right));
            self.by_entity(matches.chain(found.into_iter().flatten()).collect())
        };
        Ok(rows.iter().map(list).collect())
    }

    fn all_passes(&self, rows: &[u32], request: Request<'_>) -> Result<Vec<Vec<Hit>>> {
        if let Some(pass) = self.only_pass {
            return self.passing_hits(rows, Request { pass, ..request });
        }
        let mut lists = self.passing_hits(rows, request)?;
        for pass in 1..self.probe.passes() {
            let is_open = |&index: &usize| !lists[index].first().is_some_and(|&best| self.probe.ends_search(best));
            let open: Vec<usize> = (0..rows.len()).filter(is_open).collect();
            let more = self.passing_hits(&pick(rows, &open), Request { pass, ..request })?;
            for (index, more) in open.into_iter().zip(more) {
                let all = best_of(usize::MAX, lists[index].iter().copied().chain(more));
                lists[index] = best_of(request.k, self.by_entity(all));
            }
        }
        Ok(lists)
    }

    /// Keeps the first of each entity's hits.
    fn by_entity(&self, mut hits: Vec<Hit>) -> Vec<Hit> {
        self.probe.entities().inspect(|entities| entities.keep_first(&mut hits, |hit| hit.row));
        hits
    }

    /// A condition is any SQL expression, so no kernel can apply it, and none knows of entities. The search goes ever
    /// deeper for the rows that have lost candidates to either.
    fn passing_hits(&self, rows: &[u32], request: Request<'_>) -> Result<Vec<Vec<Hit>>> {
        if self.only_if.is_none() && self.probe.entities().is_none() {
            return self.probe.search(rows, &request);
        }
        // The best hit may fail the condition, so no margin can be counted from it. Later ones may repeat its entity.
        let margin = request.margin.filter(|margin| self.only_if.is_none() && margin.after == 1);
        let k = request.k;
        let mut lists = vec![Vec::new(); rows.len()];
        let mut open: Vec<usize> = (0..rows.len()).collect();
        let mut depth = k.saturating_mul(2).saturating_add(2);
        while !open.is_empty() {
            let open_rows = pick(rows, &open);
            let mut found = self.probe.search(&open_rows, &Request { k: depth, margin, ..request })?;
            // For each row, this is the most that a hit beyond the depth can score.
            let unseen: Vec<Option<i64>> = found
                .iter_mut()
                .map(|hits| {
                    let most = hits.get(depth - 1).map(|last| last.score - i64::from(hits.len() == depth));
                    hits.truncate(depth);
                    most
                })
                .collect();
            self.only_if.map_or(Ok(()), |only_if| self.drop_failing(only_if, &open_rows, &mut found))?;
            let mut still_open = Vec::new();
            for ((index, hits), unseen) in
                open.into_iter().zip(found.into_iter().map(|hits| self.by_entity(hits))).zip(unseen)
            {
                let is_final = |most: i64| hits.len() > k || hits.get(k - 1).is_some_and(|last| last.score > most);
                if unseen.is_none_or(is_final) {
                    lists[index] = if hits.len() > k { best_of(k, hits) } else { hits };
                } else {
                    still_open.push(index);
                }
            }
            open = still_open;
            depth = depth.saturating_mul(8);
        }
        Ok(lists)
    }

    pub(super) fn drop_failing(&self, only_if: &Condition<'_>, rows: &[u32], lists: &mut [Vec<Hit>]) -> Result<()> {
        let pairs = rows.iter().zip(&*lists).flat_map(|(&left, hits)| hits.iter().map(move |hit| (left, hit.row)));
        let (left, right): (Vec<u32>, Vec<u32>) = pairs.unzip();
        let mut passes = Vec::with_capacity(left.len());
        for (left, right) in left.chunks(PAIRS_PER_CONDITION_CALL).zip(right.chunks(PAIRS_PER_CONDITION_CALL)) {
            self.cancel.check()?;
            passes.extend(only_if(left, right)?.iter().map(|passes| passes == Some(true)));
        }
        let mut passes = passes.into_iter();
        for hits in lists {
            hits.retain(|_| passes.next() == Some(true));
        }
        Ok(())
    }
}

fn pick(rows: &[u32], indexes: &[usize]) -> Vec<u32> {
    indexes.iter().map(|&index| rows[index]).collect()
}

fn best_of(k: usize, hits: impl IntoIterator<Item = Hit>) -> Vec<Hit> {
    let mut best = TopK::new(k, i64::MIN);
    hits.into_iter().for_each(|hit| best.push(hit));
    best.finish()
}
