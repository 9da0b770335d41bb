//! Says why each row is in its cluster, and how firmly each cluster holds together.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, RecordBatch, StringArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, Float64Type};

use super::found_pairs::FoundPairs;
use crate::column::Strings;
use crate::constraints::DisjointSets;
use crate::error::{Error, Result};
use crate::link::details_field;

pub const EXPLAINING_COLUMNS: [&str; 3] = ["linked_to", "details", "cluster_probability"];

/// Rows are numbered in the order of their keys.
pub struct Explanation {
    /// For each row, its best partner within its cluster, and their pair's place in `details`.
    partners: Vec<Option<[u32; 2]>>,
    /// For each row, the probability of its cluster's weakest join.
    probabilities: Vec<Option<f64>>,
    details: ArrayRef,
    keys: Strings,
}

impl Explanation {
    /// The partner's key is text here.
    pub fn fields() -> [Field; 3] {
        let [partner, _, probability] = EXPLAINING_COLUMNS;
        [Field::new(partner, DataType::Utf8, true), details_field(), Field::new(probability, DataType::Float64, true)]
    }

    /// `table` is that of the `found` pairs, and has their `probability`, `weight` and `details`.
    pub fn of(found: &FoundPairs, table: &RecordBatch, first_rows: &[u32], keys: Strings) -> Result<Self> {
        let column = |name: &str| {
            table.column_by_name(name).ok_or_else(|| Error::Other(format!("the pairs lack {name}").into()))
        };
        let [probabilities, weights] =
            [column("probability")?, column("weight")?].map(|numbers| numbers.as_primitive::<Float64Type>().values());
        let all = found.pairs.iter().zip(&found.sources).map(|(&(pair, _), &source)| (pair, source as usize));
        let mut inner: Vec<_> = all.filter(|([a, b], _)| first_rows[*a as usize] == first_rows[*b as usize]).collect();
        inner.sort_unstable_by(|&(x_rows, x), &(y_rows, y)| {
            let by_strength = probabilities[y].total_cmp(&probabilities[x]).then(weights[y].total_cmp(&weights[x]));
            by_strength.then(x_rows.cmp(&y_rows))
        });

        // From the strongest pair down, the last one that joins two parts of a cluster is its weakest join.
        let (mut parts, mut partners) = (DisjointSets::new(first_rows.len()), vec![None; first_rows.len()]);
        let mut weakest = vec![None; first_rows.len()];
        for ([a, b], source) in inner {
            partners[a as usize].get_or_insert([b, source as u32]);
            partners[b as usize].get_or_insert([a, source as u32]);
            if parts.root(a) != parts.root(b) {
                parts.unite([a, b]);
                weakest[first_rows[a as usize] as usize] = Some(probabilities[source]);
            }
        }
        // Only an earlier result holds such a row in its cluster.
        for (_, &first) in (0..).zip(first_rows).filter(|&(row, &first)| parts.root(row) != parts.root(first)) {
            weakest[first as usize] = Some(0.0);
        }
        let probabilities = first_rows.iter().map(|&first| weakest[first as usize]).collect();
        Ok(Self { partners, probabilities, details: Arc::clone(column("details")?), keys })
    }

    pub fn columns(&self, rows: &[u32]) -> Result<[ArrayRef; 3]> {
        let partners = || rows.iter().map(|&row| self.partners[row as usize]);
        let keys = partners().map(|partner| Some(self.keys.get(partner?[0] as usize)));
        let places: UInt32Array = partners().map(|partner| Some(partner?[1])).collect();
        let probabilities = rows.iter().map(|&row| self.probabilities[row as usize]);
        Ok([
            Arc::new(keys.collect::<StringArray>()),
            take(&self.details, &places, None)?,
            Arc::new(probabilities.collect::<Float64Array>()),
        ])
    }
}
