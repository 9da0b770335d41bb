//! Turns outcomes into record batches of the session's batch size, and sends them to the stream's consumer.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::error::Result;
use datafusion::physical_plan::metrics::{BaselineMetrics, RecordOutput};
use linkage_engine::topk::Outcome;
use linkage_io::blocking::spawn_blocking;
use tokio::sync::mpsc::Sender;

use crate::sql::exec::execution::Execution;
use crate::sql::exec::probe_batch::ProbeBatch;

/// Result rows are assembled at least this many at a time, however small the batch size is.
const MIN_ASSEMBLED_ROWS: usize = 8192;

pub struct OutputSender {
    execution: Arc<Execution>,
    channel: Sender<Result<RecordBatch>>,
    batch_size: usize,
    metrics: BaselineMetrics,
}

impl OutputSender {
    pub fn new(execution: &Arc<Execution>, partition: usize, channel: Sender<Result<RecordBatch>>) -> Self {
        Self {
            execution: Arc::clone(execution),
            channel,
            batch_size: execution.context.session_config().batch_size(),
            metrics: BaselineMetrics::new(&execution.params.metrics, partition),
        }
    }

    /// Sends one result row for each outcome of the search of `batch`.
    pub async fn send_outcomes(&self, batch: &Arc<ProbeBatch>, outcomes: &[Outcome]) -> Result<()> {
        for outcomes in outcomes.chunks(self.batch_size.max(MIN_ASSEMBLED_ROWS)) {
            let (batch, outcomes, time) =
                (Arc::clone(batch), outcomes.to_vec(), self.metrics.elapsed_compute().clone());
            let rows = spawn_blocking(move || {
                let _timer = time.timer();
                batch.assemble(&outcomes)
            });
            self.send_rows(rows.await?).await;
        }
        Ok(())
    }

    pub async fn send_rows(&self, rows: RecordBatch) {
        self.execution.summary.lock().iter_mut().for_each(|summary| summary.add(&rows));
        for start in (0..rows.num_rows()).step_by(self.batch_size) {
            let slice = rows.slice(start, self.batch_size.min(rows.num_rows() - start)).record_output(&self.metrics);
            // Sending fails only if the stream was dropped, and this task is then about to be aborted.
            let _ = self.channel.send(Ok(slice)).await;
        }
    }
}
