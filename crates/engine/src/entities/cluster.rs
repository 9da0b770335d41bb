//! `PRL_CLUSTER` as an operator. It matches each row of a table to the first row of its cluster.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::{DataType, Field, Float64Type};
use serde::{Deserialize, Serialize};

use super::disjoint_sets::DisjointSets;
use super::{average_linkage, links};
use crate::column::{Column, INPUT_CHANGED, Interner, KEY_NOT_UNIQUE, Rows, StringSet};
use crate::context::QueryContext;
use crate::error::{Result, invalid};
use crate::operator::{BuildInputs, Matcher, Operator, Probe, Request};
use crate::runtime::{Memory, Reservation};
use crate::text::canonical_number;
use crate::topk::{Hit, Outcome};

/// Both sides are the table, with its key as their one column. The named table holds pairs of
/// keys. Then may come the number that the rule goes by, and whether the second row is a copy of the first, whose
/// pairs stand for its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cluster {
    /// Whether the keys of both tables are numbers, which may be of different types.
    pub has_numbers: bool,
    pub rule: MergeRule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MergeRule {
    /// Every pair merges, which gives the connected components.
    AnyLink,
    /// The pairs are links with their weights. Two large clusters need several to merge.
    EnoughLinks,
    /// The pairs come with their probabilities. All those between two clusters decide together.
    MeanProbability,
}

impl fmt::Display for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("clusters")
    }
}

impl Operator for Cluster {
    fn added_fields(&self) -> Vec<Field> {
        vec![Field::new("cluster_size", DataType::Int64, true)]
    }

    fn needs_whole_left(&self) -> bool {
        false
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        let (rows, pairs) = (&inputs.right, &inputs.tables[0]);
        // Keys are numbered in their order, so a key's number is its row plus one.
        let (mut keys, entries) = (StringSet::default(), rows.columns[0].entries().collect::<Vec<_>>());
        (0..rows.len)
            .for_each(|rank| _ = keys.insert(rows.columns[0].values().get(entries[rows.position(rank)] as usize)));
        if rows.repeats_key || keys.len() != rows.len + 1 {
            invalid!("{KEY_NOT_UNIQUE}");
        }
        let _reservation = context.memory.reserve(keys.bytes() + rows.len * (size_of::<u32>() + size_of::<i64>()))?;
        let _while_merging =
            context.memory.reserve(rows.len * size_of::<[u32; 8]>() + pairs.num_rows() * size_of::<[u64; 8]>())?;

        let ends = [Interner::column_of(pairs.column(0))?, Interner::column_of(pairs.column(1))?];
        let numbers = pairs.columns().get(2).map(|numbers| numbers.as_primitive::<Float64Type>());
        let is_copy = |index: usize| pairs.columns().get(3).is_some_and(|flags| flags.as_boolean().value(index));
        let (mut found, mut copies, mut strays) = (Vec::new(), Vec::new(), 0);
        let [a_rows, b_rows] = ends.each_ref().map(|end| rows_of(end, &keys, self.has_numbers));
        for (index, (a, b)) in a_rows.zip(b_rows).enumerate() {
            match (a, b) {
                (Some(a), Some(b)) => {
                    copies.extend(is_copy(index).then_some([a, b]));
                    found.push(([a.min(b), a.max(b)], numbers.map_or(0.0, |numbers| numbers.value(index))))
                }
                _ => strays += 1,
            }
        }
        if strays > 0 {
            context.listener.warning(&format!("{strays} pairs name a key that the table lacks, and were left out"));
        }
        let sets = DisjointSets::with_copies(rows.len, copies.into_iter());
        let first_rows = match self.rule {
            MergeRule::AnyLink => links::connected(sets, &found),
            MergeRule::EnoughLinks => links::well_connected(sets, &mut found),
            MergeRule::MeanProbability => average_linkage::first_rows(sets, &found),
        };
        let mut sizes = vec![0; rows.len];
        first_rows.iter().for_each(|&first| sizes[first as usize] += 1);
        Ok(Arc::new(Clusters { keys, first_rows, sizes, _reservation }))
    }
}

/// Looks up the row that each entry of a column of keys names.
fn rows_of<'a>(column: &'a Column, keys: &'a StringSet, are_numbers: bool) -> impl Iterator<Item = Option<u32>> + 'a {
    let find = move |key: &str| match keys.find(key) {
        None if are_numbers => keys.find(&canonical_number(key)?),
        found => found,
    };
    column.entries().map(move |entry| Some(find(column.values().get(entry as usize))? - 1))
}

struct Clusters {
    keys: StringSet,
    /// For each row, the first row of its cluster.
    first_rows: Vec<u32>,
    /// Each cluster's size stands at its first row.
    sizes: Vec<i64>,
    _reservation: Reservation,
}

impl Matcher for Clusters {
    fn prepare(self: Arc<Self>, left: &Rows, memory: &Memory) -> Result<Box<dyn Probe>> {
        let Some(rows) = rows_of(&left.columns[0], &self.keys, false).collect() else {
            invalid!("{INPUT_CHANGED}");
        };
        Ok(Box::new(ClusterProbe { clusters: self, rows, _reservation: memory.reserve(left.len * size_of::<u32>())? }))
    }
}

struct ClusterProbe {
    clusters: Arc<Clusters>,
    /// The right row that each left row is.
    rows: Vec<u32>,
    _reservation: Reservation,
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
}
