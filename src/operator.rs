//! The contract between the plan skeleton and an operator: hold the right side, stream the left
//! side past it, keep the best k.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::Field;
use serde::{Deserialize, Serialize};

use crate::column::Rows;
use crate::error::{Error, Result};
use crate::findings::Findings;
use crate::ngram::NgramMatch;
use crate::prl::{Cluster, Link, MatchQuality};
use crate::rank::{Hit, Outcome};
use crate::run::{Cancel, Run};

/// An operator with its arguments, as planned. It is displayed in `EXPLAIN`.
pub trait Operator: fmt::Debug + fmt::Display + Send + Sync {
    /// The name of its logical node.
    fn name(&self) -> &'static str;

    /// The name of its execution plan.
    fn exec_name(&self) -> &'static str;

    /// Itself, in a form that can be sent to another machine.
    #[cfg_attr(not(feature = "cluster"), expect(dead_code))]
    fn plain(&self) -> Plain;

    /// The output columns that follow those of both inputs.
    fn added_fields(&self) -> Vec<Field>;

    /// Whether scores depend on all left rows, which then cannot stream.
    fn needs_whole_left(&self) -> bool;

    /// Whether both inputs are one table, whose pairs count once.
    fn is_within(&self) -> bool {
        false
    }

    fn build(&self, inputs: Inputs<'_>, run: &Arc<Run>) -> Result<Arc<dyn Matcher>>;

    /// The way to take the right side in pieces. The error says why there is none.
    fn census(&self) -> Result<Box<dyn Census>> {
        Err(Error::Memory("This function holds all its input in memory".to_owned()))
    }
}

#[derive(Serialize, Deserialize)]
pub enum Plain {
    Link(Box<Link>),
    NgramMatch(NgramMatch),
    Cluster(Cluster),
    MatchQuality(MatchQuality),
}

#[cfg(feature = "cluster")]
impl Plain {
    pub fn into_operator(self) -> Arc<dyn Operator> {
        match self {
            Self::Link(link) => Arc::new(*link),
            Self::NgramMatch(matching) => Arc::new(matching),
            Self::Cluster(cluster) => Arc::new(cluster),
            Self::MatchQuality(quality) => Arc::new(quality),
        }
    }
}

/// Counts what scores take from the whole right side, so that a piece of it can be searched alone.
pub trait Census: Send + Sync {
    /// Starts a pass over all pieces, unless the count is complete. Scores will hold for these left rows.
    fn next_pass(&mut self, left: &Rows) -> Result<bool>;

    fn count(&mut self, piece: &Rows, findings: &Findings) -> Result<()>;

    fn bytes(&self) -> usize;

    /// As [`Operator::build`], for some of the right rows.
    fn build(&self, inputs: Inputs<'_>, run: &Arc<Run>) -> Result<Arc<dyn Matcher>>;
}

pub struct Inputs<'a> {
    pub right: Rows,
    /// Present if the operator needs it.
    pub left: Option<&'a Rows>,
    /// Tables given as named arguments.
    pub tables: &'a [RecordBatch],
    pub cancel: &'a Cancel,
}

/// The right side, ready to be searched. Its rows are numbered in the order that breaks ties.
pub trait Matcher: Send + Sync {
    fn prepare(self: Arc<Self>, left: &Rows) -> Result<Box<dyn Probe>>;

    /// The memory that searches may still take for their indexes.
    fn bytes_to_come(&self) -> usize {
        0
    }

    /// The whole result, for an operator that sums up its inputs instead of matching their rows.
    fn summary(&self) -> Option<&[ArrayRef]> {
        None
    }
}

/// The columns of [`Operator::added_fields`], from an operator that needs the whole left side.
pub struct Summary(pub Vec<ArrayRef>);

impl Matcher for Summary {
    fn prepare(self: Arc<Self>, _left: &Rows) -> Result<Box<dyn Probe>> {
        Err(Error::Other("a summary has no rows to match".into()))
    }

    fn summary(&self) -> Option<&[ArrayRef]> {
        Some(&self.0)
    }
}

/// Some left rows, ready to be searched for.
pub trait Probe: Send + Sync {
    /// A row's candidates may come in several passes, whose hits are ranked together.
    fn passes(&self) -> usize {
        1
    }

    /// Whether a row with this best hit skips the remaining passes.
    fn ends_search(&self, _best: Hit) -> bool {
        false
    }

    /// For each of the rows, what [`Best::finish`](crate::rank::Best::finish) gives over all its
    /// candidates.
    fn search(&self, rows: &[u32], request: &Request<'_>) -> Result<Vec<Vec<Hit>>>;

    /// The columns of [`Operator::added_fields`].
    fn added_columns(&self, outcomes: &[Outcome]) -> Result<Vec<ArrayRef>>;

    fn bytes(&self) -> usize;
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// `usize::MAX` asks for all.
    pub k: usize,
    pub pass: usize,
    pub budget: &'a HitBudget,
    pub cancel: &'a Cancel,
}

/// Bounds the hits that one search holds at once.
pub struct HitBudget {
    limit: usize,
    spent: AtomicUsize,
}

impl HitBudget {
    pub fn new(limit: usize) -> Self {
        Self { limit, spent: AtomicUsize::new(0) }
    }

    pub fn spend(&self, hits: usize) -> Result<()> {
        if self.spent.fetch_add(hits, Relaxed) + hits > self.limit { Err(Error::TooManyHits) } else { Ok(()) }
    }

    pub fn spent(&self) -> usize {
        self.spent.load(Relaxed)
    }
}
