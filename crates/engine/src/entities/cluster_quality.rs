//! `MATCH_QUALITY` of a clustering, counted in the pairs of rows that share a cluster or an entity.

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use arrow::datatypes::Field;
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::tally::{self, key_domain};
use crate::column::{Kind, Rows};
use crate::context::QueryContext;
use crate::error::{Result, invalid};
use crate::link::values::{Domain, Values};
use crate::operator::{BuildInputs, Matcher, Operator, Summary};

/// What a row takes in the tables by key, by cluster and by entity.
const ROW_BYTES: usize = size_of::<[&str; 10]>();

/// The left side has a key and a cluster, and the right side a key and the true entity.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClusterQuality {
    /// The key's kind on each side.
    pub kinds: [Kind; 2],
}

impl fmt::Display for ClusterQuality {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("of clusters")
    }
}

impl Operator for ClusterQuality {
    fn added_fields(&self) -> Vec<Field> {
        tally::fields().collect()
    }

    fn needs_whole_left(&self) -> bool {
        true
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        let sides = [inputs.whole_left()?, &inputs.right];
        let _reservation = context.memory.reserve((sides[0].len + sides[1].len) * ROW_BYTES)?;
        let read = |rows: &Rows| {
            [Values::read(&rows.columns[0], key_domain(self.kinds)), Values::read(&rows.columns[1], Domain::Raw)]
        };
        let [found, truth] = sides.map(read);
        let (clusters, entities) = (by_key(&found, "the clusters")?, by_key(&truth, "the truth")?);
        // A row that the truth lacks is not judged, and one that the clusters lack has missed all its pairs.
        let judged = Vec::from_iter(entities.iter().filter_map(|(key, &entity)| Some((*clusters.get(key)?, entity))));
        if judged.is_empty() && !clusters.is_empty() {
            invalid!("the truth has none of the clusters' keys. It needs the key, and then the true entity");
        }
        let right = pairs_alike(judged.iter());
        let counts =
            [right, pairs_alike(judged.iter().map(|own| own.0)) - right, pairs_alike(entities.values()) - right];
        Ok(Arc::new(Summary(tally::columns(&[counts]).collect())))
    }
}

/// Each key's group. A row with a gap in either is left out.
fn by_key<'a>([keys, groups]: &'a [Values; 2], role: &str) -> Result<HashMap<&'a str, &'a str>> {
    let mut all = HashMap::new();
    let rows = (0..keys.entries.len()).filter_map(|row| keys.of_row(row).zip(groups.of_row(row)));
    for (key, group) in rows.filter(|(_, group)| !group.is_empty()) {
        if let Some(other) = all.insert(key, group).filter(|&other| other != group) {
            invalid!("in {role}, the key {key} belongs to both {} and {}", other.min(group), other.max(group));
        }
    }
    Ok(all)
}

/// The number of pairs of equal items.
fn pairs_alike<T: Hash + Eq>(items: impl Iterator<Item = T>) -> i64 {
    let mut counts: HashMap<T, i64> = HashMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts.values().map(|count| count * (count - 1) / 2).sum()
}
