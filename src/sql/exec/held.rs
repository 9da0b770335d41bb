//! Reads rows of an input into memory, under the memory pool.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use datafusion::common::exec_err;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::MemoryReservation;
use futures::TryStreamExt;
use rayon::prelude::*;

use super::execution::{Execution, expected_rows};
use super::keys::{KeyFaults, key_order};
use super::payload::{Payload, compact, own_bytes};
use crate::column::{Column, Interner, Rows};
use crate::listener::Progress;
use crate::run::off_the_runtime;
use crate::sql::logical::InputLayout;

/// Row numbers are 32 bits, and the kernels count in signed ones.
const MOST_ROWS: usize = 2_000_000_000;
/// Smaller batches are joined first, because each costs time whenever rows are fetched.
const LEAST_BATCH_ROWS: usize = 2048;

pub struct Held {
    pub rows: Rows,
    pub payload: Payload,
    pub key_faults: KeyFaults,
    /// For `rows`, which the right side gives up once it is encoded.
    pub rows_reservation: MemoryReservation,
}

/// Takes the batches of one partition.
pub struct Holder {
    schema: SchemaRef,
    layout: InputLayout,
    len: usize,
    small_batches: Vec<RecordBatch>,
    interners: Vec<Interner>,
    keys: Vec<ArrayRef>,
    payload: Payload,
    /// Whether the rows stay long enough to be sorted by key and stored compactly.
    is_lasting: bool,
    rows_reservation: MemoryReservation,
}

impl Holder {
    pub fn new(schema: SchemaRef, reservation: &MemoryReservation, is_lasting: bool) -> Self {
        let layout = InputLayout::of(&schema);
        Self {
            len: 0,
            small_batches: Vec::new(),
            interners: layout.attributes.iter().map(|&index| Interner::new(schema.field(index).data_type())).collect(),
            keys: Vec::new(),
            payload: Payload::new(
                layout.output.iter().map(|&index| schema.field(index).data_type().clone()).collect(),
                reservation.new_empty(),
            ),
            is_lasting,
            rows_reservation: reservation.new_empty(),
            schema,
            layout,
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        self.rows_reservation.size() + self.payload.bytes()
    }

    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        self.len += batch.num_rows();
        self.small_batches.push(batch);
        if self.len - self.payload.len() >= LEAST_BATCH_ROWS { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let batch = match &std::mem::take(&mut self.small_batches)[..] {
            [] => return Ok(()),
            [only] => only.clone(),
            several => concat_batches(&self.schema, several)?,
        };
        for (interner, &index) in self.interners.iter_mut().zip(&self.layout.attributes) {
            interner.push(batch.column(index))?;
        }
        let keep = |index: usize| {
            if self.is_lasting { compact(batch.column(index)) } else { Ok(Arc::clone(batch.column(index))) }
        };
        self.payload
            .push(self.layout.output.iter().map(|&index| keep(index)).collect::<Result<_>>()?, batch.num_rows())?;
        if let Some(index) = self.layout.key.filter(|_| self.is_lasting) {
            self.keys.push(keep(index)?);
        }
        let key_bytes = self.keys.last().map_or(0, |keys| own_bytes(keys) * self.keys.len());
        self.rows_reservation.try_resize(key_bytes + self.interners.iter().map(Interner::bytes).sum::<usize>())
    }

    /// Joins the partitions of one input, in order.
    pub fn finish(mut self, later: Vec<Self>) -> Result<Held> {
        self.flush()?;
        let mut parts: Vec<Vec<Interner>> = self.interners.into_iter().map(|interner| vec![interner]).collect();
        for mut other in later {
            other.flush()?;
            parts.iter_mut().zip(other.interners).for_each(|(parts, interner)| parts.push(interner));
            self.keys.append(&mut other.keys);
            self.payload.append(other.payload);
            self.rows_reservation.grow(other.rows_reservation.free());
        }
        if self.payload.len() > MOST_ROWS {
            return exec_err!("an input has {} rows; the most that can be held is {MOST_ROWS}", self.payload.len());
        }
        let join = |parts: Vec<Interner>| parts.into_iter().map(Interner::finish).reduce(Column::followed_by);
        let (columns, key_order) =
            rayon::join(|| parts.into_par_iter().filter_map(join).collect(), || key_order(&self.keys));
        let (key_order, key_faults) = key_order?;
        let rows = Rows { len: self.payload.len(), columns, key_order, repeats_key: key_faults.is_any() };
        Ok(Held { rows, key_faults, payload: self.payload, rows_reservation: self.rows_reservation })
    }
}

/// Reads all partitions of the plan's input number `side` at once.
pub async fn hold(execution: &Execution, side: usize, partitions: Vec<SendableRecordBatchStream>) -> Result<Held> {
    let input = &execution.recipe.inputs[side];
    let (total, done) = (expected_rows(&**input).map(|rows| rows as u64), Arc::new(AtomicU64::new(0)));
    let new_holder = || Holder::new(input.schema(), &execution.reservation, true);
    let read = |mut batches: SendableRecordBatchStream| {
        let (mut holder, done, listener) = (new_holder(), Arc::clone(&done), Arc::clone(&execution.listener));
        async move {
            while let Some(batch) = batches.try_next().await? {
                let rows = batch.num_rows() as u64;
                holder.push(batch)?;
                listener.progress(&Progress { step: "reading", done: done.fetch_add(rows, Relaxed) + rows, total });
            }
            Ok(holder)
        }
    };
    let mut holders = all_at_once(partitions.into_iter().map(read)).await?.into_iter();
    let first = holders.next().unwrap_or_else(new_holder);
    off_the_runtime(move || first.finish(holders.collect())).await
}

/// Runs each as a task. After a failure it waits for the others to stop, so that their memory is free again.
pub async fn all_at_once<T: Send + 'static>(
    jobs: impl Iterator<Item = impl Future<Output = Result<T>> + Send + 'static>,
) -> Result<Vec<T>> {
    let failed = Arc::new(tokio::sync::watch::Sender::new(false));
    let spawn = |job| {
        let (failed, mut other) = (Arc::clone(&failed), failed.subscribe());
        SpawnedTask::spawn(async move {
            tokio::select! {
                result = job => Some(Result::inspect_err(result, |_: &DataFusionError| _ = failed.send_replace(true))),
                _ = other.changed() => None,
            }
        })
    };
    let tasks: Vec<_> = jobs.map(spawn).collect();
    let joined = futures::future::join_all(tasks).await.into_iter();
    joined
        .filter_map(|task| task.unwrap_or_else(|error| Some(Err(DataFusionError::ExecutionJoin(Box::new(error))))))
        .collect()
}
