//! Finds each left row's best right rows: through indexes where they prove that no other row can
//! matter, and by a scan where they cannot.

mod bound;
mod index;
mod keys;
mod scan;
mod step;
mod walk;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use self::index::Indexes;
use self::keys::Keys;
use super::left::LeftRows;
use super::right::RightSide;
use super::{Mask, members};
use crate::device::{Found, Words};
use crate::error::Result;
use crate::operator::Request;
use crate::rank::{Best, Hit};
use crate::run::{Run, Search};

/// For fewer left rows a scan is over before the first index would be built.
const LEAST_ROWS_TO_PRUNE: u64 = 32;
/// Scans that will take longer than this earn a warning.
const LONG_SECONDS: f64 = 60.0;

pub struct Searcher {
    pub right: RightSide,
    pub rules: Vec<Mask>,
    pub run: Arc<Run>,
    floor: i64,
    indexes: Indexes,
    keys: Mutex<Option<Arc<Keys>>>,
    searched_rows: AtomicU64,
    scanned_rows: AtomicU64,
    has_warned: AtomicBool,
}

/// One call's search.
#[derive(Clone, Copy)]
struct Job<'a> {
    searcher: &'a Searcher,
    left: &'a LeftRows,
    /// A candidate satisfies one of these, if there are any.
    rules: &'a [Mask],
    request: &'a Request<'a>,
    by_row: Option<&'a Arc<Words>>,
}

/// A left row's search so far.
#[derive(Clone)]
struct State {
    left: u32,
    best: Best,
    /// Present while a scan is needed: the most that an unseen right row can score.
    unseen: Option<i64>,
}

impl Searcher {
    pub fn new(right: RightSide, rules: Vec<Mask>, floor: i64, run: Arc<Run>) -> Self {
        Self {
            right,
            rules,
            run,
            floor,
            indexes: Indexes::default(),
            keys: Mutex::default(),
            searched_rows: AtomicU64::new(0),
            scanned_rows: AtomicU64::new(0),
            has_warned: AtomicBool::new(false),
        }
    }

    pub fn search(
        &self,
        left: &LeftRows,
        rows: &[u32],
        rules: &[Mask],
        request: &Request<'_>,
    ) -> Result<Vec<Vec<Hit>>> {
        let run = &*self.run;
        let rows_to_come = run.left_rows_to_come().max(left.len() as u64);
        let prunes = run.search == Search::Auto && rows_to_come >= LEAST_ROWS_TO_PRUNE;
        let by_row = (prunes || !rules.is_empty()).then(|| self.right.by_row(run)).transpose()?;
        let job = Job { searcher: self, left, rules, request, by_row: by_row.as_ref() };

        let mut states = match &by_row {
            Some(by_row) => {
                let keys = self.keys(job, rows_to_come)?;
                run.dispatcher.dispatch(run, rows, |worker, rows| walk::walk(job, &keys, by_row, worker, rows))?
            }
            None => rows.iter().map(|&left| job.start(left, Some(i64::MAX))).collect(),
        };
        let open: Vec<&mut State> = states.iter_mut().filter(|state| state.unseen.is_some()).collect();
        if run.search == Search::Auto {
            self.warn_of_long_scans(rows.len(), open.len());
        }
        let scanned = run.dispatcher.dispatch(run, &open, |worker, open| {
            scan::scan(job, worker, open.iter().map(|state| State::clone(state)).collect())
        })?;
        open.into_iter().zip(scanned).for_each(|(state, scanned)| *state = scanned);
        Ok(states.into_iter().map(|state| state.best.finish()).collect())
    }

    /// Keys are chosen for the rows expected, and again when there are far more.
    fn keys(&self, job: Job<'_>, rows_to_come: u64) -> Result<Arc<Keys>> {
        let mut keys = self.keys.lock();
        match &*keys {
            Some(keys) if rows_to_come <= 8 * keys.planned_rows => Ok(Arc::clone(keys)),
            _ => Ok(Arc::clone(keys.insert(Arc::new(Keys::choose(Job { rules: &self.rules, ..job }, rows_to_come)?)))),
        }
    }

    fn warn_of_long_scans(&self, searched: usize, scanned: usize) {
        let searched = self.searched_rows.fetch_add(searched as u64, Relaxed) + searched as u64;
        let scanned = self.scanned_rows.fetch_add(scanned as u64, Relaxed) + scanned as u64;
        let percent = 100.0 * scanned as f64 / searched.max(1) as f64;
        if let Some(seconds) = self.run.seconds_to_come().filter(|&seconds| seconds > LONG_SECONDS && percent >= 0.1)
            && !self.has_warned.swap(true, Relaxed)
        {
            self.run.listener.warning(&format!(
                "{percent:.1}% of the left rows must be compared with every right row, which will take about {:.0} more minutes. \
                 A higher min_weight, a smaller top_k or more compared columns let the search skip more",
                (seconds / 60.0).ceil()
            ));
        }
    }
}

impl Job<'_> {
    fn start(&self, left: u32, unseen: Option<i64>) -> State {
        State { left, best: Best::new(self.request.k, self.searcher.floor), unseen }
    }

    /// Takes a kernel's pairs. `state_of` maps its queries to `states`.
    fn admit(&self, found: &[Found], state_of: &[u32], states: &mut [State]) -> Result<()> {
        let mut added = 0;
        for found in found {
            let State { left, best, .. } = &mut states[state_of[found.query as usize] as usize];
            if best.wants(found.value.into(), found.right) && self.is_candidate(*left, found.right) {
                let before = best.len();
                best.push(Hit { score: found.value.into(), row: found.right });
                added += best.len().saturating_sub(before);
            }
        }
        self.request.budget.spend(added)
    }

    fn is_candidate(&self, left: u32, right: u32) -> bool {
        let Some(by_row) = self.by_row.filter(|_| !self.rules.is_empty()) else { return true };
        let codes = self.left.row(left).codes;
        let row = &by_row[right as usize * codes.len()..][..codes.len()];
        self.rules.iter().any(|&rule| members(rule).all(|attribute| codes[attribute] == row[attribute] as i32))
    }
}
