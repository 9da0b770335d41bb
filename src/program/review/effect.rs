//! The result under the answers so far, and how they have changed it.

use std::collections::{HashMap, HashSet};

use arrow::array::RecordBatch;
use linkage_engine::link::model::sql::plain_name;

use super::question::Keys;
use super::subject::ADDED_COLUMNS;
use crate::report::columns::text;
use crate::sql::PREFIXES;

/// Whether the result has settled is judged each time that this many further answers have come.
pub const ANSWERS_PER_CHECK: usize = 20;
/// It has if those changed no more than this share of the other links.
const SETTLED_SHARE: f64 = 0.005;

/// The keys of each link. In a clustering, each row is linked to the one of its cluster with the least key.
pub type Links = HashSet<Keys>;

#[derive(Clone, Copy)]
pub struct Effect {
    /// The number of answers that this is the effect of.
    pub answers: usize,
    pub links: usize,
    /// These are counted against the result without any answers.
    pub added: usize,
    pub removed: usize,
    pub has_settled: bool,
}

pub struct History {
    without_answers: Links,
    /// The links at the last check, with the number of yeses and noes then.
    checked: (Links, usize),
    has_settled: bool,
}

impl History {
    pub fn new(without_answers: Links) -> Self {
        Self { checked: (without_answers.clone(), 0), without_answers, has_settled: false }
    }

    /// `answered` has the keys of each answer, and this many of them are `unsure`.
    pub fn effect_of(&mut self, links: Links, answered: &[Keys], unsure: usize) -> Effect {
        let [added, removed] = [(&links, &self.without_answers), (&self.without_answers, &links)]
            .map(|(own, other)| own.difference(other).count());
        let (answers, len) = (answered.len(), links.len());
        if answers - unsure >= self.checked.1 + ANSWERS_PER_CHECK {
            let asked: HashSet<&String> = answered.iter().flatten().collect();
            let changed = links.symmetric_difference(&self.checked.0).filter(|keys| !asked.contains(&keys[0]));
            self.has_settled = changed.count() as f64 <= SETTLED_SHARE * len as f64;
            self.checked = (links, answers - unsure);
        }
        Effect { answers, links: len, added, removed, has_settled: self.has_settled }
    }
}

/// The table's first two columns are the keys.
pub fn links_of_pairs(table: &RecordBatch) -> Links {
    (0..table.num_rows()).filter_map(|row| Some([text(table.column(0), row)?, text(table.column(1), row)?])).collect()
}

/// The result of `PRL_CLUSTER`.
pub struct Clusters {
    table: RecordBatch,
    /// The positions of the key, and of the table's other own columns.
    key: usize,
    values: Vec<usize>,
    /// The rows of each cluster, in the order of their keys.
    members: Vec<Vec<(String, usize)>>,
    cluster_of: HashMap<String, usize>,
}

impl Clusters {
    pub fn of(table: RecordBatch, key_names: &Keys) -> Self {
        let names = Vec::from_iter(table.schema_ref().fields().iter().map(|field| plain_name(field.name())));
        let find = |name: &str| names.iter().position(|own| *own == plain_name(name));
        let key = key_names[0].strip_prefix(PREFIXES[0]).and_then(find).unwrap_or(0);
        let added = ADDED_COLUMNS.map(find);
        let mut by_id: HashMap<Option<String>, Vec<(String, usize)>> = HashMap::new();
        for row in 0..table.num_rows() {
            let id = added[0].and_then(|column| text(table.column(column), row));
            by_id.entry(id).or_default().extend(text(table.column(key), row).map(|key| (key, row)));
        }
        // A row that is not listed is alone, as most are.
        let mut members: Vec<Vec<(String, usize)>> = by_id.into_values().filter(|rows| rows.len() > 1).collect();
        members.iter_mut().for_each(|rows| rows.sort_unstable());
        let with_cluster = |(cluster, rows): (usize, &Vec<(String, usize)>)| {
            Vec::from_iter(rows.iter().map(|(key, _)| (key.clone(), cluster)))
        };
        let cluster_of = members.iter().enumerate().flat_map(with_cluster).collect();
        let values = (0..names.len()).filter(|&column| column != key && !added.contains(&Some(column))).collect();
        Self { table, key, values, members, cluster_of }
    }

    pub fn links(&self) -> Links {
        let to_first = |rows: &[(String, usize)]| {
            Vec::from_iter(rows[1..].iter().map(|(key, _)| [key.clone(), rows[0].0.clone()]))
        };
        self.members.iter().flat_map(|rows| to_first(rows)).collect()
    }

    /// The least key of this row's cluster.
    pub fn first_key<'a>(&'a self, key: &'a str) -> &'a str {
        self.cluster_of.get(key).map_or(key, |&cluster| &self.members[cluster][0].0)
    }

    /// The other rows of the cluster of one of a pair's rows. Each is its key, and then its values.
    pub fn others<'a>(&'a self, pair: &'a Keys, side: usize) -> impl Iterator<Item = Vec<String>> + 'a {
        let rows = self.cluster_of.get(&pair[side]).into_iter().flat_map(|&cluster| &self.members[cluster]);
        rows.filter(|(key, _)| !pair.contains(key)).map(|&(_, row)| {
            [&self.key]
                .into_iter()
                .chain(&self.values)
                .filter_map(|&column| text(self.table.column(column), row))
                .collect()
        })
    }
}
