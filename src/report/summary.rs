//! Sums up a linkage as its rows stream by.

use std::collections::{BTreeMap, HashMap};

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{Float64Type, Int64Type};
use linkage_io::error::Result;

use super::columns::{cell, cells, column, numbers};
use super::expected::Expected;
use super::outline::{ModelOutline, Threshold};
use crate::sql::PREFIXES;

const EXAMPLES_PER_GROUP: usize = 3;
/// Weights are counted in bins of this fineness, which the histogram joins into its bars.
pub const BINS_PER_BIT: f64 = 4.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LinkStatus {
    Link,
    PossibleLink,
    NonLink,
}

impl LinkStatus {
    pub const ALL: [Self; 3] = [Self::Link, Self::PossibleLink, Self::NonLink];
}

pub struct LinkSummary {
    /// The number of rows, indexed by [`LinkStatus`].
    pub counts: [usize; 3],
    pub without_candidate: usize,
    /// The links that a person has decided.
    pub decided: usize,
    /// By their probabilities, how many of the links are false, and how many of the other pairs are true.
    pub expected_false: Expected,
    pub expected_missed: Expected,
    /// The number of rows in each bin of weights, indexed by [`LinkStatus`].
    pub bins: BTreeMap<i64, [usize; 3]>,
    /// For each comparison, this holds the totals of each level by its name.
    pub levels: Vec<HashMap<String, LevelTotals>>,
    examples: Vec<ExampleGroup>,
}

#[derive(Clone, Copy, Default)]
pub struct LevelTotals {
    pub links: usize,
    /// The number of pairs of any status, over which `weight_sum` runs.
    pub pairs: usize,
    pub weight_sum: f64,
}

/// The pairs of one status that are nearest to a threshold.
pub struct ExampleGroup {
    pub title: &'static str,
    status: LinkStatus,
    threshold: Threshold,
    pub pairs: Vec<Example>,
}

/// How far a pair is from a threshold, in what that goes by.
fn distance(threshold: Threshold, weight: f64, probability: f64) -> f64 {
    threshold.probability.map_or(weight - threshold.bits, |least| probability - least).abs()
}

pub struct Example {
    pub weight: f64,
    pub probability: f64,
    pub status: LinkStatus,
    pub keys: [Option<String>; 2],
    pub lines: Vec<ExampleComparison>,
}

/// One comparison of one pair.
pub struct ExampleComparison {
    pub field: String,
    pub values: [String; 2],
    pub level: String,
    pub weight: f64,
}

impl LinkSummary {
    pub fn new(model: &ModelOutline, has_examples: bool) -> Self {
        let groups = [
            ("The weakest links", LinkStatus::Link, model.upper),
            ("The strongest possible links", LinkStatus::PossibleLink, model.upper),
            ("The weakest possible links", LinkStatus::PossibleLink, model.lower),
            ("The strongest non-links", LinkStatus::NonLink, model.lower),
        ];
        let examples = if has_examples {
            groups.map(|(title, status, threshold)| ExampleGroup { title, status, threshold, pairs: Vec::new() }).into()
        } else {
            Vec::new()
        };
        Self {
            counts: [0; 3],
            without_candidate: 0,
            decided: 0,
            expected_false: Expected::default(),
            expected_missed: Expected::default(),
            bins: BTreeMap::new(),
            levels: vec![HashMap::new(); model.comparisons.len()],
            examples,
        }
    }

    /// Returns the groups that have pairs. With few possible links the weakest are also the strongest, and only
    /// one of those two groups is returned.
    pub fn distinct_examples(&self) -> impl Iterator<Item = &ExampleGroup> {
        let groups =
            self.examples.chunk_by(|a, b| a.status == b.status && self.counts[a.status as usize] <= EXAMPLES_PER_GROUP);
        groups.map(|same| &same[0]).filter(|group| !group.pairs.is_empty())
    }

    /// Returns for each row whether it is a link, or `None` if it is not the first of its left row. With that comes the
    /// chance that it is a false link.
    pub fn add(&mut self, batch: &RecordBatch, model: &ModelOutline) -> Result<(Vec<Option<bool>>, Vec<f64>)> {
        let mut doubts = vec![0.0; batch.num_rows()];
        let column = |name: &str| column(batch, name);
        let decided = batch.column_by_name("decided").map(|flags| flags.as_boolean());
        let (statuses, details) = (column("status")?.as_string::<i32>(), column("details")?.as_list::<i32>());
        let parts = details.values().as_struct();
        let (levels, level_weights) =
            (parts.column(1).as_string::<i32>(), parts.column(2).as_primitive::<Float64Type>());
        let probabilities = column("probability")?.as_primitive::<Float64Type>();
        for (row, weight) in numbers(batch, "weight").into_iter().enumerate() {
            let status = match statuses.value(row) {
                "link" => LinkStatus::Link,
                "possible_link" => LinkStatus::PossibleLink,
                _ => LinkStatus::NonLink,
            };
            self.counts[status as usize] += 1;
            let Some(weight) = weight else {
                self.without_candidate += 1;
                continue;
            };
            match status {
                LinkStatus::Link => {
                    doubts[row] = 1.0 - probabilities.value(row);
                    self.expected_false.add(doubts[row]);
                }
                _ => self.expected_missed.add(probabilities.value(row)),
            }
            let is_decided = decided.is_some_and(|flags| flags.value(row));
            self.decided += usize::from(is_decided);
            self.bins.entry((weight * BINS_PER_BIT).floor() as i64).or_default()[status as usize] += 1;
            let first_part = details.value_offsets()[row] as usize;
            for (part, known) in (first_part..).zip(&mut self.levels) {
                let level = known.entry(levels.value(part).to_owned()).or_default();
                level.links += usize::from(status == LinkStatus::Link);
                level.pairs += 1;
                level.weight_sum += level_weights.value(part);
            }

            for group in self.examples.iter_mut().filter(|group| group.status == status && !is_decided) {
                let own_distance = distance(group.threshold, weight, probabilities.value(row));
                let distance = |pair: &Example| distance(group.threshold, pair.weight, pair.probability);
                if group.pairs.get(EXAMPLES_PER_GROUP - 1).is_some_and(|last| distance(last) < own_distance) {
                    continue;
                }
                let line = |(part, (field, columns)): (usize, &(String, [Vec<String>; 2]))| ExampleComparison {
                    field: field.clone(),
                    values: [0, 1].map(|side| cells(batch, row, side, &columns[side])),
                    level: levels.value(part).to_owned(),
                    weight: level_weights.value(part),
                };
                let lines = (first_part..).zip(&model.comparisons).map(line).collect();
                group.pairs.push(Example {
                    weight,
                    probability: probabilities.value(row),
                    status,
                    keys: [0, 1].map(|side| key(batch, row, side)),
                    lines,
                });
                // Ties are broken by the keys, so that the examples do not depend on the order of the rows.
                group.pairs.sort_by(|a, b| distance(a).total_cmp(&distance(b)).then(a.keys.cmp(&b.keys)));
                group.pairs.truncate(EXAMPLES_PER_GROUP);
            }
        }
        let ranks = column("match_rank")?.as_primitive::<Int64Type>().iter();
        let is_linked = ranks.zip(statuses).map(|(rank, status)| (rank <= Some(1)).then_some(status == Some("link")));
        Ok((is_linked.collect(), doubts))
    }
}

/// Returns the row's key on one side: its column `id`, or else its first column if that ends in `_id`.
fn key(batch: &RecordBatch, row: usize, side: usize) -> Option<String> {
    let first = batch.schema_ref().fields().iter().find_map(|field| field.name().strip_prefix(PREFIXES[side]));
    cell(batch, row, side, "id").or_else(|| cell(batch, row, side, first.filter(|name| name.ends_with("_id"))?))
}
