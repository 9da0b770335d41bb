//! The pairs that weights are learned from: each sampled left row's best candidates, and random pairs for the rest.

use std::sync::Arc;

use hashbrown::HashMap;
use rayon::prelude::*;

use super::training_data::TrainingData;
use crate::column::Rows;
use crate::error::Result;
use crate::link::model::Model;
use crate::link::rivals::{Claim, Rivals, odds_of};
use crate::link::sample::{Purpose, draw};
use crate::link::score::{EncodedPairs, Grade, LeftValues, Scorer};
use crate::link::search::{LeftSide, ModelSearch, SelfJoin};
use crate::link::weight;
use crate::operator::Request;
use crate::runtime::Progress;
use crate::side::Side;

/// The most candidates of one left row. In a self-join it may have many duplicates.
const MAX_CANDIDATES: usize = 10;
const MAX_SELF_JOIN_CANDIDATES: usize = 50;
const ROWS_PER_SEARCH: usize = 5000;
/// With this many random pairs, a pattern of levels that is too rare among them is common among the candidates.
const RANDOM_PAIRS: usize = 100_000;
/// The random pairs take their right rows from a sample of this size.
const RANDOM_RIGHT_ROWS: usize = 5000;
/// A random pair of strangers stands for very many others. The model so far may expect this many matches among those
/// at most, or one unlucky draw would outweigh the candidates. Below the least, it is not worth keeping.
const EXPECTED_MATCHES: [f64; 2] = [1e-5, 5.0];

/// Sums are taken over this many pairs at a time, so that they do not depend on the number of threads.
pub const PAIRS_PER_JOB: usize = 8192;

/// How one learned comparison came out for a pair.
#[derive(Clone, Copy)]
pub struct Evidence {
    /// The comparison's place among the learned ones.
    pub comparison: u8,
    pub grade: Grade,
}

#[derive(Clone)]
pub struct Pair {
    /// A row of the sample, and a right row.
    pub rows: [u32; 2],
    /// The number of pairs that this one stands for.
    pub count: f64,
    /// The weight of the comparisons whose `m` was given.
    pub given_bits: f64,
    /// There is one entry for each learned comparison that has both values.
    pub evidence: Box<[Evidence]>,
}

/// Some pairs, each with whether it is a match.
type Labels<T> = Vec<(T, bool)>;

pub struct Pairs {
    /// First come the candidates. Then come the random pairs of the rows that have more candidates than were listed,
    /// and last those that are taken for strangers.
    pub all: Vec<Pair>,
    pub candidates: usize,
    possible: usize,
    /// The candidates, by their rows.
    pub rivals: Rivals,
    /// The number of sampled left rows, and of all right rows.
    pub rows: [f64; 2],
    /// The share of the left rows that were sampled.
    pub sampled_share: f64,
    /// The candidates that people have decided, by their places.
    pub decided: Labels<usize>,
    /// The other decided pairs. They were picked for being doubtful, so they show how much a level weighs, but neither
    /// how common it is, nor how common matches are. Their rows mean nothing.
    pub labelled: Labels<Pair>,
}

impl Pairs {
    /// The pairs that could be matches.
    pub fn possible(&self) -> &[Pair] {
        &self.all[..self.possible]
    }

    /// Returns the expected number of matches of each sampled row, given the possible pairs' probabilities.
    pub fn matches_of_left_rows(&self, probabilities: &[f64]) -> Vec<f64> {
        let mut of_rows = vec![0.0; self.rows[Side::Left] as usize];
        for (pair, probability) in self.all.iter().zip(probabilities) {
            of_rows[pair.rows[Side::Left] as usize] += pair.count * probability;
        }
        of_rows
    }
}

/// The left rows that weights are learned from.
pub struct Sample<'a> {
    data: &'a TrainingData<'a>,
    /// The positions of the learned comparisons in the model.
    learned: &'a [usize],
    pub rows: Rows,
    /// Where the rows stand among all left rows.
    positions: Vec<u32>,
    pub values: Arc<LeftValues>,
    self_join: Option<SelfJoin>,
    /// They are graded in the first search, and do not depend on the weights.
    random_pairs: Vec<Pair>,
    random_count: usize,
    searched_rows: u64,
}

impl<'a> Sample<'a> {
    pub fn draw(data: &'a TrainingData<'a>, learned: &'a [usize], len: usize) -> Result<Self> {
        let positions = draw(&data.hashes.left, Purpose::Matches, len, |_| true);
        let self_join = data.is_self_join.then(|| {
            let ranks = data.left.ranks();
            SelfJoin {
                ranks: positions.iter().map(|&position| ranks[position as usize]).collect(),
                positions: None,
                originals: None,
                is_settled: None,
            }
        });
        let rows = data.left.take(&positions);
        let values = Arc::new(LeftValues::read(&rows, data.inputs, &data.context.memory)?.searched_often());
        Ok(Self {
            data,
            learned,
            rows,
            positions,
            values,
            self_join,
            random_pairs: Vec::new(),
            random_count: RANDOM_PAIRS,
            searched_rows: 0,
        })
    }

    /// Makes do with this share of the usual random pairs.
    pub fn with_share_of_random_pairs(self, share: f64) -> Self {
        Self { random_count: (share * RANDOM_PAIRS as f64) as usize, ..self }
    }

    /// Searches for the pairs that reach `min_bits` under a model whose learned comparisons have their weights.
    pub fn find_pairs(&mut self, model: &Model, min_bits: f64) -> Result<Pairs> {
        let (data, min_score) = (self.data, weight::at_least(min_bits));
        let search =
            ModelSearch::new(data.inputs, model, None, data.rules.to_vec(), min_score, data.context)?.for_training();
        let left = search.prepare(self.rows.clone(), Some(&self.values), &data.context.memory)?;
        let k = if data.is_self_join { MAX_SELF_JOIN_CANDIDATES } else { MAX_CANDIDATES };

        // For each row whose list is full, this is the score of the best pairs that are not in it.
        let (mut listed, mut cut_scores) = (Vec::new(), Vec::new());
        let rows_per_search = if data.inputs.is_in_segments() { usize::MAX } else { ROWS_PER_SEARCH };
        for rows in (0..self.rows.len as u32).collect::<Vec<_>>().chunks(rows_per_search) {
            let request = Request::unlimited(k + 1, data.cancel);
            for (&row, hits) in
                rows.iter().zip(search.hits(&left, self.self_join.as_ref(), rows, data.rules, &request)?)
            {
                // Which of several tied rows made the list depends on their order, so none is used.
                let cut_score = hits.get(k).map(|hit| hit.score);
                listed.extend(hits.iter().filter(|hit| Some(hit.score) > cut_score).map(|hit| [row, hit.row]));
                cut_scores.push(cut_score);
            }
            self.searched_rows += rows.len() as u64;
            data.context.listener.progress(&Progress::new("learning", self.searched_rows, None));
        }
        let mut all = self.grade(&search, &left, &listed, 1.0)?;
        let (decided, labelled) = self.split_labels(&search, &listed)?;
        let rivals = Rivals::among(listed.into_iter().map(|rows| Claim { rows, is_rival: true }).collect());

        let rows = [self.rows.len, data.right_rows()].map(|rows| rows as f64);
        if self.random_pairs.is_empty() {
            let drawn = self.draw_random_pairs();
            self.random_pairs = self.grade(&search, &left, &drawn, rows[0] * rows[1] / drawn.len() as f64)?;
        }
        let (candidates, mut strangers) = (all.len(), Vec::new());
        let prior_bits = model.prior.map_or(0.0, weight::log_odds);
        for pair in &self.random_pairs {
            let score = self.score(&search.searcher.scorer, pair);
            let odds = odds_of(prior_bits + weight::to_bits(score));
            let [least, most] = EXPECTED_MATCHES;
            match cut_scores[pair.rows[Side::Left] as usize] {
                _ if pair.count * odds < least => {}
                _ if score < min_score => strangers.push(Pair { count: pair.count.min(most / odds), ..pair.clone() }),
                Some(cut_score) if score <= cut_score => all.push(pair.clone()),
                _ => {}
            }
        }
        let possible = all.len();
        all.extend(strangers);
        let sampled_share = self.rows.len as f64 / data.left.len as f64;
        Ok(Pairs { all, candidates, possible, rivals, rows, sampled_share, decided, labelled })
    }

    /// Returns [`Pairs::decided`] and [`Pairs::labelled`] for these candidates.
    fn split_labels(&self, search: &ModelSearch, listed: &[[u32; 2]]) -> Result<(Labels<usize>, Labels<Pair>)> {
        let data = self.data;
        if data.labels.is_empty() {
            return Ok(Default::default());
        }
        let place_of: HashMap<[u32; 2], usize> =
            listed.iter().map(|&[row, right]| [self.positions[row as usize], right]).zip(0..).collect();
        let decided = data.labels.iter().filter_map(|label| Some((*place_of.get(&label.rows)?, label.is_match)));
        let others: Vec<_> = data.labels.iter().filter(|label| !place_of.contains_key(&label.rows)).collect();
        let rows = data.left.take(&Vec::from_iter(others.iter().map(|label| label.rows[Side::Left])));
        let pairs: Vec<[u32; 2]> = (0..).zip(&others).map(|(row, label)| [row, label.rows[Side::Right]]).collect();
        let graded = self.grade(search, &search.prepare(rows, None, &data.context.memory)?, &pairs, 1.0)?;
        Ok((decided.collect(), graded.into_iter().zip(others.iter().map(|label| label.is_match)).collect()))
    }

    /// Both samples are in the order of their hashes, so the pairs follow from the values alone.
    fn draw_random_pairs(&self) -> Vec<[u32; 2]> {
        let right = draw(&self.data.hashes.right, Purpose::RandomPairs, RANDOM_RIGHT_ROWS, |_| true);
        let (random, per_row) =
            (&mut fastrand::Rng::with_seed(0), self.random_count.div_ceil(self.rows.len).min(right.len()));
        let of_row = |row: u32| {
            let right = right.iter().cycle().skip(random.u32(..right.len() as u32) as usize);
            right.take(per_row).map(move |&right| [row, right])
        };
        (0..self.rows.len as u32).flat_map(of_row).collect()
    }

    fn grade(&self, search: &ModelSearch, left: &LeftSide, pairs: &[[u32; 2]], count: f64) -> Result<Vec<Pair>> {
        let graded = search.map_pairs(left, pairs, |pairs| self.grade_encoded(pairs, count))?;
        Ok(graded.into_iter().zip(pairs).map(|(pair, &rows)| Pair { rows, ..pair }).collect())
    }

    fn grade_encoded(
        &self,
        EncodedPairs { scorer, left, rows: pairs }: EncodedPairs<'_>,
        count: f64,
    ) -> Result<Vec<Pair>> {
        let given: Vec<usize> = (0..scorer.comparisons.len()).filter(|other| !self.learned.contains(other)).collect();
        let grade = |&rows: &[u32; 2]| {
            let code = |attribute: usize| scorer.right().codes.column(attribute)[rows[Side::Right] as usize];
            let evidence = (0..).zip(self.learned).filter_map(|(comparison, &attribute)| {
                Some(Evidence { comparison, grade: scorer.grade(left, rows[Side::Left], attribute, code(attribute))? })
            });
            let weights = given.iter().map(|&other| scorer.compare(left, rows[Side::Left], other, code(other)).weight);
            Pair {
                rows,
                count,
                given_bits: weight::to_bits(weights.map(i64::from).sum()),
                evidence: evidence.collect(),
            }
        };
        pairs.par_iter().map(|rows| self.data.cancel.check().map(|()| grade(rows))).collect()
    }

    /// The score that the search gives a pair.
    fn score(&self, scorer: &Scorer, pair: &Pair) -> i64 {
        let weigh = |evidence: &Evidence| {
            scorer.comparisons[self.learned[usize::from(evidence.comparison)]].weigh(evidence.grade)
        };
        pair.evidence.iter().map(weigh).map(i64::from).sum::<i64>() + weight::at_least(pair.given_bits)
    }
}
