//! `PRL_CLUSTER` as an operator. It matches each row of a table to the first row of its cluster.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use arrow::datatypes::{DataType, Field};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::conflicts::Conflicts;
use super::explanation::Explanation;
use super::found_pairs::FoundPairs;
use super::grouping::{Clash, Grouping, MergeRule, Obstacle};
use super::identifiers::Identifiers;
use crate::column::{INPUT_CHANGED, KEY_NOT_UNIQUE, KeyIndex, Rank, Rows, Strings};
use crate::constraints::{Components, DecidedPair, DecisionKeys, Decisions, Previous, PreviousColumns, value_numbers};
use crate::context::QueryContext;
use crate::error::{Error, Result, invalid};
use crate::operator::{BuildInputs, Matcher, Operator, Probe, Request};
use crate::runtime::{Code, Listener, Memory, Reservation};
use crate::side::Side;
use crate::topk::{Hit, Outcome};

/// What a pair takes in the list of all pairs, and while its rows are looked up.
const PAIR_BYTES: usize = size_of::<([u32; 2], f64, u32)>() + size_of::<([Option<Rank>; 2], u64)>();
/// What a row takes for its marks, its old cluster, its id and its partner, if the arguments ask for any of those.
const CONSTRAINT_BYTES: usize = 128;

/// Both sides are the table. The first named table holds pairs of keys, and the fields say what the others hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cluster {
    /// The position of the right column that spells the keys. Only decisions, ids and details need it.
    pub key_text: Option<usize>,
    pub rule: MergeRule,
    pub decisions: Option<DecisionKeys>,
    /// The position of the right column in which the rows of a cluster must differ.
    pub unique_in: Option<usize>,
    /// The positions and names of the right columns in which they must not.
    pub agree_in: Vec<(usize, String)>,
    /// With this, the result gains the columns `cluster_id`, as text, and `change`.
    pub previous: Option<PreviousColumns>,
    /// The position of the named table with those keys of `remove` that no row had.
    pub unknown_removals: Option<usize>,
    /// Whether the earlier clusters give only their ids, and do not bind any rows.
    pub recheck: bool,
    pub ids_are_numbers: bool,
    /// With this, the result gains the columns that explain each row's place in its cluster.
    pub details: bool,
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
        let explaining = Explanation::fields().into_iter().filter(|_| self.details);
        [size].into_iter().chain(lasting.into_iter().filter(|_| self.previous.is_some())).chain(explaining).collect()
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
        let is_constrained = self.unique_in.is_some() || self.previous.is_some() || !self.agree_in.is_empty();
        let row_bytes = size_of::<[u32; 2]>() + if is_constrained || self.details { CONSTRAINT_BYTES } else { 0 };
        let _reservation = context.memory.reserve(keys.bytes() + rows.len * row_bytes)?;
        let merging_bytes = rows.len * Components::ROW_BYTES + table.num_rows() * PAIR_BYTES;
        let _while_merging = context.memory.reserve(key_texts.bytes() + merging_bytes)?;

        self.warn_of_unknown_removals(&inputs, &*context.listener);
        let found = FoundPairs::read(table, &keys, &*context.listener)?;
        let (decided, confirmed) = self.read_decisions(&inputs, &*context.listener)?;
        let previous = self.previous.as_ref().map(|columns| Previous::read(rows, columns)).transpose()?;
        let binding = previous.as_ref().filter(|_| !self.recheck);
        // Pairs of two settled rows are found only to explain a cluster or a conflict, and must not change the clusters.
        let of_open_rows = binding.map(|previous| found.touching(&previous.open_rows(&decided)));
        let grouping = Grouping {
            rule: self.rule,
            rows: rows.len,
            pairs: of_open_rows.as_deref().unwrap_or(&found.pairs),
            copies: &found.copies,
            decided: &decided,
            sources: &self.unique_in.map_or(Vec::new(), |column| value_numbers(rows, column)),
            agreeing: &Vec::from_iter(self.agree_in.iter().map(|&(column, _)| value_numbers(rows, column))),
            previous: binding,
        };
        let first_rows = grouping.first_rows(&context.memory, inputs.cancel)?;
        let first_rows = first_rows.map_err(|clash| self.contradiction(clash, &key_texts))?;
        let conflicts = binding.map_or_else(
            || vec![false; rows.len],
            |previous| {
                Conflicts { rule: self.rule, found: &found, decided: &decided, confirmed: &confirmed, previous }
                    .among(&first_rows)
            },
        );
        let identifiers = previous.map(|previous| {
            Identifiers::assign(previous, &first_rows, &conflicts, &key_texts, self.ids_are_numbers, self.recheck)
        });
        let explanation = self.details.then(|| Explanation::of(&found, table, &first_rows, key_texts)).transpose()?;
        let mut sizes = vec![0; rows.len];
        first_rows.iter().for_each(|&first| sizes[first as usize] += 1);
        Ok(Arc::new(Clusters { keys, first_rows, sizes, identifiers, explanation, _reservation }))
    }
}

impl Cluster {
    /// Also returns the rows that have a yes with themselves.
    fn read_decisions(
        &self,
        inputs: &BuildInputs<'_>,
        listener: &dyn Listener,
    ) -> Result<(Vec<DecidedPair>, Vec<u32>)> {
        let Some(options) = self.decisions else { return Ok(Default::default()) };
        let (decisions, ranks) = (Decisions::read(inputs.tables, options)?, inputs.right.ranks());
        let rows = decisions.rows_in(Side::Right, &inputs.right.columns[options.column]).ranked(&ranks);
        // Under any other rule, the search for the pairs has warned already.
        if self.rule == MergeRule::AnyLink {
            decisions.warn_of_strays("decision", [&rows; 2], listener);
        }
        Ok((decisions.among([&rows; 2]), decisions.confirmed(&rows).collect()))
    }

    /// The warning names no key, because that would keep it in a log.
    fn warn_of_unknown_removals(&self, inputs: &BuildInputs<'_>, listener: &dyn Listener) {
        let keys = match self.unknown_removals.map_or(0, |table| inputs.tables[table].num_rows()) {
            0 => return,
            1 => "1 key of remove is".to_owned(),
            count => format!("{count} keys of remove are"),
        };
        listener.tell(Code::UnknownKeys, &format!("{keys} in neither the table nor previous"));
    }

    fn contradiction(&self, Clash { decided, obstacle }: Clash, keys: &Strings) -> Error {
        let keys_of = |rows: [u32; 2]| rows.map(|row| keys.get(row as usize));
        let [a, b] = keys_of(decided);
        Error::Invalid(match obstacle {
            Obstacle::SameSource(rows) => {
                let [x, y] = keys_of(rows);
                format!(
                    "the decisions contradict unique_in: the yes to ({a}, {b}) puts {x} and {y} into one cluster, and they have the same value"
                )
            }
            Obstacle::Disagreement(place) => {
                let (_, name) = &self.agree_in[place];
                format!(
                    "the decisions contradict agree_in: the yes to ({a}, {b}) puts two values of {name} into one cluster"
                )
            }
        })
    }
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
    explanation: Option<Explanation>,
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
        if let Some(explanation) = &self.clusters.explanation {
            let rows = Vec::from_iter(outcomes.iter().map(|outcome| self.rows[outcome.left as usize]));
            columns.extend(explanation.columns(&rows)?);
        }
        Ok(columns)
    }
}
