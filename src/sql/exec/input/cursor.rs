//! Reads several partitions as one sequence of batches, each no larger than the caller asks for.

use std::task::{Poll, ready};

use arrow::array::RecordBatch;
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use futures::{StreamExt, TryStreamExt, stream};

pub struct BatchCursor {
    batches: stream::BoxStream<'static, Result<RecordBatch>>,
    /// The rows of the current batch that have not been returned yet.
    rest: Option<RecordBatch>,
}

impl BatchCursor {
    /// Reads the partitions one after another, which keeps the order of the rows.
    pub fn new(partitions: Vec<SendableRecordBatchStream>) -> Self {
        Self { batches: stream::iter(partitions).flatten().fuse().boxed(), rest: None }
    }

    /// Reads the partitions concurrently, in any order. The partitions of a join may wait for each other,
    /// so reading them one after another might never end.
    pub fn interleaving(partitions: Vec<SendableRecordBatchStream>) -> Self {
        Self { batches: stream::select_all(partitions).fuse().boxed(), rest: None }
    }

    pub fn of(batches: Vec<RecordBatch>) -> Self {
        Self { batches: stream::iter(batches).map(Ok).fuse().boxed(), rest: None }
    }

    /// Calls `watch` with each batch that is still to be read, and with `None` at the end.
    pub fn watched(mut self, mut watch: impl FnMut(Option<&RecordBatch>) + Send + 'static) -> Self {
        let batches = stream::poll_fn(move |context| {
            let next = ready!(self.batches.poll_next_unpin(context));
            if let Ok(batch) = next.as_ref().map(Result::as_ref).transpose() {
                watch(batch);
            }
            Poll::Ready(next)
        });
        Self { batches: batches.fuse().boxed(), rest: self.rest }
    }

    pub async fn next(&mut self, max_rows: usize) -> Result<Option<RecordBatch>> {
        if self.has_ended().await? {
            return Ok(None);
        }
        Ok(self.rest.take().map(|batch| {
            let rows = max_rows.min(batch.num_rows());
            self.rest = Some(batch.slice(rows, batch.num_rows() - rows));
            batch.slice(0, rows)
        }))
    }

    pub async fn has_ended(&mut self) -> Result<bool> {
        while self.rest.as_ref().is_none_or(|rest| rest.num_rows() == 0) {
            self.rest = self.batches.try_next().await?;
            if self.rest.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
