//! One query's search of a right index under one model: first the probes, then scans for the rows that need them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::index_selection::{MAX_ADDED_INDEXES, choose_indexes};
use super::job::{Excerpt, SearchJob, SelfJoin};
use super::next_step::SelectedIndexes;
use super::stages::Stages;
use crate::context::{QueryContext, SearchStrategy};
use crate::error::Result;
use crate::link::attribute_set::{AttributeSet, members};
use crate::link::index::{REORDERED_BYTES_PER_ROW, RightCodes};
use crate::link::score::{LeftRows, NEAR_BYTES_PER_ROW, NearTable, Scorer};
use crate::operator::Request;
use crate::runtime::{BuildTurn, Code};
use crate::topk::Hit;

/// For fewer left rows a scan is over before the first index would be built.
const MIN_ROWS_TO_PRUNE: u64 = 32;
/// Scans that will take longer than this earn a warning.
const LONG_SECONDS: f64 = 60.0;
/// What the similarity indexes take for a name of usual length, with room to spare.
const SIMILARITY_INDEX_BYTES_PER_VALUE: usize = 600;

/// Some indexes, and the number of left rows that they were chosen for.
type Selection = (Arc<SelectedIndexes>, u64);

pub struct Searcher {
    pub scorer: Arc<Scorer>,
    pub context: Arc<QueryContext>,
    /// The blocking rules. Without any, all pairs are candidates.
    pub rules: Vec<AttributeSet>,
    pub(super) min_score: i64,
    strategy: SearchStrategy,
    /// The number of left rows that indexes are chosen for, unless they are the rest of the query's.
    planned_rows: Option<u64>,
    selected: Arc<(BuildTurn, Mutex<Option<Selection>>)>,
    scans: Arc<ScanCounts>,
}

#[derive(Default)]
struct ScanCounts {
    searched_rows: AtomicU64,
    scanned_rows: AtomicU64,
    has_warned: AtomicBool,
}

impl Searcher {
    pub fn new(
        scorer: impl Into<Arc<Scorer>>,
        rules: Vec<AttributeSet>,
        min_score: i64,
        context: &Arc<QueryContext>,
    ) -> Self {
        Self {
            scorer: scorer.into(),
            context: Arc::clone(context),
            rules,
            min_score,
            strategy: context.strategy,
            planned_rows: None,
            selected: Arc::default(),
            scans: Arc::default(),
        }
    }

    /// The same search for another query, with the indexes that have been chosen so far.
    pub fn for_query(&self, context: &Arc<QueryContext>) -> Self {
        let new = Self::new(Arc::clone(&self.scorer), self.rules.clone(), self.min_score, context);
        Self { selected: Arc::clone(&self.selected), ..new }
    }

    /// Prunes whatever `linkage.search` says, and plans for no more rows than it is given. That setting and the
    /// query's rows are about the query's own search.
    pub fn for_training(self) -> Self {
        Self { strategy: SearchStrategy::Auto, planned_rows: Some(0), ..self }
    }

    /// The same search in a segment, for this many left rows.
    pub(super) fn for_segment(&self, scorer: Scorer, left_rows: usize) -> Self {
        let new = Self::new(scorer, self.rules.clone(), self.min_score, &self.context);
        Self { strategy: self.strategy, planned_rows: Some(left_rows as u64), scans: Arc::clone(&self.scans), ..new }
    }

    pub fn bytes_to_come(&self) -> usize {
        index_bytes(&self.scorer.right().codes, self.scorer.fuzzy, self.rules.len())
    }

    /// Returns the best hits of each of the `rows`. If there are `rules`, which must be among the searcher's own,
    /// only pairs that satisfy one of them are candidates.
    pub fn search(
        &self,
        left: &LeftRows,
        self_join: Option<&SelfJoin>,
        rows: &[u32],
        rules: &[AttributeSet],
        request: &Request<'_>,
    ) -> Result<Vec<Vec<Hit>>> {
        self.run(left, self_join, None, rows, rules, request)
    }

    /// Like [`Self::search`] for all rows of `left`, in a segment.
    pub(super) fn search_excerpt(
        &self,
        left: &LeftRows,
        self_join: Option<&SelfJoin>,
        excerpt: Excerpt<'_>,
        rules: &[AttributeSet],
        request: &Request<'_>,
    ) -> Result<Vec<Vec<Hit>>> {
        self.run(left, self_join, Some(excerpt), &Vec::from_iter(0..left.len() as u32), rules, request)
    }

    fn run(
        &self,
        left: &LeftRows,
        self_join: Option<&SelfJoin>,
        excerpt: Option<Excerpt<'_>>,
        rows: &[u32],
        rules: &[AttributeSet],
        request: &Request<'_>,
    ) -> Result<Vec<Vec<Hit>>> {
        let Self { scorer, context, min_score, strategy, .. } = self;
        let (min_score, strategy, near) = (*min_score, *strategy, &NearTable::default());
        let fingerprints = (scorer.fuzzy != 0).then(|| scorer.right().fingerprints()).transpose()?;
        let (by_row, fingerprints) = (None, fingerprints.as_deref());
        let job = SearchJob {
            scorer,
            context,
            strategy,
            min_score,
            left,
            self_join,
            excerpt,
            rules,
            request,
            by_row,
            fingerprints,
            near,
        };
        let rows_to_come =
            self.planned_rows.unwrap_or_else(|| context.progress.left_rows_to_come()).max(left.len() as u64);
        let is_worth_pruning = scorer.fuzzy != 0 || rows_to_come >= MIN_ROWS_TO_PRUNE;
        let uses_indexes = !rules.is_empty() || (strategy == SearchStrategy::Auto && is_worth_pruning);
        let by_row = (uses_indexes || !job.trusts_kernels()).then(|| scorer.right().by_row()).transpose()?;
        let job = SearchJob { by_row: by_row.as_ref(), ..job };

        let mut stages = Stages::start(job, rows)?;
        if uses_indexes {
            stages.probe(&*self.select_indexes(job, rows_to_come)?)?;
        } else {
            stages.find_near_values(scorer.with_slow_near)?;
        }
        if strategy == SearchStrategy::Auto {
            self.warn_of_long_scans(rows.len(), stages.open_rows());
        }
        stages.scan()?;
        Ok(stages.searches.into_iter().map(|search| search.best.finish()).collect())
    }

    /// Indexes are chosen for the rows that are expected, and again when there turn out to be far more.
    fn select_indexes(&self, job: SearchJob<'_>, rows_to_come: u64) -> Result<Arc<SelectedIndexes>> {
        let (turn, selected) = &*self.selected;
        let _turn = turn.take();
        if let Some((selected, _)) =
            selected.lock().as_ref().filter(|(_, planned_rows)| rows_to_come <= 8 * planned_rows)
        {
            return Ok(Arc::clone(selected));
        }
        // Letting go of the old choice lets the new one evict the indexes that it has no use for.
        *selected.lock() = None;
        let chosen = choose_indexes(SearchJob { rules: &self.rules, ..job }, rows_to_come)?;
        Ok(Arc::clone(&selected.lock().insert((Arc::new(chosen), rows_to_come)).0))
    }

    fn warn_of_long_scans(&self, searched: usize, scanned: usize) {
        let QueryContext { progress, listener, .. } = &*self.context;
        let searched = self.scans.searched_rows.fetch_add(searched as u64, Relaxed) + searched as u64;
        let scanned = self.scans.scanned_rows.fetch_add(scanned as u64, Relaxed) + scanned as u64;
        let percent = 100.0 * scanned as f64 / searched.max(1) as f64;
        if let Some(seconds) = progress.seconds_to_come().filter(|&seconds| seconds > LONG_SECONDS && percent >= 0.1)
            && !self.scans.has_warned.swap(true, Relaxed)
        {
            listener.tell(Code::SlowSearch, &format!(
                "{percent:.1}% of the left rows must be compared with every right row, which will take about {:.0} more minutes. \
                 A higher min_weight, a smaller top_k or more compared columns let the search skip more",
                (seconds / 60.0).ceil()
            ));
        }
    }
}

/// The memory for the codes by row, and for every index that may be built.
pub(super) fn index_bytes(right: &RightCodes, fuzzy: AttributeSet, rules: usize) -> usize {
    let indexes = right.attributes() + rules + MAX_ADDED_INDEXES.min(1 << right.attributes().min(16));
    let fuzzy_values: usize = members(fuzzy).map(|attribute| right.dictionaries[attribute].len() - 1).sum();
    let fuzzy_bytes =
        if fuzzy == 0 { 0 } else { 2 * right.attributes() + REORDERED_BYTES_PER_ROW + NEAR_BYTES_PER_ROW };
    right.len * ((right.width() + indexes + indexes / 16) * size_of::<u32>() + fuzzy_bytes)
        + fuzzy_values * SIMILARITY_INDEX_BYTES_PER_VALUE
}
