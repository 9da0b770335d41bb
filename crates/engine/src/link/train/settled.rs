//! The pairs that are not asked about: those whose answer is known, and those whose answer could contradict another.

use hashbrown::HashSet;

use super::training_data::TrainingData;
use crate::column::Subset;
use crate::constraints::{DisjointSets, Entities};
use crate::link::model::LINK_PROBABILITY;
use crate::side::Side;

/// The rows of both sides are numbered together as *nodes*.
pub struct Settled<'a> {
    node_ids: Box<dyn Fn([u32; 2]) -> [u32; 2] + 'a>,
    nodes: Subset,
    /// For each node, the first one that yeses join it to.
    joined: Vec<u32>,
    /// The same for yeses and links. Only one table has such clusters.
    clustered: Vec<u32>,
    refused: HashSet<[u32; 2]>,
    asked_clusters: HashSet<[u32; 2]>,
    /// These are not asked about any more.
    taken: HashSet<u32>,
}

impl<'a> Settled<'a> {
    /// Each of the `candidates` is a left position and a right row, with their probability.
    pub fn new(data: &'a TrainingData<'a>, candidates: impl Iterator<Item = ([u32; 2], f64)> + Clone) -> Self {
        let ranks = data.is_self_join.then(|| data.left.ranks());
        let node_ids = Box::new(move |[left, right]: [u32; 2]| match &ranks {
            Some(ranks) => [ranks[left as usize].row(), right],
            None => [left, data.left.len as u32 + Entities::of(data.entities, right)],
        });
        let all = candidates.clone().map(|(rows, _)| rows).chain(data.labels.iter().map(|label| label.rows));
        let nodes = Subset::of(all.flat_map(&node_ids).collect());
        let nodes_of = |rows: [u32; 2]| node_ids(rows).map(|id| nodes.place(id));
        let mut sets = DisjointSets::new(nodes.rows().len());
        data.labels.iter().filter(|label| label.is_match).for_each(|label| sets.unite(nodes_of(label.rows)));
        let joined = sets.first_rows();
        let links = candidates.filter(|&(_, probability)| data.is_self_join && probability > LINK_PROBABILITY);
        links.for_each(|(rows, _)| sets.unite(nodes_of(rows)));
        let (refused, asked_clusters, taken) = Default::default();
        let mut settled =
            Self { node_ids, nodes, joined, clustered: sets.first_rows(), refused, asked_clusters, taken };
        for label in &data.labels {
            let [joined, clusters] = settled.groups(label.rows);
            settled.refused.extend((!label.is_match).then_some(joined));
            settled.asked_clusters.insert(clusters);
            // Between two tables, a second yes for a row would contradict `one_to_one`.
            settled.taken.extend((label.is_match && !data.is_self_join).then_some(joined[Side::Left]));
        }
        settled
    }

    /// The two groups that yeses have put these rows in, and their two clusters.
    fn groups(&self, rows: [u32; 2]) -> [[u32; 2]; 2] {
        let nodes = (self.node_ids)(rows).map(|id| self.nodes.place(id) as usize);
        [&self.joined, &self.clustered].map(|firsts| nodes.map(|node| firsts[node])).map(|[a, b]| [a.min(b), a.max(b)])
    }

    pub fn is_open(&self, rows: [u32; 2]) -> bool {
        let [joined, clusters] = self.groups(rows);
        joined[0] != joined[1]
            && !self.refused.contains(&joined)
            && !joined.iter().any(|group| self.taken.contains(group))
            && (clusters[0] == clusters[1] || !self.asked_clusters.contains(&clusters))
    }

    pub fn ask(&mut self, rows: [u32; 2]) {
        let [joined, clusters] = self.groups(rows);
        self.taken.extend(joined);
        self.asked_clusters.insert(clusters);
    }
}
