//! A generated job for each kernel, run through its operator.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, Int64Array, StringArray};
use arrow::datatypes::DataType;
use fastrand::Rng;

use crate::column::{Interner, Rows};
use crate::context::{QueryContext, SearchStrategy};
use crate::device::Dispatcher;
use crate::device::opencl::{Device, KernelSource};
use crate::error::Result;
use crate::link::imported::no_importer;
use crate::link::kernel::{CANDIDATES_KERNEL, SCAN_KERNEL, SIEVE_KERNEL};
use crate::link::model::ComparisonCall;
use crate::link::model::{Minimums, Model, Reading};
use crate::link::{InputColumn, Link, LinkOptions, Rule};
use crate::ngram::{BITS_KERNEL, FILTER_KERNEL, MERGE_KERNEL, NgramMatch};
use crate::operator::{BuildInputs, Operator, Probe, Request};
use crate::runtime::{Cancel, Listener, LogListener, Memory};
use crate::text::FilterForm;
use crate::topk::Hit;

pub type Hits = Vec<Vec<Hit>>;

#[derive(Clone, Copy)]
pub enum Size {
    #[cfg(test)]
    Rows(usize, usize),
    ForCpu,
    ForGpu,
}

impl Size {
    pub fn for_device(device: &Device) -> Self {
        if device.is_cpu { Self::ForCpu } else { Self::ForGpu }
    }
}

pub struct Workload {
    pub kernel: &'static KernelSource,
    strategy: SearchStrategy,
    /// The numbers of left and right rows that take a CPU about a tenth of a second.
    rows: (usize, usize),
    operator: fn() -> Result<Box<dyn Operator>>,
    columns: fn(&[Record]) -> Vec<ArrayRef>,
}

pub static WORKLOADS: [Workload; 6] = [
    Workload {
        kernel: &SCAN_KERNEL,
        strategy: SearchStrategy::Exhaustive,
        rows: (2048, 200_000),
        operator: || link(&[], exact),
        columns: fields,
    },
    Workload {
        kernel: &CANDIDATES_KERNEL,
        strategy: SearchStrategy::Exhaustive,
        rows: (8192, 600_000),
        operator: || link(&[0, 1], exact),
        columns: fields,
    },
    Workload {
        kernel: &SIEVE_KERNEL,
        strategy: SearchStrategy::Exhaustive,
        rows: (512, 200_000),
        operator: || link(&[], fuzzy),
        columns: fields,
    },
    Workload {
        kernel: &FILTER_KERNEL,
        strategy: SearchStrategy::Auto,
        rows: (8192, 100_000),
        operator: ngram,
        columns: names,
    },
    Workload {
        kernel: &MERGE_KERNEL,
        strategy: SearchStrategy::Exhaustive,
        rows: (256, 8192),
        operator: ngram,
        columns: names,
    },
    Workload {
        kernel: &BITS_KERNEL,
        strategy: SearchStrategy::Auto,
        rows: (4096, 50_000),
        operator: || Ok(Box::new(NgramMatch { filters: Some([FilterForm::Binary; 2]), ..NgramMatch::default() })),
        columns: filters,
    },
];

/// For each field, the number of its values and the share of rows that have one.
const FIELDS: [(f64, f64); 10] = [
    (1e5, 1.0),
    (1e4, 1.0),
    (1e5, 0.3),
    (1e4, 0.3),
    (1e5, 0.05),
    (30.0, 1.0),
    (12.0, 1.0),
    (90.0, 1.0),
    (2.0, 1.0),
    (2e3, 0.95),
];

/// A generated row. It has the values of this `person`, but the share `change` of them is drawn afresh.
struct Record {
    person: u64,
    change: f64,
}

impl Record {
    fn value(&self, field: usize, values: f64, share: f64) -> Option<i64> {
        let random = &mut Rng::with_seed(Rng::with_seed(self.person << 8 | field as u64).u64(..));
        let draws = [random.f64(), random.f64()];
        let draw = draws[usize::from(random.f64() < self.change)];
        // Low values are the common ones, as with names.
        (random.f64() < share).then(|| (20.0 * ((values / 20.0 + 1.0).powf(draw) - 1.0)) as i64)
    }
}

fn fields(records: &[Record]) -> Vec<ArrayRef> {
    let column = |(field, &(values, share))| {
        Arc::new(records.iter().map(|record| record.value(field, values, share)).collect::<Int64Array>()) as ArrayRef
    };
    FIELDS.iter().enumerate().map(column).collect()
}

fn names(records: &[Record]) -> Vec<ArrayRef> {
    let word = |number: i64| {
        let random = &mut Rng::with_seed(number as u64);
        (0..random.usize(3..10))
            .filter_map(|_| random.choice(*b"eeaaioonnrsstlcdmpuh"))
            .map(char::from)
            .collect::<String>()
    };
    let name = |record: &Record| {
        (0..6).filter_map(|place| record.value(place, 2e4, 0.7)).map(word).collect::<Vec<_>>().join(" ")
    };
    vec![Arc::new(StringArray::from_iter_values(records.iter().map(name)))]
}

/// Each value sets its own bits, so that about half of a filter's are set.
fn filters(records: &[Record]) -> Vec<ArrayRef> {
    let filter = |record: &Record| {
        let mut bytes = [0; 128];
        for (place, value) in (0..6).filter_map(|place| Some((place, record.value(place, 2e4, 0.95)?))) {
            let random = &mut Rng::with_seed((value as u64) << 8 | place as u64);
            (0..120).for_each(|_| bytes[random.u32(..128) as usize] |= 1u8 << random.u8(..8));
        }
        bytes
    };
    vec![Arc::new(BinaryArray::from_iter_values(records.iter().map(filter)))]
}

fn exact(column: &str) -> ComparisonCall {
    ComparisonCall { m: Some(vec![0.95]), ..ComparisonCall::new("exact", column) }
}

fn fuzzy(column: &str) -> ComparisonCall {
    let (m, u) = (Some(vec![0.9, 0.099, 0.001]), Some(vec![0.01, 0.03, 0.96]));
    ComparisonCall { thresholds: Some(vec![1.0]), m, u, ..ComparisonCall::new("number", column) }
}

fn link(blocked_on: &[usize], call: fn(&str) -> ComparisonCall) -> Result<Box<dyn Operator>> {
    let names = || (0..FIELDS.len()).map(|field| field.to_string());
    let comparisons = names().map(|name| call(&name).comparison()).collect::<Result<_>>()?;
    let options = LinkOptions {
        columns: names()
            .map(|name| InputColumn { names: [name.clone(), name], types: [DataType::Int64, DataType::Int64] })
            .collect(),
        model: Model { comparisons, ..Model::default() },
        rules: blocked_on
            .iter()
            .map(|&field| Rule {
                sql: field.to_string(),
                columns: vec![field],
                reading: Reading::Plain,
                is_mirror: false,
            })
            .collect(),
        minimums: Minimums { probability: None, weight: Some(5.0) },
        ..LinkOptions::default()
    };
    Ok(Box::new(Link::new(options, no_importer)))
}

fn ngram() -> Result<Box<dyn Operator>> {
    Ok(Box::new(NgramMatch { threshold: 0.6, ..NgramMatch::default() }))
}

/// A workload, ready to be searched again and again.
pub struct Bench {
    probe: Box<dyn Probe>,
    rows: Vec<u32>,
}

impl Workload {
    pub fn bench(&self, size: Size, dispatcher: Dispatcher, listener: Option<Arc<dyn Listener>>) -> Result<Bench> {
        let (left_rows, right_rows) = match size {
            #[cfg(test)]
            Size::Rows(left, right) => (left, right),
            Size::ForCpu => self.rows,
            Size::ForGpu => (4 * self.rows.0, 2 * self.rows.1),
        };
        let rows = |records: Vec<Record>| -> Result<Rows> {
            let columns = (self.columns)(&records).iter().map(Interner::column_of).collect::<Result<_>>()?;
            Ok(Rows::unordered(records.len(), columns))
        };
        // Every tenth right row repeats its neighbour, which makes ties. Half of the left rows are strangers.
        let right = rows(
            (0..right_rows as u64).map(|row| Record { person: row - u64::from(row % 10 == 9), change: 0.0 }).collect(),
        )?;
        let left = rows(
            (0..left_rows)
                .map(|row| Record { person: (2 * row * right_rows / left_rows + row % 7) as u64, change: 0.15 })
                .collect(),
        )?;

        let listener = listener.unwrap_or(Arc::new(LogListener));
        let context = Arc::new(QueryContext::new(self.strategy, dispatcher, Memory::default(), listener));
        let matcher = (self.operator)()?
            .build(BuildInputs { right, left: Some(&left), tables: &[], cancel: &Cancel::default() }, &context)?;
        Ok(Bench { probe: matcher.prepare(&left, &context.memory)?, rows: (0..left_rows as u32).collect() })
    }
}

impl Bench {
    /// A witness of a tie may be any tied row, so only its score is kept.
    pub fn search(&self, k: usize) -> Result<Hits> {
        let mut lists = self.probe.search(&self.rows, &Request::unlimited(k, &Cancel::default()))?;
        lists.iter_mut().filter_map(|hits| hits.get_mut(k)).for_each(|witness| witness.row = 0);
        Ok(lists)
    }
}
