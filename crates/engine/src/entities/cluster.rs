//! `PRL_CLUSTER` as an operator. It matches each row of a table to the first row of its cluster.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Float64Type};
use serde::{Deserialize, Serialize};

use super::grouping::{Grouping, MergeRule, SourceClash};
use super::identifiers::Identifiers;
use crate::column::{Column, INPUT_CHANGED, Interner, KEY_NOT_UNIQUE, Rows, StringSet};
use crate::constraints::{DecidedPair, DecisionKeys, Decisions, Previous, PreviousColumns};
use crate::context::QueryContext;
use crate::error::{Error, Result, invalid};
use crate::link::values::{Domain, Values};
use crate::operator::{BuildInputs, Matcher, Operator, Probe, Request};
use crate::runtime::{Listener, Memory, Reservation};
use crate::side::Side;
use crate::text::canonical_number;
use crate::topk::{Hit, Outcome};

/// What a row takes for its marks, its old cluster and its id, if the arguments ask for any of those.
const CONSTRAINT_BYTES: usize = 128;

/// Both sides are the table, with its key as their first column. The first named table holds pairs of
/// keys. Then may come the number that the rule goes by, and whether the second row is a copy of the first, whose
/// pairs stand for its own. A second table holds the decisions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cluster {
    /// Whether the keys of both tables are numbers, which may be of different types.
    pub has_numbers: bool,
    pub rule: MergeRule,
    pub decisions: Option<DecisionKeys>,
    /// The position of the right column in which the rows of a cluster must differ.
    pub unique_in: Option<usize>,
    /// With this, the result gains the columns `cluster_id`, as text, and `change`.
    pub previous: Option<PreviousColumns>,
    pub ids_are_numbers: bool,
}

impl fmt::Display for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("clusters")
    }
}

impl Operator for Cluster {
    fn added_fields(&self) -> Vec<Field> {
        let lasting = ["cluster_id", "change"].map(|name| Field::new(name, DataType::Utf8, true));
        let size = Field::new("cluster_size", DataType::Int64, true);
        [size].into_iter().chain(lasting.into_iter().filter(|_| self.previous.is_some())).collect()
    }

    fn needs_whole_left(&self) -> bool {
        false
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        let (rows, table) = (&inputs.right, &inputs.tables[0]);
        // Keys are numbered in their order, so a key's number is its row plus one.
        let (mut keys, entries) = (StringSet::default(), rows.columns[0].entries().collect::<Vec<_>>());
        rows.positions().for_each(|position| _ = keys.insert(rows.columns[0].values().get(entries[position] as usize)));
        if rows.repeats_key || keys.len() != rows.len + 1 {
            invalid!("{KEY_NOT_UNIQUE}");
        }
        let constraint_bytes = if self.unique_in.is_some() || self.previous.is_some() { CONSTRAINT_BYTES } else { 0 };
        let _reservation =
            context.memory.reserve(keys.bytes() + rows.len * (size_of::<[u32; 3]>() + constraint_bytes))?;
        let _while_merging =
            context.memory.reserve(rows.len * size_of::<[u32; 10]>() + table.num_rows() * size_of::<[u64; 8]>())?;

        let FoundPairs { pairs, copies } = self.read_pairs(table, &keys, &*context.listener)?;
        let previous = self.previous.map(|columns| Previous::read(rows, columns)).transpose()?;
        let grouping = Grouping {
            rule: self.rule,
            rows: rows.len,
            pairs: &pairs,
            copies: &copies,
            decided: &self.read_decisions(&inputs, &*context.listener)?,
            sources: &self.unique_in.map_or(Vec::new(), |column| sources(rows, column)),
            previous: previous.as_ref(),
        };
        let first_rows = grouping.first_rows().map_err(|clash| contradiction(clash, &keys))?;
        let conflicts = previous.as_ref().map_or(Vec::new(), |previous| grouping.conflicts(previous, &first_rows));
        let identifiers = previous
            .map(|previous| Identifiers::assign(previous, &first_rows, &conflicts, &keys, self.ids_are_numbers));
        let mut sizes = vec![0; rows.len];
        first_rows.iter().for_each(|&first| sizes[first as usize] += 1);
        Ok(Arc::new(Clusters { keys, first_rows, sizes, identifiers, _reservation }))
    }
}

/// The fields of [`Grouping`] that have these names.
#[derive(Default)]
struct FoundPairs {
    pairs: Vec<([u32; 2], f64)>,
    copies: Vec<[u32; 2]>,
}

impl Cluster {
    fn read_pairs(&self, table: &RecordBatch, keys: &StringSet, listener: &dyn Listener) -> Result<FoundPairs> {
        let ends = [Interner::column_of(table.column(0))?, Interner::column_of(table.column(1))?];
        let numbers = table.columns().get(2).map(|numbers| numbers.as_primitive::<Float64Type>());
        let is_copy = |index: usize| table.columns().get(3).is_some_and(|flags| flags.as_boolean().value(index));
        let (mut found, mut strays) = (FoundPairs::default(), 0);
        let [a_rows, b_rows] = ends.each_ref().map(|end| rows_of(end, keys, self.has_numbers));
        for (index, (a, b)) in a_rows.zip(b_rows).enumerate() {
            match (a, b) {
                (Some(a), Some(b)) => {
                    found.copies.extend(is_copy(index).then_some([a, b]));
                    found.pairs.push(([a.min(b), a.max(b)], numbers.map_or(0.0, |numbers| numbers.value(index))))
                }
                _ => strays += 1,
            }
        }
        if strays > 0 {
            listener.warning(&format!("{strays} pairs name a key that the table lacks, and were left out"));
        }
        found.pairs.sort_unstable_by(|x, y| y.1.total_cmp(&x.1).then(x.0.cmp(&y.0)));
        Ok(found)
    }

    fn read_decisions(&self, inputs: &BuildInputs<'_>, listener: &dyn Listener) -> Result<Vec<DecidedPair>> {
        let Some(options) = self.decisions else { return Ok(Vec::new()) };
        let (decisions, ranks) = (Decisions::read(&inputs.tables[1], options)?, inputs.right.ranks());
        let rows = decisions.rows_in(Side::Right, &inputs.right.columns[options.column]).map(|row| ranks[row as usize]);
        // Under any other rule, the search for the pairs has warned already.
        if self.rule == MergeRule::AnyLink {
            decisions.warn_of_strays([&rows; 2], listener);
        }
        Ok(decisions.among([&rows; 2]))
    }
}

/// Numbers each row's value of `unique_in`, in the order of the keys.
fn sources(rows: &Rows, column: usize) -> Vec<u32> {
    let (values, mut numbers) = (Values::read(&rows.columns[column], Domain::Text), StringSet::default());
    rows.positions().map(|position| values.of_row(position).map_or(0, |value| numbers.insert(value))).collect()
}

fn contradiction(SourceClash { decided, same_source }: SourceClash, keys: &StringSet) -> Error {
    let [[a, b], [x, y]] = [decided, same_source].map(|rows| rows.map(|row| keys.strings().get(row as usize + 1)));
    Error::Invalid(format!(
        "the decisions contradict unique_in: the yes to ({a}, {b}) puts {x} and {y} into one cluster, and they have the same value"
    ))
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
    identifiers: Option<Identifiers>,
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
        let mut columns: Vec<ArrayRef> = vec![Arc::new(sizes.collect::<Int64Array>())];
        if let Some(identifiers) = &self.clusters.identifiers {
            let ids = outcomes.iter().map(|outcome| identifiers.id_of(outcome.found?.hit.row));
            let change = |outcome: &Outcome| identifiers.changes[self.rows[outcome.left as usize] as usize].name();
            columns.push(Arc::new(ids.collect::<StringArray>()));
            columns.push(Arc::new(StringArray::from_iter_values(outcomes.iter().map(change))));
        }
        Ok(columns)
    }
}
