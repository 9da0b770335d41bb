//! Groups rows by their pairs, within what is settled: decisions, `unique_in`, and the clusters of an earlier result.

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{average_linkage, links};
use crate::constraints::{DecidedPair, DisjointSets, Mark, Previous};
use crate::link::model::LINK_PROBABILITY;

/// The kinds of marks: one for old clusters, then one for each decision, then one for each source.
const OLD_CLUSTER: u32 = 0;
const FIRST_DECISION: u32 = 1;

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
    /// Each pair with the number that the rule goes by, from the greatest down.
    pub pairs: &'a [([u32; 2], f64)],
    /// Each is a row, and a copy of it that has no pairs of its own.
    pub copies: &'a [[u32; 2]],
    pub decided: &'a [DecidedPair],
    /// For each row, the number of its value of `unique_in`, or 0 for a gap. It is empty without that argument.
    pub sources: &'a [u32],
    pub previous: Option<&'a Previous>,
}

/// A yes that would put two rows of one source into a cluster.
pub struct SourceClash {
    pub decided: [u32; 2],
    pub same_source: [u32; 2],
}

impl Grouping<'_> {
    /// Returns for each row the smallest row of its cluster.
    pub fn first_rows(&self) -> Result<Vec<u32>, SourceClash> {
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
    fn settle(&self, sets: &mut DisjointSets) -> Result<(), SourceClash> {
        for (kind, pair) in (FIRST_DECISION..).zip(self.decided).filter(|(_, pair)| !pair.is_match) {
            pair.rows.into_iter().for_each(|row| sets.mark(row, Mark { kind, value: row }));
        }
        let first_source = FIRST_DECISION + self.decided.len() as u32;
        for (row, &source) in (0..).zip(self.sources).filter(|&(_, &source)| source != 0) {
            sets.mark(row, Mark { kind: first_source + source, value: row });
        }
        let previous = self.previous.map(|previous| (previous, previous.reopened(self.decided)));
        if let Some((previous, is_reopened)) = &previous {
            previous.unite(sets, |row| !is_reopened[row as usize]);
        }
        // No yes can meet a no here, because such decisions are refused, and such old clusters are reopened.
        for &DecidedPair { rows, .. } in self.decided.iter().filter(|pair| pair.is_match) {
            sets.try_unite(rows)
                .map_err(|marks| SourceClash { decided: rows, same_source: marks.map(|mark| mark.value) })?;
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

    /// Puts reopened clusters together again as far as the decisions allow, first along their strongest pairs.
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

    /// For each row, whether it was delivered, and either links to an old cluster that it is not in, or replaced a
    /// row of a cluster to which it does not link. What a no has settled is no conflict.
    pub fn conflicts(&self, previous: &Previous, first_rows: &[u32]) -> Vec<bool> {
        let clusters = |pair: [u32; 2]| pair.map(|row| first_rows[row as usize]);
        let decided =
            |is_match: bool| self.decided.iter().filter(move |pair| pair.is_match == is_match).map(|pair| pair.rows);
        let refused: HashSet<[u32; 2]> = decided(false).map(clusters).collect();
        let mut old_rows = vec![0; self.rows];
        previous.old_rows().for_each(|(row, _)| old_rows[first_rows[row as usize] as usize] += 1);

        let (mut links_inside, mut links_outside) = (vec![false; self.rows], vec![false; self.rows]);
        let is_link = |&&(_, number): &&(_, f64)| self.rule != MergeRule::MeanProbability || number > LINK_PROBABILITY;
        let links = self.pairs.iter().filter(is_link).map(|&(pair, _)| pair).chain(decided(true));
        for [row, other] in
            links.flat_map(|[a, b]| [[a, b], [b, a]]).filter(|pair| previous.clusters[pair[1] as usize].is_some())
        {
            match clusters([row, other]) {
                [own, others] if own == others => links_inside[row as usize] = true,
                both => links_outside[row as usize] |= !refused.contains(&both),
            }
        }
        self.copies
            .iter()
            .for_each(|&[original, copy]| links_outside[copy as usize] = links_outside[original as usize]);
        let is_conflict = |row: usize| {
            let has_company = previous.clusters[row].is_some() && old_rows[first_rows[row] as usize] > 1;
            previous.is_delivered[row] && (links_outside[row] || (has_company && !links_inside[row]))
        };
        (0..self.rows).map(is_conflict).collect()
    }
}
