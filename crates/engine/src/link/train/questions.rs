//! Picks the pairs whose answers would teach the weights most.
//!
//! A pair is worth asking about if it is near even odds, or if the weights that it rests on are so uncertain that it may
//! be. Each pick is taken as answered, which leaves less to learn from the pairs that are like it.

use hashbrown::HashSet;
use rayon::prelude::*;

use super::constants::*;
use super::fit::Fit;
use super::matrix::Matrix;
use super::pairs::{Pair, Pairs};
use super::regression::{places_of, slopes};
use super::sample::Sample;
use super::teaching::moderated;
use super::training_data::TrainingData;
use crate::column::Subset;
use crate::constraints::{DisjointSets, Entities};
use crate::link::model::LINK_PROBABILITY;
use crate::link::weight::probability_of_odds;
use crate::side::Side;

/// Each pick is the best of this many pairs.
const SHORTLIST: usize = 200;
/// An answer on a pair at even odds tells this much about its logit.
const INFORMATION: f64 = 0.25;

#[derive(Clone, Copy)]
pub struct Question {
    /// A left position and a right row.
    pub rows: [u32; 2],
    pub probability: f64,
}

/// A candidate, with its logit's variance before any pick.
struct Doubt {
    question: Question,
    variance: f64,
    /// The logarithm of the variance of its answer.
    log_doubt: f64,
}

/// The candidates in a random order, in which doubtful ones tend to come first.
struct Queue {
    /// Each is a candidate's place and its priority. The next one stands last.
    waiting: Vec<(usize, f64)>,
    shortlist: Vec<(usize, f64)>,
}

/// Returns up to `count` undecided pairs, from the most useful down. No answers to them can contradict each other or the
/// decisions.
pub fn pick(fit: &Fit<'_>, mut covariance: Matrix, sample: &Sample<'_>, pairs: &Pairs, count: usize) -> Vec<Question> {
    let (places, candidates) = (places_of(&fit.curves), &pairs.all[..pairs.candidates]);
    let slopes_of = |pair: &Pair| slopes(&places, &fit.curves, pair);
    let doubt = |(pair, [odds, factor]): (&Pair, [f64; 2])| {
        let variance = covariance.form(&slopes_of(pair));
        let distance = moderated((odds * factor).ln(), ASKED_VARIANCE_PART * variance).abs();
        Doubt {
            question: Question { rows: sample.in_whole(pair.rows), probability: probability_of_odds(odds * factor) },
            variance,
            log_doubt: -distance - 2.0 * (-distance).exp().ln_1p(),
        }
    };
    let doubts: Vec<Doubt> =
        candidates.par_iter().zip(fit.estimate.with_rivals(pairs, &fit.curves)).map(doubt).collect();

    let mut settled = Settled::new(fit.data, &doubts);
    let mut queues = DOUBT_POWERS.map(|power| Queue::of(&doubts, power));
    let mut picked = Vec::new();
    for number in 1..=count {
        let queue = &mut queues[usize::from(number.is_multiple_of(QUESTIONS_PER_CHECK))];
        let variance_now = |place: usize| covariance.form(&slopes_of(&candidates[place]));
        let left_to_learn = |place: usize| (variance_now(place) / doubts[place].variance).max(NEGLIGIBLE).ln();
        let Some(place) = queue.best(|place| settled.is_open(doubts[place].question.rows), left_to_learn) else {
            break;
        };
        let factor = -INFORMATION / (1.0 + INFORMATION * variance_now(place));
        covariance.add_square(&covariance.times(&slopes_of(&candidates[place])), factor);
        settled.ask(doubts[place].question.rows);
        picked.push(doubts[place].question);
    }
    picked
}

impl Queue {
    /// Adding Gumbel noise to the logarithms draws the pairs in proportion to this power of their doubt.
    fn of(doubts: &[Doubt], power: f64) -> Self {
        let mut random = fastrand::Rng::with_seed(0);
        let priority = |doubt: &Doubt| power * doubt.log_doubt - (-random.f64().ln()).ln();
        let mut waiting: Vec<(usize, f64)> = doubts.iter().map(priority).enumerate().collect();
        waiting.par_sort_by(|a, b| a.1.total_cmp(&b.1));
        Self { waiting, shortlist: Vec::new() }
    }

    /// `change` is added to a candidate's priority.
    fn best(&mut self, is_open: impl Fn(usize) -> bool, change: impl Fn(usize) -> f64) -> Option<usize> {
        self.shortlist.retain(|&(place, _)| is_open(place));
        let next = std::iter::from_fn(|| self.waiting.pop()).filter(|&(place, _)| is_open(place));
        self.shortlist.extend(next.take(SHORTLIST - self.shortlist.len()));
        let changed = self.shortlist.iter().map(|&(place, priority)| (place, priority + change(place)));
        changed.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(place, _)| place)
    }
}

/// What need not or must not be asked. The rows of both sides are numbered together as *nodes*.
struct Settled<'a> {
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
    fn new(data: &'a TrainingData<'a>, doubts: &[Doubt]) -> Self {
        let ranks = data.is_self_join.then(|| data.left.ranks());
        let node_ids = Box::new(move |[left, right]: [u32; 2]| match &ranks {
            Some(ranks) => [ranks[left as usize].row(), right],
            None => [left, data.left.len as u32 + Entities::of(data.entities, right)],
        });
        let all = doubts.iter().map(|doubt| doubt.question.rows).chain(data.labels.iter().map(|label| label.rows));
        let nodes = Subset::of(all.flat_map(&node_ids).collect());
        let nodes_of = |rows: [u32; 2]| node_ids(rows).map(|id| nodes.place(id));
        let mut sets = DisjointSets::new(nodes.rows().len());
        data.labels.iter().filter(|label| label.is_match).for_each(|label| sets.unite(nodes_of(label.rows)));
        let joined = sets.first_rows();
        let links = doubts.iter().filter(|doubt| data.is_self_join && doubt.question.probability > LINK_PROBABILITY);
        links.for_each(|doubt| sets.unite(nodes_of(doubt.question.rows)));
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

    fn is_open(&self, rows: [u32; 2]) -> bool {
        let [joined, clusters] = self.groups(rows);
        joined[0] != joined[1]
            && !self.refused.contains(&joined)
            && !joined.iter().any(|group| self.taken.contains(group))
            && (clusters[0] == clusters[1] || !self.asked_clusters.contains(&clusters))
    }

    fn ask(&mut self, rows: [u32; 2]) {
        let [joined, clusters] = self.groups(rows);
        self.taken.extend(joined);
        self.asked_clusters.insert(clusters);
    }
}
