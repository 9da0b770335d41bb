//! Finds the rows of a registry that do not fit its clusters, so that a person should look at them.

use hashbrown::HashSet;

use super::found_pairs::FoundPairs;
use super::grouping::MergeRule;
use crate::constraints::{DecidedPair, Previous};
use crate::link::model::LINK_PROBABILITY;

/// Rows are numbered in the order of their keys.
pub struct Conflicts<'a> {
    pub rule: MergeRule,
    pub found: &'a FoundPairs,
    /// Each decision comes in both directions.
    pub decided: &'a [DecidedPair],
    /// The rows that have a yes with themselves.
    pub confirmed: &'a [u32],
    pub previous: &'a Previous,
}

/// What the links and the decisions say about one row.
#[derive(Clone, Copy, Default)]
struct Standing {
    /// It links to a row of its cluster, and to one that was there before.
    links_inside: bool,
    links_to_old_mate: bool,
    /// It links to an old cluster that it is not in, and no no lies between the two.
    has_open_link: bool,
    /// A decision has joined its cluster to one that it links to, or keeps them apart.
    has_settled_link: bool,
    /// A yes says where it belongs.
    has_yes: bool,
    /// A no has parted it from a row of its old cluster.
    has_left_mate: bool,
    is_estranged: bool,
}

impl Conflicts<'_> {
    /// For each row, whether it is a conflict among these clusters.
    pub fn among(&self, first_rows: &[u32]) -> Vec<bool> {
        let Previous { clusters: old, is_delivered, was_conflict, .. } = self.previous;
        // Each cluster's number of rows, and of old rows, stands at its first row.
        let mut sizes = vec![[0u32; 2]; first_rows.len()];
        for (&first, old) in first_rows.iter().zip(old) {
            let [rows, old_rows] = &mut sizes[first as usize];
            (*rows, *old_rows) = (*rows + 1, *old_rows + u32::from(old.is_some()));
        }
        let is_conflict = |(row, own): (usize, Standing)| {
            let [rows, old_rows] = sizes[first_rows[row] as usize];
            let is_replaced = is_delivered[row] && old[row].is_some();
            let is_stranger = is_replaced && (own.is_estranged || (old_rows > 1 && !own.links_to_old_mate));
            // A result does not say why a row was a conflict. One that does not fit its own cluster needs a yes.
            let is_answered = own.has_left_mate || (own.has_settled_link && (own.links_inside || rows == 1));
            ((is_delivered[row] || was_conflict[row]) && own.has_open_link)
                || (!own.has_yes && (is_stranger || (was_conflict[row] && !is_answered)))
        };
        self.standings(first_rows).into_iter().enumerate().map(is_conflict).collect()
    }

    fn standings(&self, first_rows: &[u32]) -> Vec<Standing> {
        let mut all = vec![Standing::default(); first_rows.len()];
        let clusters = |pair: [u32; 2]| pair.map(|row| first_rows[row as usize]);
        let old_clusters = |pair: [u32; 2]| pair.map(|row| self.previous.clusters[row as usize]);
        let mut refused = HashSet::new();
        for &DecidedPair { rows, is_match } in self.decided {
            let own = &mut all[rows[0] as usize];
            own.has_yes |= is_match;
            own.has_left_mate |= !is_match && matches!(old_clusters(rows), [Some(a), Some(b)] if a == b);
            refused.extend((!is_match).then(|| clusters(rows)));
        }
        self.confirmed.iter().for_each(|&row| all[row as usize].has_yes = true);
        self.found.estranged.iter().for_each(|&row| all[row as usize].is_estranged = true);

        let is_link = |&&(_, number): &&(_, f64)| self.rule != MergeRule::MeanProbability || number > LINK_PROBABILITY;
        for pair in self.found.pairs.iter().filter(is_link).flat_map(|&([a, b], _)| [[a, b], [b, a]]) {
            let (own, [old, others_old]) = (&mut all[pair[0] as usize], old_clusters(pair));
            match clusters(pair) {
                [a, b] if a == b => {
                    own.links_inside = true;
                    own.links_to_old_mate |= others_old.is_some();
                    own.has_settled_link |= others_old.is_some() && old != others_old;
                }
                both if refused.contains(&both) => own.has_settled_link = true,
                _ => own.has_open_link |= others_old.is_some(),
            }
        }
        for &[original, copy] in &self.found.copies {
            all[copy as usize].has_open_link = all[original as usize].has_open_link;
        }
        all
    }
}
