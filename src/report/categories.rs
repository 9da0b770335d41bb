//! The share of rows that are linked, for each value of the columns that have few. It shows whom a linkage misses.

use std::collections::BTreeMap;

use arrow::array::RecordBatch;

use super::columns::text;
use super::expected::Expected;

const MAX_VALUES: usize = 12;
/// In fewer rows for each value, a column of names would pass for a category.
const MIN_ROWS_PER_VALUE: usize = 20;

#[derive(Default)]
pub struct CategoryRates(Vec<Category>);

pub struct Category {
    position: usize,
    pub name: String,
    /// A gap is `None`.
    values: BTreeMap<Option<String>, Rate>,
}

/// The rows that have one value.
#[derive(Clone, Copy, Default)]
pub struct Rate {
    pub rows: usize,
    pub linked: usize,
    pub false_links: Expected,
}

impl Category {
    /// Whole numbers come in their own order, so that month 10 does not follow month 1.
    pub fn sorted_values(&self) -> Vec<(Option<&str>, Rate)> {
        let mut values: Vec<_> = self.values.iter().map(|(value, &counts)| (value.as_deref(), counts)).collect();
        values.sort_by_key(|(value, _)| value.and_then(|value| value.parse::<i64>().ok()));
        values
    }
}

impl CategoryRates {
    /// Each column is its position in the result, and its name.
    pub fn of(columns: impl Iterator<Item = (usize, String)>) -> Self {
        Self(columns.map(|(position, name)| Category { position, name, values: BTreeMap::new() }).collect())
    }

    /// `is_linked` is `None` for a result row that repeats an input row. `doubts` is empty, or has each row's chance
    /// of being a false link.
    pub fn add(&mut self, batch: &RecordBatch, is_linked: &[Option<bool>], doubts: &[f64]) {
        self.0.retain_mut(|category| {
            is_linked.iter().enumerate().all(|(row, is_linked)| {
                let rate = category.values.entry(text(batch.column(category.position), row)).or_default();
                rate.rows += usize::from(is_linked.is_some());
                rate.linked += usize::from(*is_linked == Some(true));
                doubts.get(row).inspect(|&&doubt| rate.false_links.add(doubt));
                category.values.len() <= MAX_VALUES + 1
            })
        });
    }

    pub fn categories(&self) -> impl Iterator<Item = &Category> {
        let rows = |category: &Category| {
            category.values.iter().filter(|own| own.0.is_some()).map(|own| own.1.rows).sum::<usize>()
        };
        self.0.iter().filter(move |own| own.values.len() > 1 && rows(own) >= MIN_ROWS_PER_VALUE * own.values.len())
    }
}
