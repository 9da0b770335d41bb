//! The argument `previous`: the clusters that rows had before a delivery.

use serde::{Deserialize, Serialize};

use super::decisions::DecidedPair;
use super::disjoint_sets::DisjointSets;
use crate::column::{Rows, StringSet};
use crate::error::{Result, invalid};
use crate::text::{fold_into, western_digits};

/// Positions among an operator's columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PreviousColumns {
    /// The row's `cluster_id` so far. A new row has none.
    pub id: usize,
    /// Whether the row is new, or replaces one that had other values.
    pub is_delivered: usize,
    /// The row's `change` so far.
    pub change: usize,
    /// Those of the argument `agree_in`.
    pub agree_in: Vec<usize>,
}

/// The value of `change` for a row that a person should look at.
pub const CONFLICT: &str = "conflict";

/// Rows are numbered in the order of their keys.
pub struct Previous {
    pub ids: StringSet,
    /// For each row, the number of its id, or `None` if it is new.
    pub clusters: Vec<Option<u32>>,
    pub is_delivered: Vec<bool>,
    pub was_conflict: Vec<bool>,
    /// For each row, whether its cluster holds two values in a column of `agree_in`.
    pub disagrees: Vec<bool>,
}

impl Previous {
    pub fn read(rows: &Rows, columns: &PreviousColumns) -> Result<Self> {
        let in_key_order = |column: usize| {
            let texts: Vec<&str> = rows.columns[column].texts().collect();
            rows.positions().map(move |position| texts[position])
        };
        let mut ids = StringSet::default();
        let clusters: Vec<_> = in_key_order(columns.id).map(|id| (!id.is_empty()).then(|| ids.insert(id))).collect();
        let is_delivered: Vec<bool> = in_key_order(columns.is_delivered).map(|flag| flag == "true").collect();
        if clusters.iter().zip(&is_delivered).any(|(cluster, is_delivered)| cluster.is_none() && !is_delivered) {
            invalid!("previous has a row without a cluster_id");
        }
        let mut has_two_values = vec![false; ids.len()];
        for &column in &columns.agree_in {
            let mut first_values = vec![None; ids.len()];
            let values = clusters.iter().zip(value_numbers(rows, column)).filter(|&(_, value)| value != 0);
            for (cluster, value) in values.filter_map(|(cluster, value)| Some(((*cluster)? as usize, value))) {
                has_two_values[cluster] |= *first_values[cluster].get_or_insert(value) != value;
            }
        }
        let disagrees =
            clusters.iter().map(|cluster| cluster.is_some_and(|own| has_two_values[own as usize])).collect();
        let was_conflict = in_key_order(columns.change).map(|change| change == CONFLICT).collect();
        Ok(Self { ids, clusters, is_delivered, was_conflict, disagrees })
    }

    /// The same for only these rows, which are numbered anew.
    pub fn take(&self, rows: &[u32]) -> Self {
        let mut ids = StringSet::default();
        let mut renumber = |id: u32| ids.insert(self.ids.strings().get(id as usize));
        let clusters = rows.iter().map(|&row| self.clusters[row as usize].map(&mut renumber)).collect();
        let [is_delivered, was_conflict, disagrees] = [&self.is_delivered, &self.was_conflict, &self.disagrees]
            .map(|flags| rows.iter().map(|&row| flags[row as usize]).collect());
        Self { ids, clusters, is_delivered, was_conflict, disagrees }
    }

    /// For each row, whether its pairs can change a cluster.
    pub fn open_rows(&self, decided: &[DecidedPair]) -> Vec<bool> {
        self.is_delivered
            .iter()
            .zip(self.reopened(decided))
            .map(|(&is_delivered, is_reopened)| is_delivered || is_reopened)
            .collect()
    }

    /// Pairs each old row that `is_wanted` takes with the first such row of its cluster.
    pub fn edges(&self, is_wanted: impl Fn(u32) -> bool) -> impl Iterator<Item = [u32; 2]> {
        let mut first_rows = vec![None; self.ids.len()];
        let wanted = self.old_rows().filter(move |&(row, _)| is_wanted(row));
        wanted.map(move |(row, cluster)| [*first_rows[cluster as usize].get_or_insert(row), row])
    }

    /// Merges the rows of each old cluster, as far as `is_wanted` takes them.
    pub fn unite(&self, sets: &mut DisjointSets, is_wanted: impl Fn(u32) -> bool) {
        self.edges(is_wanted).for_each(|edge| sets.unite(edge));
    }

    /// Lists the rows that had a cluster, each with that.
    pub fn old_rows(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..).zip(&self.clusters).filter_map(|(row, cluster)| Some((row, (*cluster)?)))
    }

    /// For each row, whether its cluster must be taken apart, because a no would otherwise lie within one cluster, or
    /// because it breaks `agree_in`.
    pub fn reopened(&self, decided: &[DecidedPair]) -> Vec<bool> {
        if decided.iter().all(|pair| pair.is_match) {
            return self.disagrees.clone();
        }
        let mut sets = DisjointSets::new(self.clusters.len());
        self.unite(&mut sets, |_| true);
        decided.iter().filter(|pair| pair.is_match).for_each(|pair| sets.unite(pair.rows));
        let (first_rows, mut is_reopened) = (sets.first_rows(), vec![false; self.clusters.len()]);
        for pair in decided.iter().filter(|pair| !pair.is_match) {
            let [a, b] = pair.rows.map(|row| first_rows[row as usize]);
            is_reopened[a as usize] |= a == b;
        }
        first_rows
            .iter()
            .zip(&self.disagrees)
            .map(|(&first, &disagrees)| is_reopened[first as usize] || disagrees)
            .collect()
    }
}

/// Numbers each row's value in a column, in the order of the keys. Letter case and outer spaces do not count, and a gap
/// has 0.
pub fn value_numbers(rows: &Rows, column: usize) -> Vec<u32> {
    let (column, mut numbers, mut folded) = (&rows.columns[column], StringSet::default(), String::new());
    let number = |text: &str| {
        fold_into(western_digits(text).trim(), &mut folded);
        if folded.is_empty() { 0 } else { numbers.insert(&folded) }
    };
    let mut by_position = vec![0; rows.len];
    column.translate(&Vec::from_iter(column.values().iter().map(number)), &mut by_position);
    rows.positions().map(|position| by_position[position]).collect()
}
