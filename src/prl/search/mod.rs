//! Finds each left row's best right rows: through indexes where they prove that no other row can
//! matter, and by a scan where they cannot.

mod bound;
mod index;
mod job;
mod keys;
mod scan;
mod step;
mod walk;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

pub use self::index::Indexes;
pub use self::job::Within;
use self::job::{Job, State};
use self::keys::{Keys, MOST_CHOSEN_KEYS};
use super::compare::Neighbourhoods;
use super::left::LeftRows;
use super::scoring::Scoring;
use super::{Mask, members};
use crate::error::Result;
use crate::operator::Request;
use crate::rank::Hit;
use crate::run::Search;

/// For fewer left rows a scan is over before the first index would be built.
const LEAST_ROWS_TO_PRUNE: u64 = 32;
/// Scans that will take longer than this earn a warning.
const LONG_SECONDS: f64 = 60.0;

/// What the indexes of similar values take for a name of usual length, with room to spare.
const NEIGHBOUR_BYTES_PER_VALUE: usize = 600;

pub struct Searcher {
    pub scoring: Scoring,
    pub rules: Vec<Mask>,
    floor: i64,
    search: Search,
    keys: Mutex<Option<Arc<Keys>>>,
    searched_rows: AtomicU64,
    scanned_rows: AtomicU64,
    has_warned: AtomicBool,
}

impl Searcher {
    pub fn new(scoring: Scoring, rules: Vec<Mask>, floor: i64) -> Self {
        Self {
            search: scoring.run.search,
            scoring,
            rules,
            floor,
            keys: Mutex::default(),
            searched_rows: AtomicU64::new(0),
            scanned_rows: AtomicU64::new(0),
            has_warned: AtomicBool::new(false),
        }
    }

    /// For a search that serves the query's own, and so need not follow `linkage.search`.
    pub fn pruning(self) -> Self {
        Self { search: Search::Auto, ..self }
    }

    /// For the codes by row, and for every index that may be built.
    pub fn bytes_to_come(&self) -> usize {
        let Scoring { right, fuzzy, .. } = &self.scoring;
        let indexes = right.attributes() + self.rules.len() + MOST_CHOSEN_KEYS.min(1 << right.attributes().min(16));
        let fuzzy_values: usize = members(*fuzzy).map(|attribute| right.dictionaries[attribute].len()).sum();
        right.len * (right.width() + indexes + indexes / 16) * size_of::<u32>()
            + fuzzy_values * NEIGHBOUR_BYTES_PER_VALUE
    }

    /// A candidate satisfies one of `rules`, if there are any. They are some of the searcher's.
    pub fn search(
        &self,
        left: &LeftRows,
        within: Option<&Within>,
        rows: &[u32],
        rules: &[Mask],
        request: &Request<'_>,
    ) -> Result<Vec<Vec<Hit>>> {
        let run = &*self.scoring.run;
        let rows_to_come = run.left_rows_to_come().max(left.len() as u64);
        let is_fuzzy = self.scoring.fuzzy != 0;
        let walks =
            !rules.is_empty() || (self.search == Search::Auto && (is_fuzzy || rows_to_come >= LEAST_ROWS_TO_PRUNE));
        let by_row = (walks || is_fuzzy).then(|| self.scoring.right.by_row(run)).transpose()?;
        let job = Job {
            searcher: self,
            left,
            within,
            rules,
            request,
            by_row: by_row.as_ref(),
            near: &Neighbourhoods::default(),
        };
        let near = job.find_neighbours(rows)?;
        let job = Job { near: &near, ..job };

        let mut states = job.start(rows, (!walks).then_some(i64::MAX));
        if let Some(by_row) = by_row.as_ref().filter(|_| walks) {
            let keys = self.keys(job, rows_to_come)?;
            states = run
                .dispatcher
                .dispatch(run, &states, |worker, states| walk::walk(job, &keys, by_row, worker, states.to_vec()))?;
        }
        let open: Vec<&mut State> = states.iter_mut().filter(|state| state.unseen.is_some()).collect();
        if self.search == Search::Auto {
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
        let run = &self.scoring.run;
        let searched = self.searched_rows.fetch_add(searched as u64, Relaxed) + searched as u64;
        let scanned = self.scanned_rows.fetch_add(scanned as u64, Relaxed) + scanned as u64;
        let percent = 100.0 * scanned as f64 / searched.max(1) as f64;
        if let Some(seconds) = run.seconds_to_come().filter(|&seconds| seconds > LONG_SECONDS && percent >= 0.1)
            && !self.has_warned.swap(true, Relaxed)
        {
            run.listener.warning(&format!(
                "{percent:.1}% of the left rows must be compared with every right row, which will take about {:.0} more minutes. \
                 A higher min_weight, a smaller top_k or more compared columns let the search skip more",
                (seconds / 60.0).ceil()
            ));
        }
    }
}
