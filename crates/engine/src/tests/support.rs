//! Runs an operator to its result, as the SQL layer would.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::datatypes::{Float64Type, Schema};
use arrow::util::display::array_value_to_string;
use fastrand::Rng;

use crate::column::{Interner, Rows};
use crate::context::QueryContext;
use crate::context::SearchStrategy::{self, Auto, Exhaustive};
use crate::device::DeviceChoice::{self, Hybrid, Native, OpenCl};
use crate::device::Dispatcher;
use crate::error::{Error, Result};
use crate::link::InputColumn;
use crate::operator::{BuildInputs, Operator};
use crate::runtime::{Cancel, LogListener, Memory, MemoryPool};
use crate::select::{Condition, Selector, Wanted};
use crate::topk::Outcome;

pub type Backend = (DeviceChoice, SearchStrategy);

pub const BACKENDS: [Backend; 5] =
    [(Native, Auto), (Native, Exhaustive), (OpenCl(None), Auto), (OpenCl(None), Exhaustive), (Hybrid, Auto)];

pub fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Keys that are in order, shuffled, or often equal.
pub fn random_keys(random: &mut Rng, rows: usize) -> Vec<i64> {
    let mut keys: Vec<i64> = (0..rows as i64).collect();
    match random.u8(..3) {
        0 => random.shuffle(&mut keys),
        1 => keys.fill_with(|| random.i64(0..5)),
        _ => {}
    }
    keys
}

#[track_caller]
pub fn assert_same_rows(found: &[String], expected: &[String], what: &str) {
    let first_difference = found.iter().zip(expected).find(|(found, expected)| found != expected);
    assert_eq!(first_difference, None, "found and expected differ: {what}");
    assert_eq!(found.len(), expected.len(), "{what}");
}

/// A memory pool that tells what it has given out.
#[derive(Default)]
pub struct CountingPool {
    reserved: AtomicUsize,
    /// While it is not zero, this is the limit.
    pub limit: AtomicUsize,
    /// A small number makes a search go in segments.
    claims_to_be_free: Option<usize>,
}

impl CountingPool {
    pub fn claiming_to_have(free: usize) -> Self {
        Self { claims_to_be_free: Some(free), ..Self::default() }
    }

    pub fn reserved(&self) -> usize {
        self.reserved.load(Relaxed)
    }
}

impl MemoryPool for CountingPool {
    fn try_grow(&self, bytes: usize) -> Result<()> {
        if (1..self.reserved() + bytes).contains(&self.limit.load(Relaxed)) {
            return Err(Error::Memory("over the limit".to_owned()));
        }
        self.reserved.fetch_add(bytes, Relaxed);
        Ok(())
    }

    fn shrink(&self, bytes: usize) {
        assert!(self.reserved.fetch_sub(bytes, Relaxed) >= bytes, "more was given back than was reserved");
    }

    fn free(&self) -> Option<usize> {
        self.claims_to_be_free
    }
}

/// One input: a key for each row, and the columns that the operator reads.
#[derive(Clone)]
pub struct Table {
    pub keys: Vec<i64>,
    pub columns: Vec<ArrayRef>,
}

impl Table {
    /// A table whose keys are its rows' positions.
    pub fn of(columns: Vec<ArrayRef>) -> Self {
        Self { keys: (0..columns[0].len() as i64).collect(), columns }
    }

    pub fn rows(&self) -> Rows {
        let mut order: Vec<u32> = (0..self.keys.len() as u32).collect();
        order.sort_by_key(|&row| self.keys[row as usize]);
        let columns = self.columns.iter().map(|column| Interner::column_of(column).unwrap()).collect();
        Rows { key_order: (!order.is_sorted()).then_some(order), ..Rows::unordered(self.keys.len(), columns) }
    }

    /// Names the columns `c0`, `c1` and so on, with the same types on both sides.
    pub fn input_columns(&self) -> Vec<InputColumn> {
        let column = |(index, array): (usize, &ArrayRef)| InputColumn {
            names: [format!("c{index}"), format!("c{index}")],
            types: [array.data_type().clone(), array.data_type().clone()],
        };
        self.columns.iter().enumerate().map(column).collect()
    }
}

/// The arguments that every operator shares.
#[derive(Clone, Copy, Debug)]
pub struct Selection {
    pub top_k: usize,
    pub one_to_one: bool,
    /// `only_if` keeps the pairs whose positions add up to a multiple of this.
    pub modulus: usize,
}

impl Selection {
    pub fn top(top_k: usize) -> Self {
        Self { top_k, one_to_one: false, modulus: 1 }
    }

    pub fn random(random: &mut Rng, sparse_modulus: usize) -> Self {
        let one_to_one = random.u8(..5) == 0;
        Self {
            top_k: if one_to_one { 1 } else { pick(random, &[1, 1, 1, 2, 3, 20, usize::MAX]) },
            one_to_one,
            modulus: pick(random, &[1, 1, 1, 2, sparse_modulus]),
        }
    }
}

/// The result rows. A left row without a match has one row too.
pub struct Answer {
    /// The positions of each row's left and right input row.
    pub pairs: Vec<(usize, Option<usize>)>,
    pub added: RecordBatch,
    pub pairs_scored: u64,
    pub was_in_segments: bool,
}

impl Answer {
    /// Spells each row as its two positions and these columns, with `-` for NULL. Floats are multiplied by `scale`
    /// and cut to integers. The rows are sorted.
    pub fn spelled(&self, columns: &[&str], scale: f64) -> Vec<String> {
        let cell =
            |name: &str, row: usize| match (&self.added[name], self.added[name].as_primitive_opt::<Float64Type>()) {
                (column, _) if column.is_null(row) => "-".to_owned(),
                (_, Some(floats)) => ((floats.value(row) * scale) as i64).to_string(),
                (column, None) => array_value_to_string(column, row).unwrap(),
            };
        let spell = |(row, (left, right)): (usize, &(usize, Option<usize>))| {
            let cells: Vec<String> = columns.iter().map(|name| cell(name, row)).collect();
            format!("{left} {} {}", right.map_or("-".to_owned(), |right| right.to_string()), cells.join(" "))
        };
        let mut rows: Vec<String> = self.pairs.iter().enumerate().map(spell).collect();
        rows.sort();
        rows
    }
}

/// Some runs get so little device memory that the right side must go in partitions.
pub fn device_memory(random: &mut Rng) -> Option<usize> {
    pick(random, &[None, Some(1 << 20)])
}

/// Also checks that the run gives back all the memory that it reserved.
pub fn run(
    operator: &dyn Operator,
    tables: [&Table; 2],
    selection: Selection,
    backend: Backend,
    device_memory: Option<usize>,
) -> Answer {
    run_in(CountingPool::default(), operator, tables, selection, backend, device_memory)
}

pub fn run_in(
    pool: CountingPool,
    operator: &dyn Operator,
    tables: [&Table; 2],
    selection: Selection,
    (device, strategy): Backend,
    device_memory: Option<usize>,
) -> Answer {
    let pool = Arc::new(pool);
    let dispatcher = Dispatcher::new(device, device_memory).expect("the tests need an OpenCL device");
    let context = QueryContext::new(strategy, dispatcher, Memory::new(pool.clone()), Arc::new(LogListener));
    let answer = search(operator, tables, selection, Arc::new(context)).unwrap();
    assert_eq!(pool.reserved(), 0, "memory was not given back");
    answer
}

fn search(
    operator: &dyn Operator,
    tables: [&Table; 2],
    selection: Selection,
    context: Arc<QueryContext>,
) -> Result<Answer> {
    let ([left, right], cancel) = (tables.map(Table::rows), &Cancel::default());
    let right_positions: Vec<usize> = right.positions().collect();
    let whole_left = operator.needs_whole_left().then_some(&left);
    let matcher = operator.build(BuildInputs { right, left: whole_left, tables: &[], cancel }, &context)?;
    let probe = matcher.prepare(&left, &context.memory)?;

    let is_kept = |(&left, &right): (&u32, &u32)| {
        Some((left as usize + right_positions[right as usize]).is_multiple_of(selection.modulus))
    };
    let only_if = |left: &[u32], right: &[u32]| Ok(left.iter().zip(right).map(is_kept).collect::<BooleanArray>());
    let only_if = (selection.modulus > 1).then_some(&only_if as &Condition<'_>);
    let selector = Selector { probe: &*probe, only_if, only_pass: None, cancel };
    let wanted = Wanted { top_k: selection.top_k, one_to_one: selection.one_to_one, keeps_unmatched: true };
    let outcomes = selector.all_outcomes(&left, wanted, &context)?;

    let positions =
        |outcome: &Outcome| (outcome.left as usize, outcome.found.map(|found| right_positions[found.hit.row as usize]));
    Ok(Answer {
        pairs: outcomes.iter().map(positions).collect(),
        added: RecordBatch::try_new(Arc::new(Schema::new(operator.added_fields())), probe.added_columns(&outcomes)?)?,
        pairs_scored: context.progress.take_pairs_scored(),
        was_in_segments: probe.batch_size().is_in_segments(),
    })
}
