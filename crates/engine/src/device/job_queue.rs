//! A queue that hands ranges of items to workers, and takes them back from one that fails.

use std::ops::Range;

use parking_lot::Mutex;

use crate::error::{Error, Result};

pub struct JobQueue<T>(Mutex<QueueState<T>>);

struct QueueState<T> {
    open: Vec<Range<usize>>,
    done: Vec<(usize, Vec<T>)>,
    error: Option<Error>,
}

impl<T> JobQueue<T> {
    pub fn new(items: usize) -> Self {
        Self(Mutex::new(QueueState {
            open: Vec::from_iter((items > 0).then_some(0..items)),
            done: Vec::new(),
            error: None,
        }))
    }

    /// Hands out a job of at most `max_items`, which is told how many are open. After an error it hands out no more.
    pub fn take(&self, max_items: impl FnOnce(usize) -> usize) -> Option<Range<usize>> {
        let mut state = self.0.lock();
        let max_items = max_items(state.open.iter().map(Range::len).sum());
        let range = state.open.pop().filter(|_| state.error.is_none())?;
        let end = range.end.min(range.start + max_items.max(1));
        if end < range.end {
            state.open.push(end..range.end);
        }
        Some(range.start..end)
    }

    pub fn give_back(&self, job: Range<usize>) {
        self.0.lock().open.push(job);
    }

    pub fn complete(&self, job: &Range<usize>, result: Result<Vec<T>>) {
        let mut state = self.0.lock();
        match result {
            Ok(results) => state.done.push((job.start, results)),
            Err(error) => state.error = state.error.take().or(Some(error)),
        }
    }

    pub fn has_jobs(&self) -> bool {
        let state = self.0.lock();
        state.error.is_none() && !state.open.is_empty()
    }

    /// The results in the order of the items.
    pub fn into_results(self) -> Result<Vec<T>> {
        let QueueState { mut done, error, .. } = self.0.into_inner();
        if let Some(error) = error {
            return Err(error);
        }
        done.sort_unstable_by_key(|(start, _)| *start);
        Ok(done.into_iter().flat_map(|(_, results)| results).collect())
    }
}
