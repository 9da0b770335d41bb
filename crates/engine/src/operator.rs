//! The contract between the engine and its caller. An [`Operator`] is built over the right rows into a
//! [`Matcher`], which prepares batches of left rows into a [`Probe`], which finds each row's best matches.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::Field;

use crate::column::Rows;
use crate::constraints::Entities;
use crate::context::QueryContext;
use crate::error::{Error, Result};
use crate::runtime::{Cancel, Diagnostics, Memory};
use crate::topk::{Hit, Margin, Match, Outcome};

/// A left row in a [`Probe`] takes roughly this many bytes, beyond its columns.
pub(crate) const PROBE_ROW_BYTES: usize = 400;

/// A left row has at most this many rivals among its candidates. Where more come close, none is likely anyway.
pub const MAX_RIVALS: usize = 16;

/// A thread is kept busy by this many left rows at a time.
const LEFT_ROWS_PER_THREAD: usize = 16_384;
/// What a search holds for up to this many left rows is little enough to go without a reservation.
pub(crate) const UNRESERVED_LEFT_ROWS: usize = 1 << 18;

/// How many left rows a search wants at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BatchSize {
    /// The right side keeps its indexes, so a batch need only keep all threads busy.
    Indexed,
    /// Each search indexes the right rows anew, segment by segment, so it should get this many left rows however long
    /// they take. It encodes only a few at a time, so they take little memory in a [`Probe`].
    InSegments { rows: usize },
}

impl BatchSize {
    pub fn rows(self) -> usize {
        match self {
            Self::Indexed => (LEFT_ROWS_PER_THREAD * rayon::current_num_threads()).min(UNRESERVED_LEFT_ROWS),
            Self::InSegments { rows } => rows,
        }
    }

    /// The most rows whose results should be held at once.
    pub fn most_rows(self) -> usize {
        self.rows().max(UNRESERVED_LEFT_ROWS)
    }

    pub fn is_in_segments(self) -> bool {
        self != Self::Indexed
    }
}

/// A matching function with its arguments, before it has seen any rows.
pub trait Operator: Send + Sync {
    /// The output columns that follow those of both inputs.
    fn added_fields(&self) -> Vec<Field>;

    /// Whether scores depend on all left rows, which then cannot stream.
    fn needs_whole_left(&self) -> bool;

    /// Whether it needs [`Rows::keys`] on both sides. Otherwise the keys only give the rows their order.
    fn reads_keys(&self) -> bool {
        false
    }

    /// Whether building learns a model first.
    fn trains(&self) -> bool {
        false
    }

    /// Whether both inputs are the same table, so that each pair counts once.
    fn is_self_join(&self) -> bool {
        false
    }

    /// Whether its probes may have a [`Rivalry`].
    fn may_have_rivals(&self) -> bool {
        false
    }

    /// Whether [`Rivalry::left_rows_compete`] may hold, so that all left rows must be in one [`Probe`].
    fn left_rows_may_compete(&self) -> bool {
        false
    }

    /// Returns `None` if the matcher depends on the left rows. Otherwise it can serve another query, through
    /// [`Matcher::for_query`], if that one's left rows give the same text here.
    fn reuse_key(&self, _left: Option<&Rows>) -> Option<String> {
        None
    }

    /// Estimates the memory of a [`Probe`] for this many left rows, whose compared columns take `column_bytes`.
    /// The caller sizes its batches by it.
    fn probe_bytes(&self, rows: usize, _column_bytes: usize) -> usize {
        rows * PROBE_ROW_BYTES
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>>;

    /// Starts the counts that let the right side be searched in segments. If this operator cannot work so, the
    /// error tells the user why.
    fn global_statistics(&self) -> Result<Box<dyn GlobalStatistics>> {
        Err(Error::Memory("This function holds all its input in memory".to_owned()))
    }
}

/// What scores take from the whole right side, such as frequencies. With these counts, a pair scores the same
/// in whichever segment of the right side it is found.
pub trait GlobalStatistics: Send + Sync {
    /// Starts another pass over all segments, or returns `false` if the counts are complete. The counts will be
    /// valid only for these left rows.
    fn next_pass(&mut self, left: &Rows, tables: &[RecordBatch]) -> Result<bool>;

    fn count(&mut self, segment: &Rows, diagnostics: &Diagnostics) -> Result<()>;

    /// The memory that the counts take now. The caller reserves it.
    fn bytes(&self) -> usize;

    /// Does what [`Operator::build`] does, for one segment of the right side.
    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>>;
}

pub struct BuildInputs<'a> {
    pub right: Rows,
    /// All left rows. They are present if [`Operator::needs_whole_left`] asks for them.
    pub left: Option<&'a Rows>,
    /// The tables that were given as named arguments.
    pub tables: &'a [RecordBatch],
    pub cancel: &'a Cancel,
}

impl<'a> BuildInputs<'a> {
    /// The left rows of an operator that [needs them all](Operator::needs_whole_left).
    pub fn whole_left(&self) -> Result<&'a Rows> {
        self.left.ok_or_else(|| Error::Other("an operator that needs all left rows was built without them".into()))
    }
}

/// The right side, ready to be searched. Its rows are numbered in the order of their keys, which breaks ties.
pub trait Matcher: Any + Send + Sync {
    /// Encodes a batch of left rows, which `memory` pays for.
    fn prepare(self: Arc<Self>, left: &Rows, memory: &Memory) -> Result<Box<dyn Probe>>;

    /// A matcher for another query that shares all that this one has built. See [`Operator::reuse_key`].
    fn for_query(&self, _context: &Arc<QueryContext>) -> Option<Arc<dyn Matcher>> {
        None
    }

    /// The memory that searches may still take for indexes that are built on demand.
    fn bytes_to_come(&self) -> usize {
        0
    }

    fn batch_size(&self) -> BatchSize {
        BatchSize::Indexed
    }

    /// The whole result, for an operator that sums up its inputs instead of matching their rows.
    fn summary(&self) -> Option<&[ArrayRef]> {
        None
    }
}

/// The finished columns of [`Operator::added_fields`], from an operator that sums up its inputs.
pub struct Summary(pub Vec<ArrayRef>);

impl Matcher for Summary {
    fn prepare(self: Arc<Self>, _left: &Rows, _memory: &Memory) -> Result<Box<dyn Probe>> {
        Err(Error::Other("a summary has no rows to match".into()))
    }

    fn summary(&self) -> Option<&[ArrayRef]> {
        Some(&self.0)
    }
}

/// A batch of left rows, ready to be searched for.
pub trait Probe: Send + Sync {
    /// A row's candidates may come in several passes, whose hits are ranked together.
    fn passes(&self) -> usize {
        1
    }

    /// That of its [`Matcher`].
    fn batch_size(&self) -> BatchSize {
        BatchSize::Indexed
    }

    /// Whether a row with this best hit skips the remaining passes.
    fn ends_search(&self, _best: Hit) -> bool {
        false
    }

    fn rivalry(&self) -> Option<&dyn Rivalry> {
        None
    }

    /// This is present if several right rows may be one entity, which then counts by its best row.
    fn entities(&self) -> Option<&Entities> {
        None
    }

    /// The right rows on which people have decided for this left row, in ascending order. The flag is true for a match.
    fn decisions_of(&self, _row: u32) -> &[(u32, bool)] {
        &[]
    }

    /// This is present if the result is to have exactly the pairs that the user has listed.
    fn listed_pairs(&self) -> Option<&dyn ListedPairs> {
        None
    }

    /// Appends numbers that stand for the row's values. Rows with the same numbers have the same hits.
    fn values_of(&self, row: u32, values: &mut Vec<u32>) {
        values.push(row);
    }

    /// Returns for each row what [`TopK::finish`](crate::topk::TopK::finish) gives over all its candidates.
    fn search(&self, rows: &[u32], request: &Request<'_>) -> Result<Vec<Vec<Hit>>>;

    /// Computes the columns of [`Operator::added_fields`] for these result rows.
    fn added_columns(&self, outcomes: &[Outcome]) -> Result<Vec<ArrayRef>>;
}

/// The argument `pairs`.
pub trait ListedPairs {
    /// Returns the listed pairs of each of these left rows, whatever they score. The flag says whether the blocking
    /// rules let a pair through.
    fn hits(&self, rows: &[u32]) -> Result<Vec<Vec<(Hit, bool)>>>;
}

/// Judges a pair by the other candidates of its rows.
pub trait Rivalry: Send + Sync {
    /// A candidate whose score is further behind its row's best than this is no rival.
    fn margin(&self) -> i64;

    /// Whether left rows that want the same right row are rivals too.
    fn left_rows_compete(&self) -> bool;

    /// Returns the probability of each hit, list after list. Each list is a left row's, is sorted from the best
    /// down, and holds all its rivals. Lists that no right rows connect must not change each other's probabilities.
    /// After them come those of the `bystanders`, which are further hits of the lists at these places, and no rivals.
    fn probabilities(&self, lists: &[&[Hit]], bystanders: &[(u32, Hit)]) -> Vec<f64>;

    fn is_returned(&self, found: &Match) -> bool;
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// How many hits each row wants. `usize::MAX` asks for all.
    pub k: usize,
    /// A search may leave out the hits that this rules out, and need not.
    pub margin: Option<Margin>,
    pub pass: usize,
    pub budget: &'a HitBudget,
    pub cancel: &'a Cancel,
}

impl<'a> Request<'a> {
    /// A request for the first pass, with no limit on the hits that it may hold.
    pub fn unlimited(k: usize, cancel: &'a Cancel) -> Self {
        static UNLIMITED: HitBudget = HitBudget::new(usize::MAX);
        Self { k, margin: None, pass: 0, budget: &UNLIMITED, cancel }
    }
}

/// Bounds the hits that one search holds at once.
pub struct HitBudget {
    limit: usize,
    spent: AtomicUsize,
}

impl HitBudget {
    pub const fn new(limit: usize) -> Self {
        Self { limit, spent: AtomicUsize::new(0) }
    }

    pub fn spend(&self, hits: usize) -> Result<()> {
        let spent = self.spent.fetch_add(hits, Relaxed).saturating_add(hits);
        if spent > self.limit { Err(Error::TooManyHits) } else { Ok(()) }
    }

    pub fn spent(&self) -> usize {
        self.spent.load(Relaxed)
    }
}
