//! A copy of the right input that can be read many times. It stays in memory while it is small, and
//! goes to spill files otherwise.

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
use linkage_engine::side::Side;

use super::tasks::spawn_all;
use crate::sql::exec::execution::Execution;
use crate::sql::logical::InputLayout;

pub struct SpillableInput {
    pub schema: SchemaRef,
    manager: SpillManager,
    metrics: SpillMetrics,
    partitions: Vec<StoredPartition>,
}

/// The rows of one partition are either all in `file` or all in `batches`.
struct StoredPartition {
    rows: usize,
    file: Option<Arc<dyn SpillFile>>,
    batches: Vec<RecordBatch>,
    reservation: MemoryReservation,
}

/// DataFusion puts this into its message when it cannot create a spill file.
const SPILL_PURPOSE: &str = "the right side of a match";

impl SpillableInput {
    /// Reads the partitions to their end. A partition spills as soon as all together have read more than
    /// `max_bytes`, or the memory pool refuses it.
    pub async fn read(
        execution: &Execution,
        partitions: Vec<SendableRecordBatchStream>,
        max_bytes: usize,
    ) -> Result<Self> {
        let (schema, metrics) =
            (execution.params.input(Side::Right).schema(), SpillMetrics::new(&execution.params.metrics, 0));
        let manager = SpillManager::new(execution.context.runtime_env(), metrics.clone(), Arc::clone(&schema))
            .with_compression_type(execution.context.session_config().spill_compression());
        let bytes_read = Arc::new(AtomicUsize::new(0));
        let store = |mut batches: SendableRecordBatchStream| {
            let mut stored = StoredPartition {
                rows: 0,
                file: None,
                batches: Vec::new(),
                reservation: execution.reservation.new_empty(),
            };
            let (manager, bytes_read) = (manager.clone(), Arc::clone(&bytes_read));
            async move {
                while let Some(batch) = batches.try_next().await? {
                    let bytes = get_record_batch_memory_size(&batch);
                    stored.rows += batch.num_rows();
                    stored.batches.push(batch);
                    if bytes_read.fetch_add(bytes, Relaxed) + bytes > max_bytes
                        || stored.reservation.try_grow(bytes).is_err()
                    {
                        let mut file = manager.create_in_progress_file(SPILL_PURPOSE)?;
                        stored.batches.drain(..).try_for_each(|batch| file.append_batch(&batch).map(drop))?;
                        stored.reservation.free();
                        while let Some(batch) = batches.try_next().await? {
                            stored.rows += batch.num_rows();
                            file.append_batch(&batch)?;
                        }
                        stored.file = file.finish()?;
                        break;
                    }
                }
                Ok(stored)
            }
        };
        let partitions = spawn_all(partitions.into_iter().map(store)).await?;
        Ok(Self { schema, manager, metrics, partitions })
    }

    pub fn rows(&self) -> usize {
        self.partitions.iter().map(|stored| stored.rows).sum()
    }

    pub fn bytes_on_disk(&self) -> usize {
        self.metrics.spilled_bytes.value()
    }

    /// Moves the batches that are still in memory to disk, and returns whether that freed any memory.
    pub fn spill(&mut self) -> Result<bool> {
        let mut has_freed = false;
        for stored in self.partitions.iter_mut().filter(|stored| !stored.batches.is_empty()) {
            stored.file =
                self.manager.spill_record_batch_and_finish(&std::mem::take(&mut stored.batches), SPILL_PURPOSE)?;
            has_freed |= stored.reservation.free() > 0;
        }
        Ok(has_freed)
    }

    /// Returns a new stream over each partition.
    pub fn streams(&self) -> Result<Vec<SendableRecordBatchStream>> {
        let read = |stored: &StoredPartition| {
            let batches = match &stored.file {
                Some(file) => {
                    let batches = self.manager.read_spill_as_stream_unbuffered(Arc::clone(file), None)?;
                    batches.map(|batch| with_own_buffers(&batch?)).boxed()
                }
                None => stream::iter(stored.batches.clone()).map(Ok).boxed(),
            };
            Ok(Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), batches)) as SendableRecordBatchStream)
        };
        self.partitions.iter().map(read).collect()
    }
}

/// Copies the output and key columns of a batch that was read from a spill file. All its columns share
/// one buffer, and a single column that is kept would keep the whole buffer alive.
fn with_own_buffers(batch: &RecordBatch) -> Result<RecordBatch> {
    let (layout, mut columns) = (InputLayout::of(batch.schema_ref()), batch.columns().to_vec());
    for index in layout.output.into_iter().chain(layout.key) {
        columns[index] = make_array(copy_array_data(&columns[index].to_data()));
    }
    Ok(RecordBatch::try_new(batch.schema(), columns)?)
}
