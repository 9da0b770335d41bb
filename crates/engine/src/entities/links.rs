//! Groups rows by their links alone.

use crate::constraints::DisjointSets;

/// Clusters of at least this many rows each need more than one link to merge.
const LARGE_CLUSTER: u32 = 3;
/// Large clusters also need links between this share of their pairs.
const MIN_LINKED_SHARE: f64 = 0.1;

/// Returns for each row the smallest row that it is connected to.
pub fn connected(sets: DisjointSets, links: &[([u32; 2], f64)]) -> Vec<u32> {
    merge_where(sets, links, |_, _, _| true)
}

/// Like [`connected`], but two large clusters merge only on several links, so that one false link cannot chain them.
/// The sets must have a tie for each link. The heaviest links must come first, to merge while their clusters are small.
pub fn well_connected(sets: DisjointSets, links: &[([u32; 2], f64)]) -> Vec<u32> {
    merge_where(sets, links, |sets, a, b| {
        let (a_size, b_size, links) = (sets.size(a), sets.size(b), sets.ties_between(a, b));
        a_size.min(b_size) < LARGE_CLUSTER
            || (links > 1 && links as f64 >= MIN_LINKED_SHARE * f64::from(a_size) * f64::from(b_size))
    })
}

fn merge_where(
    mut sets: DisjointSets,
    links: &[([u32; 2], f64)],
    may_merge: impl Fn(&DisjointSets, u32, u32) -> bool,
) -> Vec<u32> {
    // A merge can add the links that an earlier one lacked, so the links are tried until nothing changes.
    let mut has_merged = true;
    while std::mem::take(&mut has_merged) {
        for &([a, b], _) in links {
            let (a, b) = (sets.root(a), sets.root(b));
            if a != b && sets.clash(a, b).is_none() && may_merge(&sets, a, b) {
                sets.merge(a, b);
                has_merged = true;
            }
        }
    }
    sets.first_rows()
}
