//! Sums up a clustering as its rows stream by.

use std::collections::BTreeMap;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{Float64Type, Int64Type};
use linkage_engine::entities::EXPLAINING_COLUMNS;
use linkage_io::error::Result;

use super::columns::{column, numbers, text};

const WEAKEST_CLUSTERS: usize = 5;
/// Of a larger cluster, the rows with the weakest best pairs are shown.
const MAX_SHOWN_ROWS: usize = 8;

#[derive(Default)]
pub struct ClusterSummary {
    /// The names of the table's own columns.
    pub columns: Vec<String>,
    /// The clusters go by the bits of their probability, which are ordered as its values are, and then by their id.
    /// This is present if the rows have their details.
    pub weakest: Option<BTreeMap<(u64, String), WeakCluster>>,
    /// The number of rows in clusters of each size.
    pub rows_by_size: BTreeMap<usize, usize>,
    /// The number of rows with each value of `change`.
    pub changes: BTreeMap<String, usize>,
}

#[derive(Default)]
pub struct WeakCluster {
    pub size: usize,
    pub rows: Vec<ClusteredRow>,
}

pub struct ClusteredRow {
    pub values: Vec<Option<String>>,
    /// The key of its best partner, with that pair's weight.
    pub partner: Option<(String, f64)>,
}

impl ClusterSummary {
    pub fn new(columns: Vec<String>, is_explained: bool) -> Self {
        Self { columns, weakest: is_explained.then(BTreeMap::new), ..Self::default() }
    }

    fn keep_weakest(&mut self, batch: &RecordBatch) -> Result<()> {
        let Some(weakest) = &mut self.weakest else { return Ok(()) };
        let [partners, details, probabilities] = EXPLAINING_COLUMNS;
        let (ids, Some(partners)) = (column(batch, "cluster_id")?, batch.column_by_name(partners)) else {
            return Ok(());
        };
        let details = column(batch, details)?.as_list::<i32>();
        let values = self.columns.iter().map(|name| column(batch, name)).collect::<Result<Vec<_>>>()?;
        for (row, probability) in numbers(batch, probabilities).into_iter().enumerate() {
            let Some(bits) = probability.map(f64::to_bits) else { continue };
            if weakest.len() == WEAKEST_CLUSTERS && weakest.last_key_value().is_some_and(|(last, _)| last.0 < bits) {
                continue;
            }
            let weight =
                || details.value(row).as_struct().column(2).as_primitive::<Float64Type>().values().iter().sum();
            let cluster = weakest.entry((bits, text(ids, row).unwrap_or_default())).or_default();
            cluster.size += 1;
            cluster.rows.push(ClusteredRow {
                values: values.iter().map(|column| text(column, row)).collect(),
                partner: text(partners, row).map(|key| (key, weight())),
            });
            let weight = |own: &ClusteredRow| own.partner.as_ref().map_or(f64::MIN, |partner| partner.1);
            cluster.rows.sort_by(|a, b| weight(a).total_cmp(&weight(b)).then(a.values.cmp(&b.values)));
            cluster.rows.truncate(MAX_SHOWN_ROWS);
            if weakest.len() > WEAKEST_CLUSTERS {
                weakest.pop_last();
            }
        }
        Ok(())
    }

    /// Returns for each row whether it shares its cluster.
    pub fn add(&mut self, batch: &RecordBatch, has_previous: bool) -> Result<Vec<Option<bool>>> {
        self.keep_weakest(batch)?;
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
