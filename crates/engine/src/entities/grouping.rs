//! Groups rows by their pairs, within what is settled: decisions, `unique_in`, `agree_in`, and the clusters of an earlier result.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::{average_linkage, links};
use crate::column::Subset;
use crate::constraints::{Components, DecidedPair, DisjointSets, Mark, Previous};
use crate::error::Result;
use crate::runtime::{Cancel, Memory};

/// The kinds of marks: one for old clusters, then one for each column of `agree_in`, each decision and each source.
const OLD_CLUSTER: u32 = 0;
const FIRST_AGREEMENT: u32 = 1;
/// What a row and a pair take while their part is merged.
const MERGED_ROW_BYTES: usize = size_of::<[u32; 10]>();
const MERGED_PAIR_BYTES: usize = size_of::<[u64; 8]>();

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MergeRule {
    /// Every pair merges, which gives the connected components.
    AnyLink,
    /// The pairs are links with their weights. Two large clusters need several to merge.
    EnoughLinks,
    /// The pairs come with their probabilities. All those between two clusters decide together.
    MeanProbability,
}

/// Rows are numbered in the order of their keys.
pub struct Grouping<'a> {
    pub rule: MergeRule,
    pub rows: usize,
    /// Each pair with the number that the rule goes by.
    pub pairs: &'a [([u32; 2], f64)],
    /// Each is a row, and a copy of it that has no pairs of its own.
    pub copies: &'a [[u32; 2]],
    pub decided: &'a [DecidedPair],
    /// For each row, the number of its value of `unique_in`, or 0 for a gap. It is empty without that argument.
    pub sources: &'a [u32],
    /// The same for each column of `agree_in`.
    pub agreeing: &'a [Vec<u32>],
    pub previous: Option<&'a Previous>,
}

/// A yes that would put two rows into a cluster that must stay apart.
#[derive(Debug, PartialEq, Eq)]
pub struct Clash {
    pub decided: [u32; 2],
    pub obstacle: Obstacle,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// These rows have the same value of `unique_in`.
    SameSource([u32; 2]),
    /// Two rows differ in the column of `agree_in` that has this place.
    Disagreement(usize),
}

impl Grouping<'_> {
    /// Returns for each row the smallest row of its cluster, or else the first yes that cannot be kept. No cluster
    /// reaches beyond a connected component, so those are grouped in parallel.
    pub fn first_rows(&self, memory: &Memory, cancel: &Cancel) -> Result<Result<Vec<u32>, Clash>> {
        let edges = (self.pairs.iter().map(|&(pair, _)| pair))
            .chain(self.copies.iter().copied())
            .chain(self.decided.iter().map(|pair| pair.rows))
            .chain(self.previous.into_iter().flat_map(|previous| previous.edges(|_| true)));
        let components = Components::of(self.rows, edges);
        let pairs = components.group(self.pairs.iter().map(|(pair, _)| pair[0]));
        let copies = components.group(self.copies.iter().map(|pair| pair[0]));
        let decided = components.group(self.decided.iter().map(|pair| pair.rows[0]));
        let of_parts = components.map(|part, rows| {
            cancel.check()?;
            let _reservation =
                memory.reserve(rows.len() * MERGED_ROW_BYTES + pairs.get(part).len() * MERGED_PAIR_BYTES)?;
            Ok(self.first_rows_among(rows, [&pairs, &copies, &decided].map(|positions| positions.get(part))))
        })?;
        let (mut first_rows, mut clashes) = (Vec::new(), HashMap::new());
        for of_part in of_parts {
            match of_part {
                Ok(rows) => first_rows.push(rows),
                Err(clash) => _ = clashes.insert(clash.decided, clash),
            }
        }
        let first_clash = self.decided.iter().filter(|pair| pair.is_match).find_map(|pair| clashes.remove(&pair.rows));
        Ok(first_clash.map_or_else(|| Ok(components.merge(first_rows)), Err))
    }

    /// Groups the rows of whole components, given the positions of their pairs, copies and decisions. The rows are
    /// numbered anew in the same order, so that ties are broken as they would be among all.
    fn first_rows_among(&self, rows: &[u32], [pairs, copies, decided]: [&[u32]; 3]) -> Result<Vec<u32>, Clash> {
        let subset = Subset::of(rows.to_vec());
        let inner = |pair: [u32; 2]| pair.map(|row| subset.place(row));
        let outer = |row: u32| rows[row as usize];
        let mut pairs = pick(self.pairs, pairs, |(pair, number)| (inner(pair), number));
        sort_best_first(&mut pairs);
        let previous = self.previous.map(|previous| previous.take(rows));
        let part = Grouping {
            rule: self.rule,
            rows: rows.len(),
            pairs: &pairs,
            copies: &pick(self.copies, copies, inner),
            decided: &pick(self.decided, decided, |pair| DecidedPair { rows: inner(pair.rows), ..pair }),
            sources: &pick(self.sources, if self.sources.is_empty() { &[] } else { rows }, |source| source),
            agreeing: &Vec::from_iter(self.agreeing.iter().map(|values| pick(values, rows, |value| value))),
            previous: previous.as_ref(),
        };
        match part.first_rows_at_once() {
            Ok(first_rows) => Ok(first_rows.into_iter().map(outer).collect()),
            Err(Clash { decided, mut obstacle }) => {
                if let Obstacle::SameSource(rows) = &mut obstacle {
                    *rows = rows.map(outer);
                }
                Err(Clash { decided: decided.map(outer), obstacle })
            }
        }
    }

    /// The pairs must be [sorted](sort_best_first).
    fn first_rows_at_once(&self) -> Result<Vec<u32>, Clash> {
        let mut sets = DisjointSets::with_copies(self.rows, self.copies.iter().copied());
        for &(pair, number) in self.pairs {
            match self.rule {
                MergeRule::AnyLink => {}
                MergeRule::EnoughLinks => sets.add_pair(pair, 1),
                MergeRule::MeanProbability => sets.add_pair(pair, average_linkage::tie(number)),
            }
        }
        self.settle(&mut sets)?;
        Ok(match self.rule {
            MergeRule::AnyLink => links::connected(sets, self.pairs),
            MergeRule::EnoughLinks => links::well_connected(sets, self.pairs),
            MergeRule::MeanProbability => average_linkage::first_rows(sets, self.pairs),
        })
    }

    /// Merges what must be one cluster, and marks what must stay apart.
    fn settle(&self, sets: &mut DisjointSets) -> Result<(), Clash> {
        for (kind, values) in (FIRST_AGREEMENT..).zip(self.agreeing) {
            let present = (0..).zip(values).filter(|&(_, &value)| value != 0);
            present.for_each(|(row, &value)| sets.mark(row, Mark { kind, value }));
        }
        let first_decision = FIRST_AGREEMENT + self.agreeing.len() as u32;
        for (kind, pair) in (first_decision..).zip(self.decided).filter(|(_, pair)| !pair.is_match) {
            pair.rows.into_iter().for_each(|row| sets.mark(row, Mark { kind, value: row }));
        }
        let first_source = first_decision + self.decided.len() as u32;
        for (row, &source) in (0..).zip(self.sources).filter(|&(_, &source)| source != 0) {
            sets.mark(row, Mark { kind: first_source + source, value: row });
        }
        let previous = self.previous.map(|previous| (previous, previous.reopened(self.decided)));
        if let Some((previous, is_reopened)) = &previous {
            previous.unite(sets, |row| !is_reopened[row as usize]);
        }
        // No yes can meet a no here, because such decisions are refused, and such old clusters are reopened.
        for &DecidedPair { rows, .. } in self.decided.iter().filter(|pair| pair.is_match) {
            let obstacle = |marks: [Mark; 2]| match marks[0].kind {
                kind if kind < first_decision => Obstacle::Disagreement((kind - FIRST_AGREEMENT) as usize),
                _ => Obstacle::SameSource(marks.map(|mark| mark.value)),
            };
            sets.try_unite(rows).map_err(|marks| Clash { decided: rows, obstacle: obstacle(marks) })?;
        }
        if let Some((previous, is_reopened)) = &previous {
            self.mend(sets, previous, is_reopened);
            for (row, _) in previous.old_rows() {
                let value = sets.root(row);
                sets.mark(row, Mark { kind: OLD_CLUSTER, value });
            }
        }
        Ok(())
    }

    /// Puts reopened clusters together again as far as the marks allow, first along their strongest pairs.
    fn mend(&self, sets: &mut DisjointSets, previous: &Previous, is_reopened: &[bool]) {
        for &(pair, _) in self.pairs.iter().filter(|(pair, _)| is_reopened[pair[0] as usize]) {
            if matches!(pair.map(|row| previous.clusters[row as usize]), [Some(a), Some(b)] if a == b) {
                let _ = sets.try_unite(pair);
            }
        }
        let mut parts: HashMap<u32, Vec<u32>> = HashMap::new();
        for (row, cluster) in previous.old_rows().filter(|&(row, _)| is_reopened[row as usize]) {
            let (parts, mut has_part) = (parts.entry(cluster).or_default(), false);
            parts.iter().for_each(|&part| has_part |= sets.try_unite([part, row]).is_ok());
            parts.extend((!has_part).then_some(row));
        }
    }
}

fn pick<T: Copy>(all: &[T], positions: &[u32], renumber: impl Fn(T) -> T) -> Vec<T> {
    positions.iter().map(|&position| renumber(all[position as usize])).collect()
}

fn sort_best_first(pairs: &mut [([u32; 2], f64)]) {
    pairs.sort_unstable_by(|x, y| y.1.total_cmp(&x.1).then(x.0.cmp(&y.0)));
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::column::StringSet;

    /// Two rows that are close in number, so that there are many components.
    fn random_pair(random: &mut Rng, rows: u32) -> [u32; 2] {
        let first = random.u32(..rows - 1);
        [first, (first + random.u32(1..5)).min(rows - 1)]
    }

    fn random_previous(random: &mut Rng, rows: u32) -> Previous {
        let mut ids = StringSet::default();
        let clusters =
            (0..rows).map(|_| (random.u8(..3) == 0).then(|| ids.insert(&random.u32(..rows / 2).to_string())));
        let flags = |flag: bool| vec![flag; rows as usize];
        Previous {
            clusters: clusters.collect(),
            ids,
            is_delivered: flags(true),
            was_conflict: flags(false),
            disagrees: flags(false),
        }
    }

    #[test]
    fn grouping_by_component_equals_grouping_all_rows_at_once() {
        let mut clashes = 0;
        for seed in 0..600 {
            let random = &mut Rng::with_seed(seed);
            let (rows, rule) =
                (random.u32(2..200), [MergeRule::AnyLink, MergeRule::EnoughLinks, MergeRule::MeanProbability]);
            // Few different numbers make many ties.
            let mut pairs: Vec<_> = (0..random.u32(..2 * rows))
                .map(|_| (random_pair(random, rows), f64::from(random.u8(1..5)) / 4.0))
                .collect();
            let decided: Vec<_> = (0..random.u32(..rows / 4 + 1))
                .map(|_| DecidedPair { rows: random_pair(random, rows), is_match: random.bool() })
                .collect();
            let copies = Vec::from_iter((0..rows / 2).filter(|_| random.u8(..9) == 0).map(|row| [row, row + rows / 2]));
            let sources = Vec::from_iter((0..if random.bool() { rows } else { 0 }).map(|_| random.u32(..12)));
            let agreeing = &Vec::from_iter(
                (0..seed % 5 / 3).map(|_| Vec::from_iter((0..rows).map(|_| random.u32(..9) / 7 * random.u32(1..3)))),
            );
            let previous = random.bool().then(|| random_previous(random, rows));
            let (rule, rows, previous) = (rule[seed as usize % 3], rows as usize, previous.as_ref());
            let grouping = Grouping {
                rule,
                rows,
                pairs: &[],
                copies: &copies,
                decided: &decided,
                sources: &sources,
                agreeing,
                previous,
            };
            let found =
                Grouping { pairs: &pairs, ..grouping }.first_rows(&Memory::default(), &Cancel::default()).unwrap();
            sort_best_first(&mut pairs);
            assert_eq!(found, Grouping { pairs: &pairs, ..grouping }.first_rows_at_once(), "seed {seed}");
            clashes += usize::from(found.is_err());
        }
        assert!((50..450).contains(&clashes), "{clashes} cases ended in a clash");
    }
}
