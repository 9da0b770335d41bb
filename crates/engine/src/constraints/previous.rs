//! The argument `previous`: the clusters that rows had before a delivery.

use serde::{Deserialize, Serialize};

use super::decisions::DecidedPair;
use super::disjoint_sets::DisjointSets;
use crate::column::{Rows, StringSet};
use crate::error::{Result, invalid};

/// Positions among an operator's columns.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PreviousColumns {
    /// The row's `cluster_id` so far. A new row has none.
    pub id: usize,
    /// Whether the row is new, or replaces one that had other values.
    pub is_delivered: usize,
}

/// Rows are numbered in the order of their keys.
pub struct Previous {
    pub ids: StringSet,
    /// For each row, the number of its id, or `None` if it is new.
    pub clusters: Vec<Option<u32>>,
    pub is_delivered: Vec<bool>,
}

impl Previous {
    pub fn read(rows: &Rows, columns: PreviousColumns) -> Result<Self> {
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
        Ok(Self { ids, clusters, is_delivered })
    }

    /// The same for only these rows, which are numbered anew.
    pub fn take(&self, rows: &[u32]) -> Self {
        let mut ids = StringSet::default();
        let mut renumber = |id: u32| ids.insert(self.ids.strings().get(id as usize));
        let clusters = rows.iter().map(|&row| self.clusters[row as usize].map(&mut renumber)).collect();
        Self { ids, clusters, is_delivered: rows.iter().map(|&row| self.is_delivered[row as usize]).collect() }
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

    /// For each row, whether its cluster must be taken apart, because a no would otherwise lie within one cluster.
    pub fn reopened(&self, decided: &[DecidedPair]) -> Vec<bool> {
        let mut is_reopened = vec![false; self.clusters.len()];
        if decided.iter().all(|pair| pair.is_match) {
            return is_reopened;
        }
        let mut sets = DisjointSets::new(self.clusters.len());
        self.unite(&mut sets, |_| true);
        decided.iter().filter(|pair| pair.is_match).for_each(|pair| sets.unite(pair.rows));
        let first_rows = sets.first_rows();
        for pair in decided.iter().filter(|pair| !pair.is_match) {
            let [a, b] = pair.rows.map(|row| first_rows[row as usize]);
            is_reopened[a as usize] |= a == b;
        }
        first_rows.iter().map(|&first| is_reopened[first as usize]).collect()
    }
}
