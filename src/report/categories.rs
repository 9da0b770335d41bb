//! The share of rows that are linked, for each value of the columns that have few. It shows whom a linkage misses.

use std::collections::BTreeMap;

use arrow::array::RecordBatch;

use super::columns::text;

const MAX_VALUES: usize = 12;
/// In fewer rows for each value, a column of names would pass for a category.
const MIN_ROWS_PER_VALUE: usize = 20;

#[derive(Default)]
pub struct CategoryRates(Vec<Category>);

pub struct Category {
    position: usize,
    pub name: String,
    /// For each value, its rows and how many of those are linked. A gap is `None`.
    values: BTreeMap<Option<String>, [usize; 2]>,
}

impl Category {
    /// Whole numbers come in their own order, so that month 10 does not follow month 1.
    pub fn sorted_values(&self) -> Vec<(Option<&str>, [usize; 2])> {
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

    /// `is_linked` is `None` for a result row that repeats an input row.
    pub fn add(&mut self, batch: &RecordBatch, is_linked: &[Option<bool>]) {
        self.0.retain_mut(|category| {
            is_linked.iter().enumerate().all(|(row, is_linked)| {
                if let Some(is_linked) = is_linked {
                    let [rows, linked] = category.values.entry(text(batch.column(category.position), row)).or_default();
                    (*rows, *linked) = (*rows + 1, *linked + usize::from(*is_linked));
                }
                category.values.len() <= MAX_VALUES + 1
            })
        });
    }

    pub fn categories(&self) -> impl Iterator<Item = &Category> {
        let rows = |category: &Category| {
            category.values.iter().filter(|own| own.0.is_some()).map(|own| own.1[0]).sum::<usize>()
        };
        self.0.iter().filter(move |own| own.values.len() > 1 && rows(own) >= MIN_ROWS_PER_VALUE * own.values.len())
    }
}
