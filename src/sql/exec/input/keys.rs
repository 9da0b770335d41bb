//! Sorts the rows of an input by their key, and counts the keys that are NULL or repeated.

use arrow::array::{Array, ArrayRef, RecordBatch, make_comparator};
use arrow::compute::{SortOptions, concat, sort_to_indices};
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use linkage_engine::runtime::{Code, Diagnostic, Subject, When};
use rayon::slice::ParallelSliceMut;

use crate::sql::exec::execution::Execution;
use crate::sql::logical::InputLayout;

/// A [`KeyChecker`] takes at most this many bytes, so that an unbounded input cannot grow it for ever.
const MAX_CHECKER_BYTES: usize = 1 << 30;
/// It also takes at most the memory limit divided by this, so that it does not crowd out the search.
const CHECKER_MEMORY_DIVISOR: usize = 6;

#[derive(Clone, Copy, Default)]
pub struct KeyViolations {
    nulls: usize,
    /// The number of rows that have the same key as an earlier row.
    repeats: usize,
}

impl KeyViolations {
    pub fn has_any(self) -> bool {
        self.nulls + self.repeats > 0
    }

    /// Adds the counts to the diagnostics, but only for functions that work like a left join. The self-joins
    /// refuse such keys with an error, and summaries have no use for keys.
    pub fn report(self, execution: &Execution, subject: Subject) {
        if !execution.params.spec.keeps_unmatched {
            return;
        }
        for (count, violation) in [(self.nulls, "NULL as the key"), (self.repeats, "the key of an earlier row")] {
            let text = format!(
                "{violation}, so the key cannot tell which row a result means. Name a unique column with id => ..."
            );
            execution.diagnostics.add(Diagnostic::rows(Code::BadKeys, subject, When::Any, count, 0, text));
        }
    }
}

/// Returns the rows' positions by ascending key, with NULL last and equal keys in input order. The order is
/// `None` if the rows are sorted already.
pub fn key_order(keys: &[ArrayRef]) -> Result<(Option<Vec<u32>>, KeyViolations)> {
    if keys.is_empty() {
        return Ok((None, KeyViolations::default()));
    }
    let keys = concat(&keys.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>())?;
    let options = SortOptions { descending: false, nulls_first: false };
    let compare = make_comparator(&keys, &keys, options)?;
    let nulls = keys.logical_null_count();
    let violations =
        |equal_neighbours: usize| KeyViolations { nulls, repeats: equal_neighbours - nulls.saturating_sub(1) };
    let mut equal_neighbours = 0;
    let neighbours = (1..keys.len()).map(|row| compare(row - 1, row));
    if neighbours.inspect(|order| equal_neighbours += usize::from(order.is_eq())).all(|order| order.is_le()) {
        return Ok((None, violations(equal_neighbours)));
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
    Ok((Some(order), violations(equal_neighbours)))
}

/// Counts the violations among keys that are never in memory together, by keeping their hashes.
///
/// When the hashes outgrow its memory it starts afresh, so it then finds only the repeats within each
/// stretch of rows.
pub struct KeyChecker {
    hashes: Vec<u64>,
    violations: KeyViolations,
    max_bytes: usize,
    reservation: MemoryReservation,
}

impl KeyChecker {
    pub fn new(execution: &Execution) -> Self {
        let max_bytes =
            execution.memory_limit.map_or(usize::MAX, |limit| limit / CHECKER_MEMORY_DIVISOR).min(MAX_CHECKER_BYTES);
        Self {
            hashes: Vec::new(),
            violations: KeyViolations::default(),
            max_bytes,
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
        if self.reservation.size() + bytes > self.max_bytes || self.reservation.try_grow(bytes).is_err() {
            self.count_repeats_and_clear();
        }
        let nulls = keys.logical_nulls();
        self.violations.nulls += keys.logical_null_count();
        self.hashes.extend(
            (0..keys.len())
                .filter(|&row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)))
                .map(|row| hashes[row]),
        );
    }

    fn count_repeats_and_clear(&mut self) {
        let mut hashes = std::mem::take(&mut self.hashes);
        hashes.par_sort_unstable();
        self.violations.repeats += hashes.windows(2).filter(|pair| pair[0] == pair[1]).count();
        self.reservation.free();
    }

    pub fn take_violations(&mut self) -> KeyViolations {
        self.count_repeats_and_clear();
        std::mem::take(&mut self.violations)
    }
}
