//! An input that can be read again and again: from memory while it is small, and else from spill files.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::{RecordBatch, make_array};
use arrow::datatypes::SchemaRef;
use datafusion::common::scalar::copy_array_data;
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::execution::{SendableRecordBatchStream, SpillFile};
use datafusion::physical_plan::SpillManager;
use datafusion::physical_plan::metrics::SpillMetrics;
use datafusion::physical_plan::spill::get_record_batch_memory_size;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt, stream};

use super::execution::Execution;
use super::held::all_at_once;
use crate::sql::logical::InputLayout;

pub struct Spool {
    pub schema: SchemaRef,
    manager: SpillManager,
    metrics: SpillMetrics,
    parts: Vec<Part>,
}

/// One partition. Its rows are all in the file, or all in memory.
struct Part {
    rows: usize,
    file: Option<Arc<dyn SpillFile>>,
    batches: Vec<RecordBatch>,
    reservation: MemoryReservation,
}

const PURPOSE: &str = "the right side of a match";

impl Spool {
    pub async fn fill(
        execution: &Execution,
        partitions: Vec<SendableRecordBatchStream>,
        most_bytes: usize,
    ) -> Result<Self> {
        let (schema, metrics) = (execution.recipe.inputs[1].schema(), SpillMetrics::new(&execution.recipe.metrics, 0));
        let manager = SpillManager::new(execution.context.runtime_env(), metrics.clone(), Arc::clone(&schema))
            .with_compression_type(execution.context.session_config().spill_compression());
        let bytes_read = Arc::new(AtomicUsize::new(0));
        let fill = |mut batches: SendableRecordBatchStream| {
            let mut part =
                Part { rows: 0, file: None, batches: Vec::new(), reservation: execution.reservation.new_empty() };
            let (manager, bytes_read) = (manager.clone(), Arc::clone(&bytes_read));
            async move {
                while let Some(batch) = batches.try_next().await? {
                    let bytes = get_record_batch_memory_size(&batch);
                    part.rows += batch.num_rows();
                    part.batches.push(batch);
                    if bytes_read.fetch_add(bytes, Relaxed) + bytes > most_bytes
                        || part.reservation.try_grow(bytes).is_err()
                    {
                        let mut file = manager.create_in_progress_file(PURPOSE)?;
                        part.batches.drain(..).try_for_each(|batch| file.append_batch(&batch).map(drop))?;
                        part.reservation.free();
                        while let Some(batch) = batches.try_next().await? {
                            part.rows += batch.num_rows();
                            file.append_batch(&batch)?;
                        }
                        part.file = file.finish()?;
                        break;
                    }
                }
                Ok(part)
            }
        };
        let parts = all_at_once(partitions.into_iter().map(fill)).await?;
        Ok(Self { schema, manager, metrics, parts })
    }

    pub fn rows(&self) -> usize {
        self.parts.iter().map(|part| part.rows).sum()
    }

    pub fn bytes_on_disk(&self) -> usize {
        self.metrics.spilled_bytes.value()
    }

    /// Whether that gave any memory back.
    pub fn move_to_disk(&mut self) -> Result<bool> {
        let mut has_moved = false;
        for part in self.parts.iter_mut().filter(|part| !part.batches.is_empty()) {
            part.file = self.manager.spill_record_batch_and_finish(&std::mem::take(&mut part.batches), PURPOSE)?;
            has_moved |= part.reservation.free() > 0;
        }
        Ok(has_moved)
    }

    pub fn partitions(&self) -> Result<Vec<SendableRecordBatchStream>> {
        let read = |part: &Part| {
            let batches = match &part.file {
                Some(file) => {
                    let batches = self.manager.read_spill_as_stream_unbuffered(Arc::clone(file), None)?;
                    batches.map(|batch| detached(&batch?)).boxed()
                }
                None => stream::iter(part.batches.clone()).map(Ok).boxed(),
            };
            Ok(Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), batches)) as SendableRecordBatchStream)
        };
        self.parts.iter().map(read).collect()
    }
}

/// The columns of a batch from a file share one buffer, which any column that is kept would keep alive.
fn detached(batch: &RecordBatch) -> Result<RecordBatch> {
    let (layout, mut columns) = (InputLayout::of(batch.schema_ref()), batch.columns().to_vec());
    for index in layout.output.into_iter().chain(layout.key) {
        columns[index] = make_array(copy_array_data(&columns[index].to_data()));
    }
    Ok(RecordBatch::try_new(batch.schema(), columns)?)
}

/// Batches of several partitions in order, cut to size.
pub struct Cursor {
    batches: stream::BoxStream<'static, Result<RecordBatch>>,
    rest: Option<RecordBatch>,
}

impl Cursor {
    pub fn new(partitions: Vec<SendableRecordBatchStream>) -> Self {
        Self { batches: stream::iter(partitions).flatten().fuse().boxed(), rest: None }
    }

    /// In any order. The partitions of a join may wait for each other.
    pub fn interleaving(partitions: Vec<SendableRecordBatchStream>) -> Self {
        Self { batches: stream::select_all(partitions).fuse().boxed(), rest: None }
    }

    pub async fn next(&mut self, most_rows: usize) -> Result<Option<RecordBatch>> {
        if self.has_ended().await? {
            return Ok(None);
        }
        Ok(self.rest.take().map(|batch| {
            let rows = most_rows.min(batch.num_rows());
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
