//! Reads rows of an input into memory, under the memory pool.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::{Array, ArrayRef, RecordBatch, make_comparator};
use arrow::compute::{SortOptions, concat, concat_batches, sort_to_indices};
use arrow::datatypes::SchemaRef;
use datafusion::common::exec_err;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use futures::TryStreamExt;
use rayon::prelude::*;

use super::execution::{expected_rows, off_the_runtime};
use super::payload::{Payload, compact};
use crate::column::{Column, Interner, Rows};
use crate::listener::Progress;
use crate::run::Run;
use crate::sql::plan::Layout;

/// Row numbers are 32 bits, and the kernels count in signed ones.
const MOST_ROWS: usize = 2_000_000_000;
/// Smaller batches are joined first, because each costs time whenever rows are fetched.
const LEAST_BATCH_ROWS: usize = 2048;

pub struct Held {
    pub rows: Rows,
    pub payload: Payload,
    /// For `rows`, which the right side gives up once it is encoded.
    pub rows_reservation: MemoryReservation,
}

/// Takes the batches of one partition.
pub struct Holder {
    schema: SchemaRef,
    layout: Layout,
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
        let layout = Layout::of(&schema);
        Self {
            len: 0,
            small_batches: Vec::new(),
            interners: layout.attributes.iter().map(|&index| Interner::new(schema.field(index).data_type())).collect(),
            keys: Vec::new(),
            payload: Payload::new(
                layout.visible.iter().map(|&index| schema.field(index).data_type().clone()).collect(),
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
            .push(self.layout.visible.iter().map(|&index| keep(index)).collect::<Result<_>>()?, batch.num_rows())?;
        if let Some(index) = self.layout.key.filter(|_| self.is_lasting) {
            self.keys.push(keep(index)?);
        }
        let key_bytes = self.keys.last().map_or(0, |keys| keys.get_array_memory_size() * self.keys.len());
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
        let (key_order, repeats_key) = key_order?;
        let rows = Rows { len: self.payload.len(), columns, key_order, repeats_key };
        Ok(Held { rows, payload: self.payload, rows_reservation: self.rows_reservation })
    }
}

/// Reads all partitions at once.
pub async fn hold(
    input: &Arc<dyn ExecutionPlan>,
    context: &Arc<TaskContext>,
    reservation: &MemoryReservation,
    run: &Arc<Run>,
) -> Result<Held> {
    let total = expected_rows(&**input).map(|rows| rows as u64);
    let done = Arc::new(AtomicU64::new(0));
    let mut tasks = Vec::new();
    for partition in 0..input.output_partitioning().partition_count() {
        let mut batches = input.execute(partition, Arc::clone(context))?;
        let (mut holder, done, run) =
            (Holder::new(input.schema(), reservation, true), Arc::clone(&done), Arc::clone(run));
        let task = SpawnedTask::spawn(async move {
            while let Some(batch) = batches.try_next().await? {
                let rows = batch.num_rows() as u64;
                holder.push(batch)?;
                run.listener.progress(&Progress { step: "reading", done: done.fetch_add(rows, Relaxed) + rows, total });
            }
            Ok::<_, DataFusionError>(holder)
        });
        tasks.push(async { task.await.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))? });
    }
    let holders = futures::future::try_join_all(tasks).await?;
    let empty = Holder::new(input.schema(), reservation, true);
    off_the_runtime(move || {
        let mut holders = holders.into_iter();
        holders.next().unwrap_or(empty).finish(holders.collect())
    })
    .await
}

/// Positions by ascending key, with NULL last and equal keys in input order. `None` if sorted already.
/// Also tells whether a key is NULL or repeated.
fn key_order(keys: &[ArrayRef]) -> Result<(Option<Vec<u32>>, bool)> {
    if keys.is_empty() {
        return Ok((None, false));
    }
    let keys = concat(&keys.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>())?;
    let options = SortOptions { descending: false, nulls_first: false };
    let compare = make_comparator(&keys, &keys, options)?;
    let mut repeats_key = keys.logical_null_count() > 0;
    if (1..keys.len())
        .map(|row| compare(row - 1, row))
        .inspect(|order| repeats_key |= order.is_eq())
        .all(|order| order.is_le())
    {
        return Ok((None, repeats_key));
    }
    let by_key = |a: &u32, b: &u32| compare(*a as usize, *b as usize);
    let mut order = match sort_to_indices(&keys, Some(options), None) {
        Ok(order) => order.values().to_vec(),
        // Arrow's fast sort lacks some types that its comparator has.
        Err(_) => {
            let mut order: Vec<u32> = (0..keys.len() as u32).collect();
            order.sort_unstable_by(by_key);
            order
        }
    };
    for equal in order.chunk_by_mut(|a, b| by_key(a, b).is_eq()).filter(|equal| equal.len() > 1) {
        equal.sort_unstable();
        repeats_key = true;
    }
    Ok((Some(order), repeats_key))
}
