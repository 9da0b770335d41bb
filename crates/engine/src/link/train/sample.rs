//! Draws the left rows that a model is learned from, and finds and grades their pairs.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::constants::*;
use super::pairs::{Pair, Pairs};
use super::training_data::TrainingData;
use crate::column::{Rank, Rows, Subset};
use crate::constraints::{DecidedPair, Entities};
use crate::error::Result;
use crate::link::attribute_set::{AttributeSet, contains};
use crate::link::model::Model;
use crate::link::rivals::{Claim, Rivals};
use crate::link::sample::{Purpose, draw};
use crate::link::score::{EncodedPairs, LeftValues, Scorer, ScoringInputs};
use crate::link::search::{LeftSide, ModelSearch, SelfJoin};
use crate::link::weight;
use crate::operator::Request;
use crate::side::Side;
use crate::topk::Hit;

/// Progress is reported after this many rows.
const ROWS_PER_SEARCH: usize = 5000;

/// A smaller sample is the start of a larger one, so its rows keep their numbers there.
pub struct Sample<'a> {
    data: &'a TrainingData<'a>,
    /// The comparisons that lack `m`.
    pub learned: AttributeSet,
    pub rows: Rows,
    /// Where the rows stand among all left rows.
    positions: Vec<u32>,
    pub values: Arc<LeftValues>,
    self_join: Option<SelfJoin>,
}

impl<'a> Sample<'a> {
    pub fn draw(data: &'a TrainingData<'a>, learned: AttributeSet, len: usize) -> Result<Self> {
        Self::of(data, learned, draw(&data.hashes.left, Purpose::Matches, len, |_| true))
    }

    /// The left rows that have decisions and are not in this sample, if there are any.
    pub fn other_decided_rows(&self) -> Result<Option<Self>> {
        let mut others: HashSet<u32> = self.data.labels.iter().map(|label| label.rows[Side::Left]).collect();
        self.positions.iter().for_each(|position| _ = others.remove(position));
        let positions =
            draw(&self.data.hashes.left, Purpose::Matches, others.len(), |row| others.contains(&(row as u32)));
        (!positions.is_empty()).then(|| Self::of(self.data, self.learned, positions)).transpose()
    }

    fn of(data: &'a TrainingData<'a>, learned: AttributeSet, positions: Vec<u32>) -> Result<Self> {
        let self_join = data.is_self_join.then(|| {
            let ranks = data.left.ranks();
            SelfJoin::one_way(positions.iter().map(|&position| ranks[position as usize]).collect())
        });
        let rows = data.left.take(&positions);
        let values = Arc::new(LeftValues::searched_often(&rows, data.inputs, &data.context.memory)?);
        Ok(Self { data, learned, rows, positions, values, self_join })
    }

    /// Gives a pair its position among all left rows, in place of its row in the sample.
    pub fn in_whole(&self, [row, right]: [u32; 2]) -> [u32; 2] {
        [self.positions[row as usize], right]
    }

    /// If the right side has more than `len` rows, returns that many at random, and with them this sample's candidates
    /// under a model.
    pub fn fewer_right_rows(&self, len: usize, model: &Model, min_bits: f64) -> Result<Option<Subset>> {
        if self.data.right_rows() <= len {
            return Ok(None);
        }
        let (search, left) = self.search(model, min_bits)?;
        let found = self.hits(&search, &left, self.self_join.as_ref())?.into_iter();
        let found = found.flat_map(|hits| self.without_ties(hits)).map(|hit| hit.row);
        let own = self.self_join.iter().flat_map(|own| &own.ranks).map(|rank| rank.row());
        let random = draw(&self.data.hashes.right, Purpose::RandomPairs, len, |_| true);
        Ok(Some(Subset::of(found.chain(own).chain(random).collect())))
    }

    fn search(&self, model: &Model, min_bits: f64) -> Result<(ModelSearch, LeftSide)> {
        let search = self.search_in(self.data.inputs, model, min_bits)?;
        let left = search.prepare(self.rows.clone(), Some(&self.values), &self.data.context.memory)?;
        Ok((search, left))
    }

    fn search_in(&self, inputs: &Arc<ScoringInputs>, model: &Model, min_bits: f64) -> Result<ModelSearch> {
        let TrainingData { rules, context, .. } = self.data;
        Ok(ModelSearch::new(inputs, model, None, rules.to_vec(), weight::at_least(min_bits), context)?.for_training())
    }

    /// Searches for the pairs that reach `min_bits` under a model whose learned comparisons have their weights. The
    /// `earlier` candidates stay. With `among`, only those right rows are searched.
    pub fn find_pairs(
        &self,
        model: &Model,
        min_bits: f64,
        among: Option<&Subset>,
        earlier: Vec<Pair>,
    ) -> Result<Pairs> {
        let (data, min_score) = (self.data, weight::at_least(min_bits));
        let (search, left) = self.search(model, min_bits)?;
        let lists = match among {
            Some(right_rows) => self.hits_among(right_rows, model, min_bits)?,
            None => self.hits(&search, &left, self.self_join.as_ref())?,
        };
        let is_full: Vec<bool> = lists.iter().map(|hits| hits.len() > self.list_len()).collect();
        let mut listed: Vec<[u32; 2]> =
            (0..).zip(lists).flat_map(|(row, hits)| self.without_ties(hits).map(move |hit| [row, hit.row])).collect();
        let known: HashSet<[u32; 2]> = earlier.iter().map(|pair| pair.rows).collect();
        listed.retain(|rows| !known.contains(rows));
        let mut all = earlier;
        all.extend(self.grade(&search, &left, &listed, 1.0)?);
        let by_entity = |rows: [u32; 2]| self.by_entity(rows);
        let mut claimed = HashSet::new();
        all.retain(|pair| claimed.insert(by_entity(pair.rows)));
        let rivals =
            Rivals::among(all.iter().map(|pair| Claim { rows: by_entity(pair.rows), is_rival: true }).collect());
        let candidates = all.len();

        let rows = [self.rows.len, data.right_rows()].map(|rows| rows as f64);
        let mut drawn = self.draw_random_pairs();
        let count = (rows[0] * rows[1] / drawn.len() as f64).min(MAX_PAIR_COUNT);
        let is_itself = |[row, right]: [u32; 2]| self.self_join.as_ref().is_some_and(|own| own.as_right(row) == right);
        drawn.retain(|&rows| !claimed.contains(&by_entity(rows)) && !is_itself(rows));
        let (unlisted, mut strangers): (Vec<Pair>, _) = (self.grade(&search, &left, &drawn, count)?.into_iter())
            .partition(|pair| is_full[pair.rows[Side::Left] as usize]);
        // A pair that scores enough, and is not in a list with room, lies outside the blocking rules.
        strangers.retain(|pair| self.score(&search.searcher.scorer, pair) < min_score);
        all.extend(unlisted);
        let possible = all.len();
        all.extend(strangers);
        Ok(Pairs {
            all,
            candidates,
            possible,
            decided: Vec::new(),
            rivals,
            is_full,
            rows,
            sampled_share: self.rows.len as f64 / data.left.len as f64,
        })
    }

    /// Like [`Self::find_pairs`], and the decided pairs of these rows are candidates whatever they weigh.
    pub fn find_pairs_with_decided(&self, model: &Model, min_bits: f64, mut earlier: Vec<Pair>) -> Result<Pairs> {
        let row_at: HashMap<u32, u32> = self.positions.iter().copied().zip(0..).collect();
        let in_sample =
            |&label: &DecidedPair| Some(([*row_at.get(&label.rows[Side::Left])?, label.rows[Side::Right]], label));
        let mut decided: Vec<([u32; 2], DecidedPair)> = self.data.labels.iter().filter_map(in_sample).collect();
        decided.sort_unstable();
        let (search, left) = self.search(model, min_bits)?;
        earlier.extend(self.grade(&search, &left, &Vec::from_iter(decided.iter().map(|&(rows, _)| rows)), 1.0)?);
        let pairs = self.find_pairs(model, min_bits, None, earlier)?;
        let candidates = pairs.all[..pairs.candidates].iter().map(|pair| self.by_entity(pair.rows));
        let place_of: HashMap<[u32; 2], usize> = candidates.zip(0..).collect();
        let decided = decided.into_iter().map(|(rows, label)| (place_of[&self.by_entity(rows)], label)).collect();
        Ok(Pairs { decided, ..pairs })
    }

    fn by_entity(&self, [row, right]: [u32; 2]) -> [u32; 2] {
        [row, Entities::of(self.data.entities, right)]
    }

    fn list_len(&self) -> usize {
        if self.data.is_self_join { SELF_JOIN_CANDIDATES } else { CANDIDATES }
    }

    /// Returns each row's best hits, and one more than a list holds if it has that many.
    fn hits(&self, search: &ModelSearch, left: &LeftSide, self_join: Option<&SelfJoin>) -> Result<Vec<Vec<Hit>>> {
        let (data, mut lists) = (self.data, Vec::new());
        let rows_per_search = if search.inputs.is_in_segments() { usize::MAX } else { ROWS_PER_SEARCH };
        for rows in Vec::from_iter(0..self.rows.len as u32).chunks(rows_per_search) {
            let request = Request::unlimited(self.list_len() + 1, data.cancel);
            lists.extend(search.hits(left, self_join, rows, data.rules, &request)?);
            data.report_searched(rows.len());
        }
        Ok(lists)
    }

    fn hits_among(&self, right_rows: &Subset, model: &Model, min_bits: f64) -> Result<Vec<Vec<Hit>>> {
        let memory = &self.data.context.memory;
        let search = self.search_in(&self.data.inputs.part(right_rows.rows(), memory)?, model, min_bits)?;
        let renumbered = |rank: &Rank| Rank::new(right_rows.place(rank.row()));
        let self_join =
            self.self_join.as_ref().map(|own| SelfJoin::one_way(own.ranks.iter().map(renumbered).collect()));
        let mut lists = self.hits(&search, &search.prepare(self.rows.clone(), None, memory)?, self_join.as_ref())?;
        lists.iter_mut().flatten().for_each(|hit| hit.row = right_rows.rows()[hit.row as usize]);
        Ok(lists)
    }

    /// Which of several tied rows made a full list depends on their order, so none is used.
    fn without_ties(&self, hits: Vec<Hit>) -> impl Iterator<Item = Hit> + use<> {
        let unlisted_score = hits.get(self.list_len()).map(|hit| hit.score);
        hits.into_iter().filter(move |hit| Some(hit.score) > unlisted_score)
    }

    /// Both samples are in the order of their hashes, so the pairs follow from the values alone.
    fn draw_random_pairs(&self) -> Vec<[u32; 2]> {
        let right = draw(&self.data.hashes.right, Purpose::RandomPairs, SAMPLE_ROWS, |_| true);
        let (random, per_row) =
            (&mut fastrand::Rng::with_seed(0), RANDOM_PAIRS.div_ceil(self.rows.len).min(right.len()));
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

    fn grade_encoded(&self, pairs: EncodedPairs<'_>, count: f64) -> Result<Vec<Pair>> {
        let EncodedPairs { scorer, left, rows: pairs } = pairs;
        let grade = |&rows: &[u32; 2]| {
            let (row, all) = (rows[Side::Left], 0..scorer.comparisons.len());
            let code = |position: usize| scorer.right().codes.column(position)[rows[Side::Right] as usize];
            let grades = all.clone().filter_map(|own| Some((own as u8, scorer.grade(left, row, own, code(own))?)));
            let given = all.filter(|&own| !contains(self.learned, own));
            let given_score = given.map(|own| i64::from(scorer.compare(left, row, own, code(own)).weight)).sum();
            Pair { rows, count, given_bits: weight::to_bits(given_score), grades: grades.collect() }
        };
        pairs.par_iter().map(|rows| self.data.cancel.check().map(|()| grade(rows))).collect()
    }

    /// The score that the search gives a pair.
    fn score(&self, scorer: &Scorer, pair: &Pair) -> i64 {
        let learned = pair.grades().filter(|&(position, _)| contains(self.learned, position));
        let weights = learned.map(|(position, grade)| i64::from(scorer.comparisons[position].weigh(grade)));
        weights.sum::<i64>() + weight::at_least(pair.given_bits)
    }
}
