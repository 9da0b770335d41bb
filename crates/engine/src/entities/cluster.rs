//! `PRL_CLUSTER` as an operator. It matches each row of a table to the first row of its cluster.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Float64Type};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::grouping::{Grouping, MergeRule, SourceClash};
use super::identifiers::Identifiers;
use crate::column::{INPUT_CHANGED, KEY_NOT_UNIQUE, KeyIndex, Rank, Rows, StringSet, Strings};
use crate::constraints::{Components, DecidedPair, DecisionKeys, Decisions, Previous, PreviousColumns};
use crate::context::QueryContext;
use crate::error::{Error, Result, invalid};
use crate::link::values::{Domain, Values};
use crate::operator::{BuildInputs, Matcher, Operator, Probe, Request};
use crate::runtime::{Listener, Memory, Reservation};
use crate::side::Side;
use crate::topk::{Hit, Outcome};

/// What a pair takes in the list of all pairs, and while its rows are looked up.
const PAIR_BYTES: usize = size_of::<([u32; 2], f64)>() + size_of::<([Option<Rank>; 2], u64)>();
/// What a row takes for its marks, its old cluster and its id, if the arguments ask for any of those.
const CONSTRAINT_BYTES: usize = 128;

/// Both sides are the table. The first named table holds pairs of keys. Then may come the number that the rule goes
/// by, and whether the second row is a copy of the first, whose pairs stand for its own. A second table holds the
/// decisions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cluster {
    /// The position of the right column that spells the keys. Only decisions and ids need it.
    pub key_text: Option<usize>,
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

    fn reads_keys(&self) -> bool {
        true
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        let (rows, table) = (&inputs.right, &inputs.tables[0]);
        if rows.repeats_key {
            invalid!("{KEY_NOT_UNIQUE}");
        }
        let keys = KeyIndex::of(rows)?;
        let key_texts = self.key_text.map_or_else(Strings::default, |column| in_key_order(rows, column));
        let constraint_bytes = if self.unique_in.is_some() || self.previous.is_some() { CONSTRAINT_BYTES } else { 0 };
        let _reservation =
            context.memory.reserve(keys.bytes() + rows.len * (size_of::<[u32; 2]>() + constraint_bytes))?;
        let merging_bytes = rows.len * Components::ROW_BYTES + table.num_rows() * PAIR_BYTES;
        let _while_merging = context.memory.reserve(key_texts.bytes() + merging_bytes)?;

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
        let first_rows =
            grouping.first_rows(&context.memory, inputs.cancel)?.map_err(|clash| contradiction(clash, &key_texts))?;
        let conflicts = previous.as_ref().map_or(Vec::new(), |previous| grouping.conflicts(previous, &first_rows));
        let identifiers = previous
            .map(|previous| Identifiers::assign(previous, &first_rows, &conflicts, &key_texts, self.ids_are_numbers));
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
    fn read_pairs(&self, table: &RecordBatch, keys: &KeyIndex, listener: &dyn Listener) -> Result<FoundPairs> {
        let numbers = table.columns().get(2).map(|numbers| numbers.as_primitive::<Float64Type>());
        let is_copy = |index: usize| table.columns().get(3).is_some_and(|flags| flags.as_boolean().value(index));
        let (mut found, mut strays) = (FoundPairs::default(), 0);
        for (index, (a, b)) in keys.find(table.column(0))?.into_iter().zip(keys.find(table.column(1))?).enumerate() {
            match (a.map(Rank::row), b.map(Rank::row)) {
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
        Ok(found)
    }

    fn read_decisions(&self, inputs: &BuildInputs<'_>, listener: &dyn Listener) -> Result<Vec<DecidedPair>> {
        let Some(options) = self.decisions else { return Ok(Vec::new()) };
        let (decisions, ranks) = (Decisions::read(&inputs.tables[1], options)?, inputs.right.ranks());
        let rows = decisions.rows_in(Side::Right, &inputs.right.columns[options.column]).ranked(&ranks);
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

fn contradiction(SourceClash { decided, same_source }: SourceClash, keys: &Strings) -> Error {
    let [[a, b], [x, y]] = [decided, same_source].map(|rows| rows.map(|row| keys.get(row as usize)));
    Error::Invalid(format!(
        "the decisions contradict unique_in: the yes to ({a}, {b}) puts {x} and {y} into one cluster, and they have the same value"
    ))
}

fn in_key_order(rows: &Rows, column: usize) -> Strings {
    let (texts, mut sorted) = (Vec::from_iter(rows.columns[column].texts()), Strings::default());
    sorted.extend(rows.positions().map(|position| texts[position]));
    sorted
}

struct Clusters {
    keys: KeyIndex,
    /// For each row, the first row of its cluster.
    first_rows: Vec<u32>,
    /// Each cluster's size stands at its first row.
    sizes: Vec<u32>,
    identifiers: Option<Identifiers>,
    _reservation: Reservation,
}

impl Matcher for Clusters {
    fn prepare(self: Arc<Self>, left: &Rows, memory: &Memory) -> Result<Box<dyn Probe>> {
        let found: Vec<_> = left.keys.par_iter().map(|keys| self.keys.find(keys)).collect::<Result<_>>()?;
        let Some(rows) = found.into_iter().flatten().map(|rank| rank.map(Rank::row)).collect() else {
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
        let sizes =
            outcomes.iter().map(|outcome| Some(i64::from(self.clusters.sizes[outcome.found?.hit.row as usize])));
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
