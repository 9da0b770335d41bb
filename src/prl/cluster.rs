//! `PRL_CLUSTER` as an operator. It matches each row of a table to the first row of its cluster.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::{DataType, Field, Float64Type};
use serde::{Deserialize, Serialize};

use super::{INPUT_CHANGED, KEY_NOT_UNIQUE};
use crate::column::{Column, Interner, Rows, StringSet};
use crate::error::{Result, invalid};
use crate::operator::{Inputs, Matcher, Operator, Plain, Probe, Request};
use crate::rank::{Hit, Outcome};
use crate::run::Run;
use crate::text::canonical_number;

/// Clusters of at least so many rows each need more than one link to merge.
const LARGE_CLUSTER: u32 = 3;
/// Large clusters also need links between this share of their pairs.
const LEAST_LINKED_SHARE: f64 = 0.1;

/// Both sides are the table, with its key as their one column. The named table holds pairs of
/// keys, and then their weights unless every pair is to merge.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cluster {
    /// Whether the keys of both tables are numbers, which may be of different types.
    pub has_numbers: bool,
}

impl fmt::Display for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("clusters")
    }
}

impl Operator for Cluster {
    fn name(&self) -> &'static str {
        "PrlCluster"
    }

    fn exec_name(&self) -> &'static str {
        "PrlClusterExec"
    }

    fn plain(&self) -> Plain {
        Plain::Cluster(self.clone())
    }

    fn added_fields(&self) -> Vec<Field> {
        vec![Field::new("cluster_size", DataType::Int64, true)]
    }

    fn needs_whole_left(&self) -> bool {
        false
    }

    fn build(&self, inputs: Inputs<'_>, run: &Arc<Run>) -> Result<Arc<dyn Matcher>> {
        let (rows, pairs) = (&inputs.right, &inputs.tables[0]);
        // Keys are numbered in their order, so a key's number is its row plus one.
        let (mut keys, entries) = (StringSet::default(), rows.columns[0].entries().collect::<Vec<_>>());
        (0..rows.len)
            .for_each(|rank| _ = keys.insert(rows.columns[0].values().get(entries[rows.position(rank)] as usize)));
        if rows.repeats_key || keys.len() != rows.len + 1 {
            invalid!("{KEY_NOT_UNIQUE}");
        }
        run.reserve(keys.bytes() + rows.len * size_of::<[u32; 8]>() + pairs.num_rows() * size_of::<[u64; 8]>())?;

        let ends = [Interner::column_of(pairs.column(0))?, Interner::column_of(pairs.column(1))?];
        let weights = pairs.columns().get(2).map(|weights| weights.as_primitive::<Float64Type>());
        let (mut links, mut strays) = (Vec::new(), 0);
        let [a_rows, b_rows] = ends.each_ref().map(|end| rows_of(end, &keys, self.has_numbers));
        for (index, (a, b)) in a_rows.zip(b_rows).enumerate() {
            match (a, b) {
                (Some(a), Some(b)) => {
                    links.push((weights.map_or(0.0, |weights| weights.value(index)), a.min(b), a.max(b)))
                }
                _ => strays += 1,
            }
        }
        if strays > 0 {
            run.listener.warning(&format!("{strays} pairs name a key that the table lacks, and were left out"));
        }
        links.sort_unstable_by(|x, y| y.0.total_cmp(&x.0).then((x.1, x.2).cmp(&(y.1, y.2))));
        let links: Vec<[u32; 2]> = links.into_iter().map(|(_, a, b)| [a, b]).collect();
        let first_rows = Forest::grow(rows.len, &links, weights.is_some()).first_rows();
        let mut sizes = vec![0; rows.len];
        first_rows.iter().for_each(|&first| sizes[first as usize] += 1);
        Ok(Arc::new(Clusters { keys, first_rows, sizes }))
    }
}

fn rows_of<'a>(column: &'a Column, keys: &'a StringSet, are_numbers: bool) -> impl Iterator<Item = Option<u32>> + 'a {
    let find = move |key: &str| keys.find(key).or_else(|| keys.find(&canonical_number(key).filter(|_| are_numbers)?));
    column.entries().map(move |entry| Some(find(column.values().get(entry as usize))? - 1))
}

struct Forest {
    parents: Vec<u32>,
    /// The next two are kept for roots.
    sizes: Vec<u32>,
    links_to: Vec<BTreeMap<u32, u32>>,
}

impl Forest {
    /// The links come from the best down, so a strong one merges while its clusters are small.
    fn grow(rows: usize, links: &[[u32; 2]], is_wary: bool) -> Self {
        let mut forest =
            Self { parents: (0..rows as u32).collect(), sizes: vec![1; rows], links_to: vec![BTreeMap::new(); rows] };
        for (from, to) in links.iter().flat_map(|&[a, b]| [(a, b), (b, a)]).filter(|_| is_wary) {
            *forest.links_to[from as usize].entry(to).or_default() += 1;
        }
        // A merge can add the links that an earlier one lacked.
        let mut has_merged = true;
        while std::mem::take(&mut has_merged) {
            for &[a, b] in links {
                let (a, b) = (forest.root(a), forest.root(b));
                if a != b && (!is_wary || forest.is_supported(a, b)) {
                    forest.merge(a, b);
                    has_merged = true;
                }
            }
        }
        forest
    }

    fn root(&mut self, mut row: u32) -> u32 {
        while self.parents[row as usize] != row {
            self.parents[row as usize] = self.parents[self.parents[row as usize] as usize];
            row = self.parents[row as usize];
        }
        row
    }

    fn is_supported(&self, a: u32, b: u32) -> bool {
        let (a_size, b_size) = (self.sizes[a as usize], self.sizes[b as usize]);
        let links = self.links_to[a as usize].get(&b).copied().unwrap_or(0);
        a_size.min(b_size) < LARGE_CLUSTER
            || (links > 1 && f64::from(links) >= LEAST_LINKED_SHARE * f64::from(a_size) * f64::from(b_size))
    }

    fn merge(&mut self, a: u32, b: u32) {
        let (small, large) = if self.sizes[a as usize] < self.sizes[b as usize] { (a, b) } else { (b, a) };
        self.parents[small as usize] = large;
        self.sizes[large as usize] += self.sizes[small as usize];
        for (other, links) in std::mem::take(&mut self.links_to[small as usize]) {
            self.links_to[other as usize].remove(&small);
            for (from, to) in [(large, other), (other, large)].into_iter().filter(|_| other != large) {
                *self.links_to[from as usize].entry(to).or_default() += links;
            }
        }
    }

    /// For each row, the smallest row of its cluster.
    fn first_rows(mut self) -> Vec<u32> {
        let mut first_of_root = vec![None; self.parents.len()];
        (0..self.parents.len() as u32).map(|row| *first_of_root[self.root(row) as usize].get_or_insert(row)).collect()
    }
}

struct Clusters {
    keys: StringSet,
    first_rows: Vec<u32>,
    /// By first row.
    sizes: Vec<i64>,
}

impl Matcher for Clusters {
    fn prepare(self: Arc<Self>, left: &Rows) -> Result<Box<dyn Probe>> {
        let Some(rows) = rows_of(&left.columns[0], &self.keys, false).collect() else {
            invalid!("{INPUT_CHANGED}");
        };
        Ok(Box::new(ClusterProbe { clusters: self, rows }))
    }
}

struct ClusterProbe {
    clusters: Arc<Clusters>,
    rows: Vec<u32>,
}

impl Probe for ClusterProbe {
    fn search(&self, rows: &[u32], _request: &Request<'_>) -> Result<Vec<Vec<Hit>>> {
        Ok(rows
            .iter()
            .map(|&row| vec![Hit { score: 0, row: self.clusters.first_rows[self.rows[row as usize] as usize] }])
            .collect())
    }

    fn added_columns(&self, outcomes: &[Outcome]) -> Result<Vec<ArrayRef>> {
        let sizes = outcomes.iter().map(|outcome| Some(self.clusters.sizes[outcome.found?.hit.row as usize]));
        Ok(vec![Arc::new(sizes.collect::<Int64Array>())])
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.rows[..])
    }
}
