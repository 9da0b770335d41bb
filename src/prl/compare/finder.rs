//! Indexes over a dictionary, which find the values that may pass a test.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;

use crate::column::{Column, Rows, Strings};
use crate::error::Result;
use crate::ngram::NgramMatch;
use crate::operator::{HitBudget, Inputs, Matcher, Operator, Request};
use crate::prl::model::{Test, TestKind};
use crate::run::{Cancel, Run};

/// Built when first needed, by a test's kind and limit.
#[derive(Default)]
pub struct Finders(Mutex<HashMap<(TestKind, u64), Arc<Finder>>>);

pub enum Finder {
    Keyed(KeyedFinder),
    /// The text operator, with the values as its right rows.
    Ngram(Arc<dyn Matcher>),
}

pub struct KeyedFinder {
    test: Test,
    /// 32 bits of a key above a value's code, ascending.
    entries: Vec<u64>,
    /// Where the entries start for each value of their highest bits.
    starts: Vec<u32>,
    shift: u32,
}

impl Finders {
    /// It builds on the thread pool, and so must not be called from one of its threads.
    pub fn of(&self, test: Test, values: &Strings, run: &Arc<Run>, cancel: &Cancel) -> Result<Arc<Finder>> {
        let (mut finders, name) = (self.0.lock(), (test.kind, test.limit.to_bits()));
        if let Some(finder) = finders.get(&name) {
            return Ok(Arc::clone(finder));
        }
        let finder =
            if test.kind == TestKind::Ngram {
                let operator = NgramMatch { threshold: test.limit, ..NgramMatch::default() };
                Finder::Ngram(operator.build(
                    Inputs { right: rows_of(values.iter()), left: None, tables: &[], cancel },
                    &run.side_run(),
                )?)
            } else {
                Finder::Keyed(KeyedFinder::build(test, values, run)?)
            };
        Ok(Arc::clone(finders.entry(name).or_insert(Arc::new(finder))))
    }
}

fn rows_of<'a>(texts: impl Iterator<Item = &'a str>) -> Rows {
    let column = Column::of(texts.map(Some));
    Rows::unordered(column.len(), vec![column])
}

impl Finder {
    /// Appends to each value's list the codes that may pass the test with it.
    pub fn find(&self, values: &[&str], codes: &mut [Vec<u32>], cancel: &Cancel) -> Result<()> {
        match self {
            Self::Keyed(finder) => values.par_iter().zip(codes).for_each(|(value, codes)| finder.find(value, codes)),
            Self::Ngram(matcher) => {
                let request = Request { k: usize::MAX, pass: 0, budget: &HitBudget::new(usize::MAX), cancel };
                let rows: Vec<u32> = (0..values.len() as u32).collect();
                let lists = Arc::clone(matcher).prepare(&rows_of(values.iter().copied()))?.search(&rows, &request)?;
                codes.iter_mut().zip(lists).for_each(|(codes, hits)| codes.extend(hits.iter().map(|hit| hit.row)));
            }
        }
        Ok(())
    }
}

fn high_bits(key: u64) -> u64 {
    (key ^ key >> 31).wrapping_mul(0x9E37_79B9_7F4A_7C15) & !u64::from(u32::MAX)
}

impl KeyedFinder {
    fn build(test: Test, values: &Strings, run: &Run) -> Result<Self> {
        let add_keys = |mut entries: Vec<u64>, code: usize| {
            test.keys(values.get(code), false, &mut |key| entries.push(high_bits(key) | code as u64));
            entries
        };
        let mut entries = (1..values.len()).into_par_iter().fold(Vec::new, add_keys).collect::<Vec<_>>().concat();
        run.reserve(entries.len() * (size_of::<u64>() + 1))?;
        entries.par_sort_unstable();
        entries.dedup();
        let bits = (entries.len() / 8).max(2).ilog2();
        let mut starts = vec![0; (1 << bits) + 1];
        entries.iter().for_each(|entry| starts[(entry >> (64 - bits)) as usize + 1] += 1);
        for bucket in 1..starts.len() {
            starts[bucket] += starts[bucket - 1];
        }
        Ok(Self { test, entries, starts, shift: 64 - bits })
    }

    fn find(&self, value: &str, codes: &mut Vec<u32>) {
        self.test.keys(value, true, &mut |key| {
            let (key, bucket) = (high_bits(key), (high_bits(key) >> self.shift) as usize);
            let entries = &self.entries[self.starts[bucket] as usize..self.starts[bucket + 1] as usize];
            codes.extend(entries.iter().filter(|&&entry| entry >> 32 == key >> 32).map(|&entry| entry as u32));
        });
    }
}
