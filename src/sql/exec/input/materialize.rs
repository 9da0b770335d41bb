//! Reads rows of an input into memory that is reserved from the pool.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use datafusion::common::exec_err;
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::MemoryReservation;
use futures::TryStreamExt;
use linkage_engine::column::{Column, Interner, Rows, slice_bytes};
use linkage_engine::runtime::{Listener, Memory, Progress};
use linkage_engine::side::Side;
use linkage_io::error::from_engine;
use rayon::prelude::*;

use super::keys::{KeyViolations, key_order};
use super::payload::{Overflow, Payload, compact};
use super::tasks::spawn_all;
use crate::sql::exec::execution::Execution;
use crate::sql::exec::input_plan::expected_rows;
use crate::sql::logical::InputLayout;

/// Row numbers have 32 bits, and the kernels treat them as signed.
const MAX_ROWS: usize = 2_000_000_000;
/// Smaller batches are concatenated, because every stored batch costs time whenever rows are fetched.
const MIN_BATCH_ROWS: usize = 2048;

/// Rows of one input that are in memory.
pub struct MaterializedRows {
    /// The attributes that the operator compares.
    pub rows: Rows,
    pub payload: Payload,
    pub key_violations: KeyViolations,
}

/// Collects the batches of one partition into [`MaterializedRows`].
pub struct Materializer {
    schema: SchemaRef,
    layout: InputLayout,
    len: usize,
    small_batches: Vec<RecordBatch>,
    interners: Vec<Interner>,
    keys: Vec<ArrayRef>,
    payload: Payload,
    /// Whether the rows stay in memory long enough to be worth sorting by key and storing compactly.
    is_long_lived: bool,
    /// Whether the finished rows keep their keys.
    keeps_keys: bool,
    /// Pays for the interners and the keys.
    rows_reservation: MemoryReservation,
    /// Pays for the finished rows.
    memory: Memory,
}

impl Materializer {
    pub fn new(schema: SchemaRef, execution: &Execution, is_long_lived: bool) -> Self {
        let (layout, reservation) = (InputLayout::of(&schema), &execution.reservation);
        Self {
            len: 0,
            small_batches: Vec::new(),
            interners: layout.attributes.iter().map(|&index| Interner::new(schema.field(index).data_type())).collect(),
            keys: Vec::new(),
            payload: Payload::new(
                layout.output.iter().map(|&index| schema.field(index).data_type().clone()).collect(),
                reservation.new_empty(),
            ),
            is_long_lived,
            keeps_keys: execution.params.operator.reads_keys(),
            rows_reservation: reservation.new_empty(),
            memory: Memory::new(execution.new_pool()),
            schema,
            layout,
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        self.compared_bytes() + self.payload.bytes()
    }

    /// The memory of the keys and of the columns that the operator compares.
    pub fn compared_bytes(&self) -> usize {
        self.rows_reservation.size()
    }

    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        self.len += batch.num_rows();
        self.small_batches.push(batch);
        if self.len - self.payload.len() >= MIN_BATCH_ROWS { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let batch = match &std::mem::take(&mut self.small_batches)[..] {
            [] => return Ok(()),
            [only] => only.clone(),
            several => concat_batches(&self.schema, several)?,
        };
        for (interner, &index) in self.interners.iter_mut().zip(&self.layout.attributes) {
            interner.push(batch.column(index)).map_err(from_engine)?;
        }
        let keep = |index: usize| {
            if self.is_long_lived { compact(batch.column(index)) } else { Ok(Arc::clone(batch.column(index))) }
        };
        self.payload
            .push(self.layout.output.iter().map(|&index| keep(index)).collect::<Result<_>>()?, batch.num_rows())?;
        if (self.is_long_lived || self.keeps_keys)
            && let Some(index) = self.layout.key
        {
            self.keys.push(keep(index)?);
        }
        let key_bytes = self.keys.last().map_or(0, |keys| slice_bytes(keys) * self.keys.len());
        self.rows_reservation.try_resize(key_bytes + self.interners.iter().map(Interner::bytes).sum::<usize>())
    }

    /// Returns the collected rows, followed by those of the `later` partitions of the same input.
    pub fn finish(mut self, later: Vec<Self>) -> Result<MaterializedRows> {
        self.flush()?;
        let mut parts: Vec<Vec<Interner>> = self.interners.into_iter().map(|interner| vec![interner]).collect();
        for mut other in later {
            other.flush()?;
            parts.iter_mut().zip(other.interners).for_each(|(parts, interner)| parts.push(interner));
            self.keys.append(&mut other.keys);
            self.payload.append(other.payload)?;
            self.rows_reservation.grow(other.rows_reservation.free());
        }
        if self.payload.len() > MAX_ROWS {
            return exec_err!("an input has {} rows; the most that can be held is {MAX_ROWS}", self.payload.len());
        }
        let join = |parts: Vec<Interner>| Column::concat(parts.into_iter().map(Interner::finish).collect());
        let sorted_keys = if self.is_long_lived { &self.keys[..] } else { &[] };
        let (columns, key_order) =
            rayon::join(|| parts.into_par_iter().filter_map(join).collect(), || key_order(sorted_keys));
        let (key_order, key_violations) = key_order?;
        let mut rows =
            Rows { key_order, repeats_key: key_violations.has_any(), ..Rows::unordered(self.payload.len(), columns) };
        if self.keeps_keys {
            rows.keys = self.keys;
        }
        self.rows_reservation.free();
        rows.reservation = Some(Arc::new(self.memory.reserve(rows.bytes()).map_err(from_engine)?));
        Ok(MaterializedRows { rows, key_violations, payload: self.payload })
    }
}

/// Reads all partitions of the left or the right input concurrently, and reports the progress.
pub async fn materialize(
    execution: &Execution,
    side: Side,
    partitions: Vec<SendableRecordBatchStream>,
) -> Result<MaterializedRows> {
    let input = execution.params.input(side);
    let (total, done) = (expected_rows(&**input).map(|rows| rows as u64), Arc::new(AtomicU64::new(0)));
    let overflow = Overflow::of(execution);
    let new_materializer = || {
        let mut materializer = Materializer::new(input.schema(), execution, true);
        materializer.payload.allow(overflow.clone());
        materializer
    };
    let read = |mut batches: SendableRecordBatchStream| {
        let (mut materializer, done, listener) =
            (new_materializer(), Arc::clone(&done), Arc::clone(&execution.listener));
        async move {
            while let Some(batch) = batches.try_next().await? {
                let rows = batch.num_rows() as u64;
                materializer.push(batch)?;
                listener.progress(&Progress::new("reading", done.fetch_add(rows, Relaxed) + rows, total));
            }
            Ok(materializer)
        }
    };
    let mut materializers = spawn_all(partitions.into_iter().map(read)).await?.into_iter();
    let first = materializers.next().unwrap_or_else(new_materializer);
    execution.cores.run(move || first.finish(materializers.collect())).await
}
