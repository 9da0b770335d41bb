//! Gives clusters the ids of an earlier result, and says what has changed for each row.

use std::cmp::{Ordering, Reverse};

use hashbrown::HashMap;

use crate::column::{StringSet, Strings};
use crate::constraints::{CONFLICT, Previous};

#[derive(Clone, Copy)]
pub enum Change {
    Unchanged,
    New,
    Joined,
    Merged,
    Split,
    Conflict,
}

impl Change {
    pub fn name(self) -> &'static str {
        ["unchanged", "new", "joined", "merged", "split", CONFLICT][self as usize]
    }
}

/// Rows are numbered in the order of their keys, and a cluster goes by its smallest row.
pub struct Identifiers {
    ids: StringSet,
    /// For each cluster, the number of its id.
    of_cluster: Vec<Option<u32>>,
    pub changes: Vec<Change>,
}

impl Identifiers {
    /// `keys` has one for each row. `are_numbers` tells how ids are ordered and made. After a recheck, an id goes
    /// by the number of its rows alone.
    pub fn assign(
        previous: Previous,
        first_rows: &[u32],
        conflicts: &[bool],
        keys: &Strings,
        are_numbers: bool,
        is_recheck: bool,
    ) -> Self {
        let (heirs, sizes) = heirs(&previous, first_rows, keys, is_recheck);
        let mut of_cluster: Vec<Option<u32>> = vec![None; first_rows.len()];
        for (id, &heir) in (0..).zip(&heirs).skip(1) {
            let survives = |other: u32| {
                let [own_id, other_id] = [id, other].map(|id| previous.ids.strings().get(id as usize));
                sizes[other as usize]
                    .cmp(&sizes[id as usize])
                    .then_with(|| compare(own_id, other_id, are_numbers))
                    .is_lt()
            };
            if of_cluster[heir as usize].is_none_or(survives) {
                of_cluster[heir as usize] = Some(id);
            }
        }

        let mut has_old_row = vec![false; first_rows.len()];
        previous.old_rows().for_each(|(row, _)| has_old_row[first_rows[row as usize] as usize] = true);
        let change = |(row, &cluster): (usize, &u32)| match previous.clusters[row] {
            Some(id) if heirs[id as usize] != cluster => Change::Split,
            Some(id) if of_cluster[cluster as usize] != Some(id) => Change::Merged,
            _ if conflicts[row] => Change::Conflict,
            Some(_) => Change::Unchanged,
            None if has_old_row[cluster as usize] => Change::Joined,
            None => Change::New,
        };
        let mut all =
            Self { changes: first_rows.iter().enumerate().map(change).collect(), of_cluster, ids: previous.ids };
        all.name_new_clusters(first_rows, keys, are_numbers);
        all
    }

    /// A new cluster takes the smallest of its keys that is no id yet. Only ids that did not come from keys can leave
    /// it none. It then gets one that is made from its smallest key, and so is never made for another entity.
    fn name_new_clusters(&mut self, first_rows: &[u32], keys: &Strings, are_numbers: bool) {
        let keys = || keys.iter().zip(first_rows);
        for (key, &cluster) in keys() {
            if self.of_cluster[cluster as usize].is_none() && self.ids.find(key).is_none() {
                self.of_cluster[cluster as usize] = Some(self.ids.insert(key));
            }
        }
        for (key, &cluster) in keys() {
            if self.of_cluster[cluster as usize].is_none() {
                let mut id = if are_numbers && key != "0" {
                    format!("-{}", key.trim_start_matches('-'))
                } else {
                    key.to_owned()
                };
                while self.ids.find(&id).is_some() {
                    id = match &*id {
                        "0" if are_numbers => "-1".to_owned(),
                        _ if are_numbers => format!("-1{}", &id[1..]),
                        _ => format!("{id}-2"),
                    };
                }
                self.of_cluster[cluster as usize] = Some(self.ids.insert(&id));
            }
        }
    }

    pub fn id_of(&self, cluster: u32) -> Option<&str> {
        Some(self.ids.strings().get(self.of_cluster[cluster as usize]? as usize))
    }
}

/// For each old id, the cluster that may keep it, and the number of its rows there. That is the cluster with its row
/// of that key, or else with most of its rows. After a recheck it is the other way round.
fn heirs(previous: &Previous, first_rows: &[u32], keys: &Strings, is_recheck: bool) -> (Vec<u32>, Vec<usize>) {
    let mut parts = HashMap::<[u32; 2], (bool, usize)>::new();
    for (row, id) in previous.old_rows() {
        let (has_key, rows) = parts.entry([id, first_rows[row as usize]]).or_default();
        *has_key |= keys.get(row as usize) == previous.ids.strings().get(id as usize);
        *rows += 1;
    }
    let mut best = vec![Default::default(); previous.ids.len()];
    for ([id, cluster], (has_key, rows)) in parts {
        best[id as usize] = (has_key && !is_recheck, rows, has_key, Reverse(cluster)).max(best[id as usize]);
    }
    best.into_iter().map(|(_, rows, _, Reverse(cluster))| (cluster, rows)).unzip()
}

fn compare(a: &str, b: &str, are_numbers: bool) -> Ordering {
    let numbers = a.parse::<f64>().ok().zip(b.parse::<f64>().ok()).filter(|_| are_numbers);
    numbers.map_or(Ordering::Equal, |(a, b)| a.total_cmp(&b)).then(a.cmp(b))
}
