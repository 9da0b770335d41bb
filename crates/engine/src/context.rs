//! The settings and services that one query's searches share.

use std::sync::Arc;

use crate::device::{Dispatcher, JobKind, Worker};
use crate::error::Result;
use crate::runtime::{Diagnostics, Listener, LogListener, Memory, SearchProgress};

/// The setting `linkage.search`. Both strategies give the same result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SearchStrategy {
    /// Skips the pairs that provably cannot change the result.
    #[default]
    Auto,
    /// Scores every candidate pair.
    Exhaustive,
}

impl SearchStrategy {
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Exhaustive => "exhaustive",
        }
    }
}

pub struct QueryContext {
    pub strategy: SearchStrategy,
    pub dispatcher: Dispatcher,
    /// Pays for the right side and its indexes.
    pub memory: Memory,
    pub listener: Arc<dyn Listener>,
    pub diagnostics: Diagnostics,
    pub progress: SearchProgress,
}

impl QueryContext {
    pub fn new(strategy: SearchStrategy, dispatcher: Dispatcher, memory: Memory, listener: Arc<dyn Listener>) -> Self {
        let progress = SearchProgress::new(Arc::clone(&listener));
        Self { strategy, dispatcher, memory, listener, diagnostics: Diagnostics::default(), progress }
    }

    /// A context for a search that belongs to no single query, such as one inside a shared index.
    pub fn native(memory: Memory) -> Self {
        Self::new(SearchStrategy::Auto, Dispatcher::native(), memory, Arc::new(LogListener))
    }

    /// Shares the items out among this query's workers. See [`Dispatcher::dispatch`].
    pub fn dispatch<I: Sync, T: Send>(
        &self,
        kind: JobKind,
        items: &[I],
        work: impl Fn(Worker<'_>, &[I]) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        self.dispatcher.dispatch(kind, self.progress.seconds_to_come(), &*self.listener, items, &work)
    }
}
