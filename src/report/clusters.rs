//! Sums up a clustering as its rows stream by.

use std::collections::BTreeMap;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use linkage_io::error::Result;

use super::columns::{column, text};

#[derive(Default)]
pub struct ClusterSummary {
    /// The number of rows in clusters of each size.
    pub rows_by_size: BTreeMap<usize, usize>,
    /// The number of rows with each value of `change`.
    pub changes: BTreeMap<String, usize>,
}

impl ClusterSummary {
    /// Returns for each row whether it shares its cluster.
    pub fn add(&mut self, batch: &RecordBatch, has_previous: bool) -> Result<Vec<Option<bool>>> {
        let sizes = column(batch, "cluster_size")?.as_primitive::<Int64Type>().values();
        sizes.iter().for_each(|&size| *self.rows_by_size.entry(size as usize).or_default() += 1);
        if has_previous {
            let changes = column(batch, "change")?;
            (0..batch.num_rows())
                .filter_map(|row| text(changes, row))
                .for_each(|own| *self.changes.entry(own).or_default() += 1);
        }
        Ok(sizes.iter().map(|&size| Some(size > 1)).collect())
    }

    /// The numbers of clusters and of rows, among the clusters of these sizes.
    pub fn count(&self, sizes: impl std::ops::RangeBounds<usize>) -> [usize; 2] {
        self.rows_by_size
            .range(sizes)
            .fold([0, 0], |[clusters, all], (size, rows)| [clusters + rows / size, all + rows])
    }
}
