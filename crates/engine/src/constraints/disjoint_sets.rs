//! Clusters that grow by merging, as a union-find structure that keeps what ties each to the others.

use hashbrown::HashMap;

use super::components::root;

/// Two clusters clash if they have marks of one kind with different values.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub kind: u32,
    pub value: u32,
}

pub struct DisjointSets {
    parents: Vec<u32>,
    /// For each root, the number of rows in its cluster.
    sizes: Vec<u32>,
    /// For each root, the sum of the ties to each other root.
    ties: Vec<HashMap<u32, u64>>,
    /// For each root that has marks, one of each kind, in ascending order.
    marks: HashMap<u32, Vec<Mark>>,
}

impl DisjointSets {
    /// Each row starts as a cluster of its own.
    pub fn new(rows: usize) -> Self {
        Self {
            parents: (0..rows as u32).collect(),
            sizes: vec![1; rows],
            ties: vec![HashMap::new(); rows],
            marks: HashMap::new(),
        }
    }

    pub fn rows(&self) -> u32 {
        self.parents.len() as u32
    }

    pub fn root(&mut self, row: u32) -> u32 {
        root(&mut self.parents, row)
    }

    pub fn size(&self, root: u32) -> u32 {
        self.sizes[root as usize]
    }

    /// Like [`Self::new`], but each pair of an original and its copy starts as one cluster.
    pub fn with_copies(rows: usize, copies: impl Iterator<Item = [u32; 2]>) -> Self {
        let mut sets = Self::new(rows);
        copies.for_each(|[original, copy]| sets.merge(original, copy));
        sets
    }

    /// Ties two rows before any merge, and with them all their copies.
    pub fn add_pair(&mut self, pair: [u32; 2], amount: u64) {
        let [a, b] = pair.map(|row| self.root(row));
        if a != b {
            self.add_ties([a, b], amount * u64::from(self.size(a)) * u64::from(self.size(b)));
        }
    }

    /// `a` and `b` are different roots.
    fn add_ties(&mut self, [a, b]: [u32; 2], amount: u64) {
        for (from, to) in [(a, b), (b, a)] {
            *self.ties[from as usize].entry(to).or_default() += amount;
        }
    }

    pub fn ties_between(&self, a: u32, b: u32) -> u64 {
        self.ties[a as usize].get(&b).copied().unwrap_or(0)
    }

    /// Lists them in any order.
    pub fn ties_of(&self, root: u32) -> impl Iterator<Item = (u32, u64)> {
        self.ties[root as usize].iter().map(|(&other, &amount)| (other, amount))
    }

    /// Marks the row's cluster, unless it has a mark of that kind.
    pub fn mark(&mut self, row: u32, mark: Mark) {
        let root = self.root(row);
        let marks = self.marks.entry(root).or_default();
        if let Err(place) = marks.binary_search_by_key(&mark.kind, |own| own.kind) {
            marks.insert(place, mark);
        }
    }

    /// Returns two marks that keep these roots apart, if there are any.
    pub fn clash(&self, a: u32, b: u32) -> Option<[Mark; 2]> {
        let (own, others) = (self.marks.get(&a)?, self.marks.get(&b)?);
        let with_other =
            |&mark: &Mark| Some([mark, others[others.binary_search_by_key(&mark.kind, |own| own.kind).ok()?]]);
        own.iter().filter_map(with_other).find(|[x, y]| x != y)
    }

    /// Merges the clusters of two rows, whatever their marks.
    pub fn unite(&mut self, rows: [u32; 2]) {
        let [a, b] = rows.map(|row| self.root(row));
        if a != b {
            self.merge(a, b);
        }
    }

    /// Merges the clusters of two rows unless they clash, and returns the marks if they do.
    pub fn try_unite(&mut self, rows: [u32; 2]) -> Result<(), [Mark; 2]> {
        let [a, b] = rows.map(|row| self.root(row));
        self.clash(a, b).map_or(Ok(()), Err)?;
        self.unite(rows);
        Ok(())
    }

    /// `a` and `b` are different roots.
    pub fn merge(&mut self, a: u32, b: u32) {
        let (small, large) = if self.size(a) < self.size(b) { (a, b) } else { (b, a) };
        self.parents[small as usize] = large;
        self.sizes[large as usize] += self.size(small);
        self.marks.remove(&small).into_iter().flatten().for_each(|mark| self.mark(large, mark));
        for (other, amount) in std::mem::take(&mut self.ties[small as usize]) {
            self.ties[other as usize].remove(&small);
            if other != large {
                self.add_ties([large, other], amount);
            }
        }
    }

    /// Returns for each row the smallest row of its cluster.
    pub fn first_rows(&mut self) -> Vec<u32> {
        let mut first_of_root = vec![None; self.parents.len()];
        (0..self.parents.len() as u32).map(|row| *first_of_root[self.root(row) as usize].get_or_insert(row)).collect()
    }
}
