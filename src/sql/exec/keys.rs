//! The keys of an input: their order, and whether they tell its rows apart.

use arrow::array::{Array, ArrayRef, RecordBatch, make_comparator};
use arrow::compute::{SortOptions, concat, sort_to_indices};
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use rayon::slice::ParallelSliceMut;

use super::execution::Execution;
use crate::findings::{Finding, Subject, When};
use crate::sql::logical::InputLayout;

/// The audit must not crowd out the search, and an endless input must not grow it without end.
const MOST_AUDIT_BYTES: usize = 1 << 30;
const AUDIT_PART_OF_LIMIT: usize = 6;

#[derive(Clone, Copy, Default)]
pub struct KeyFaults {
    nulls: usize,
    /// Rows whose key an earlier row has.
    repeats: usize,
}

impl KeyFaults {
    pub fn is_any(self) -> bool {
        self.nulls + self.repeats > 0
    }

    /// The functions within one table refuse such keys, and sums have no use for keys.
    pub fn report(self, execution: &Execution, subject: Subject) {
        for (count, fault) in [(self.nulls, "NULL as the key"), (self.repeats, "the key of an earlier row")] {
            let text = format!(
                "{fault}, so the key cannot tell which row a result means. Name a unique column with id => ..."
            );
            if execution.recipe.spec.keeps_unmatched {
                execution.findings.add(Finding::rows(subject, When::Any, count, 0, text));
            }
        }
    }
}

/// Positions by ascending key, with NULL last and equal keys in input order. `None` if sorted already.
pub fn key_order(keys: &[ArrayRef]) -> Result<(Option<Vec<u32>>, KeyFaults)> {
    if keys.is_empty() {
        return Ok((None, KeyFaults::default()));
    }
    let keys = concat(&keys.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>())?;
    let options = SortOptions { descending: false, nulls_first: false };
    let compare = make_comparator(&keys, &keys, options)?;
    let nulls = keys.logical_null_count();
    let faults = |equal_neighbours: usize| KeyFaults { nulls, repeats: equal_neighbours - nulls.saturating_sub(1) };
    let mut equal_neighbours = 0;
    let neighbours = (1..keys.len()).map(|row| compare(row - 1, row));
    if neighbours.inspect(|order| equal_neighbours += usize::from(order.is_eq())).all(|order| order.is_le()) {
        return Ok((None, faults(equal_neighbours)));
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
    let mut equal_neighbours = 0;
    for equal in order.chunk_by_mut(|a, b| by_key(a, b).is_eq()).filter(|equal| equal.len() > 1) {
        equal.sort_unstable();
        equal_neighbours += equal.len() - 1;
    }
    Ok((Some(order), faults(equal_neighbours)))
}

/// Counts the faults of keys that are never held together, by their hashes. Past its share of the
/// memory, it finds repeats only within runs of rows.
pub struct KeyAudit {
    hashes: Vec<u64>,
    faults: KeyFaults,
    most_bytes: usize,
    reservation: MemoryReservation,
}

impl KeyAudit {
    pub fn new(execution: &Execution) -> Self {
        let most_bytes =
            execution.memory_limit.map_or(usize::MAX, |limit| limit / AUDIT_PART_OF_LIMIT).min(MOST_AUDIT_BYTES);
        Self {
            hashes: Vec::new(),
            faults: KeyFaults::default(),
            most_bytes,
            reservation: execution.reservation.new_empty(),
        }
    }

    pub fn add(&mut self, batch: &RecordBatch) {
        let Some(keys) = InputLayout::of(batch.schema_ref()).key.map(|index| batch.column(index)) else { return };
        let mut hashes = vec![0; keys.len()];
        // A key of a type without a hash goes unchecked.
        if create_hashes([keys], &RandomState::default(), &mut hashes).is_err() {
            return;
        }
        let bytes = size_of_val(&hashes[..]);
        if self.reservation.size() + bytes > self.most_bytes || self.reservation.try_grow(bytes).is_err() {
            self.end_run();
        }
        let nulls = keys.logical_nulls();
        self.faults.nulls += keys.logical_null_count();
        self.hashes.extend(
            (0..keys.len())
                .filter(|&row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)))
                .map(|row| hashes[row]),
        );
    }

    fn end_run(&mut self) {
        let mut hashes = std::mem::take(&mut self.hashes);
        hashes.par_sort_unstable();
        self.faults.repeats += hashes.windows(2).filter(|pair| pair[0] == pair[1]).count();
        self.reservation.free();
    }

    pub fn take_faults(&mut self) -> KeyFaults {
        self.end_run();
        std::mem::take(&mut self.faults)
    }
}
