//! Merges linked rows into clusters, with a union-find structure.

use std::collections::BTreeMap;

/// Clusters of at least this many rows each need more than one link to merge.
const LARGE_CLUSTER: u32 = 3;
/// Large clusters also need links between this share of their pairs.
const MIN_LINKED_SHARE: f64 = 0.1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MergeRule {
    /// Every link merges, which gives the connected components.
    AnyLink,
    /// Two large clusters merge only on several links, so that one false link cannot chain them.
    EnoughLinks,
}

/// Returns for each row the smallest row of its cluster. The links must come from the best down, so that a strong
/// one merges while its clusters are still small.
pub fn first_rows(rows: usize, links: &[[u32; 2]], rule: MergeRule) -> Vec<u32> {
    let mut sets = DisjointSets {
        parents: (0..rows as u32).collect(),
        sizes: vec![1; rows],
        links_to: vec![BTreeMap::new(); rows],
    };
    if rule == MergeRule::EnoughLinks {
        for (from, to) in links.iter().flat_map(|&[a, b]| [(a, b), (b, a)]) {
            *sets.links_to[from as usize].entry(to).or_default() += 1;
        }
    }
    // A merge can add the links that an earlier one lacked, so the links are tried until nothing changes.
    let mut has_merged = true;
    while std::mem::take(&mut has_merged) {
        for &[a, b] in links {
            let (a, b) = (sets.root(a), sets.root(b));
            if a != b && (rule == MergeRule::AnyLink || sets.has_enough_links(a, b)) {
                sets.merge(a, b);
                has_merged = true;
            }
        }
    }
    let mut first_of_root = vec![None; rows];
    (0..rows as u32).map(|row| *first_of_root[sets.root(row) as usize].get_or_insert(row)).collect()
}

struct DisjointSets {
    parents: Vec<u32>,
    /// For each root, the number of rows in its cluster.
    sizes: Vec<u32>,
    /// For each root, the number of links to each other root.
    links_to: Vec<BTreeMap<u32, u32>>,
}

impl DisjointSets {
    fn root(&mut self, mut row: u32) -> u32 {
        while self.parents[row as usize] != row {
            self.parents[row as usize] = self.parents[self.parents[row as usize] as usize];
            row = self.parents[row as usize];
        }
        row
    }

    fn has_enough_links(&self, a: u32, b: u32) -> bool {
        let (a_size, b_size) = (self.sizes[a as usize], self.sizes[b as usize]);
        let links = self.links_to[a as usize].get(&b).copied().unwrap_or(0);
        a_size.min(b_size) < LARGE_CLUSTER
            || (links > 1 && f64::from(links) >= MIN_LINKED_SHARE * f64::from(a_size) * f64::from(b_size))
    }

    fn merge(&mut self, a: u32, b: u32) {
        let (small, large) = if self.sizes[a as usize] < self.sizes[b as usize] { (a, b) } else { (b, a) };
        self.parents[small as usize] = large;
        self.sizes[large as usize] += self.sizes[small as usize];
        for (other, links) in std::mem::take(&mut self.links_to[small as usize]) {
            self.links_to[other as usize].remove(&small);
            if other == large {
                continue;
            }
            for (from, to) in [(large, other), (other, large)] {
                *self.links_to[from as usize].entry(to).or_default() += links;
            }
        }
    }
}
