//! Chooses the keys to index, by simulating the search on a sample of left rows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::bound::{Escape, Prospect};
use super::index::LazyIndex;
use super::job::{Job, State};
use super::scan;
use super::step::{KeyList, Opening, Step};
use crate::device::Worker;
use crate::device::simd::Simd;
use crate::error::Result;
use crate::prl::scoring::Scoring;
use crate::prl::{Mask, members};
use crate::run::Search;

const SAMPLE_ROWS: usize = 300;
/// Beside one for each attribute and each rule.
pub const MOST_CHOSEN_KEYS: usize = 32;
const MOST_KEY_ATTRIBUTES: usize = 4;
/// Candidates that are simulated in full for each key chosen.
const SHORTLIST: usize = 8;

// Costs, in units of one pair scored from an index, which is about 4 ns.
const PROBE_COST: f64 = 90.0;
const INDEXED_ROW_COST: f64 = 1.5;

pub struct Keys {
    pub list: KeyList,
    /// One for each key of the list.
    pub indexes: Vec<Arc<LazyIndex>>,
    pub planned_rows: u64,
}

impl Keys {
    pub fn choose(job: Job<'_>, planned_rows: u64) -> Result<Self> {
        let Scoring { right, run, fuzzy, .. } = &job.searcher.scoring;
        let prunes = job.searcher.search == Search::Auto;
        let singles = (0..right.attributes()).filter(|_| prunes).map(|attribute| 1 << attribute);
        let masks: BTreeSet<Mask> = singles.chain(job.rules.iter().copied()).collect();
        let mut list = KeyList::new(masks.into_iter().collect(), right.len, *fuzzy != 0);
        let used = if prunes { extend(&mut list, job, planned_rows)? } else { job.rules.iter().copied().collect() };

        right.indexes.keep_only(&list.masks);
        // The others are built if a row that the sample did not foresee asks for them.
        used.into_iter().par_bridge().try_for_each(|key| {
            job.request.cancel.check()?;
            right.indexes.of(key).get(right, run).map(drop)
        })?;
        let indexes = list.masks.iter().map(|&key| right.indexes.of(key)).collect();
        Ok(Self { list, indexes, planned_rows })
    }
}

/// Adds keys to the list, and returns those that the sample uses.
fn extend(list: &mut KeyList, job: Job<'_>, planned_rows: u64) -> Result<BTreeSet<Mask>> {
    let right = &job.searcher.scoring.right;
    let len = SAMPLE_ROWS.min(job.left.len());
    let rows: Vec<u32> = (0..len).map(|index| (index * job.left.len() / len) as u32).collect();
    let near = job.find_neighbours(&rows)?;
    let job = Job { near: &near, ..job };
    let mut gains = vec![[0; 2]; len * right.attributes()];
    let sample = (0..).zip(&rows).zip(gains.chunks_mut(right.attributes())).map(|((place, &row), gains)| Sampled {
        prospect: Prospect::new(job.left.row(row), near.of(place), right, gains),
        floor: job.searcher.floor,
    });
    let mut planner = Planner { job, sample: sample.collect(), scale: planned_rows as f64 / len.max(1) as f64 };
    let mut plan = planner.plan(list.clone())?;

    // A low floor rises as soon as a row finds anything. If the search looks long, learn how far.
    let sample_scan_cost = (len * list.most_rows_to_probe) as f64;
    if plan.cost > 16.0 * sample_scan_cost && job.request.k <= SAMPLE_ROWS {
        let states = job.start(&rows, Some(i64::MAX));
        let scan = |states: &[State]| scan::scan(job, Worker::Native(Simd::widest()), states.to_vec());
        let scanned: Vec<Vec<State>> = states.par_chunks(64).map(scan).collect::<Result<_>>()?;
        planner.sample.iter_mut().zip(scanned.iter().flatten()).for_each(|(row, state)| row.floor = state.best.floor());
        plan = planner.plan(list.clone())?;
    }
    *list = plan.list;
    Ok(plan.used)
}

struct Sampled<'a> {
    prospect: Prospect<'a>,

    floor: i64,
}

struct Planner<'a> {
    job: Job<'a>,
    sample: Vec<Sampled<'a>>,
    /// Left rows for each sampled one.
    scale: f64,
}

struct Plan {
    list: KeyList,
    /// Of building the indexes and searching for all left rows.
    cost: f64,
    used: BTreeSet<Mask>,
    moves: Vec<Move>,
}

/// One probe or scan of a sampled row.
struct Move {
    row: usize,
    /// `None` if the bound was given up on.
    opening: Option<Opening>,
    pairs: f32,
}

impl Planner<'_> {
    fn plan(&self, list: KeyList) -> Result<Plan> {
        let mut plan = self.simulate(list);
        for _ in 0..MOST_CHOSEN_KEYS {
            self.job.request.cancel.check()?;
            let with = |key: Mask| KeyList { masks: [&plan.list.masks[..], &[key]].concat(), ..plan.list };
            let plans = self.shortlist(&plan).into_par_iter().map(|key| self.simulate(with(key)));
            match plans.min_by(|a, b| a.cost.total_cmp(&b.cost)) {
                Some(better) if better.cost < plan.cost => plan = better,
                _ => break,
            }
        }
        // A key that was the best choice early on may no longer pay for its index.
        for key in
            plan.list.masks.clone().into_iter().filter(|key| key.count_ones() > 1 && !self.job.rules.contains(key))
        {
            let masks = plan.list.masks.iter().copied().filter(|&other| other != key).collect();
            let without = self.simulate(KeyList { masks, ..plan.list });
            if without.cost <= plan.cost {
                plan = without;
            }
        }
        Ok(plan)
    }

    fn simulate(&self, list: KeyList) -> Plan {
        let (mut moves, mut is_used, mut probed) = (Vec::new(), vec![false; list.masks.len()], Vec::new());
        let scan_pairs = list.most_rows_to_probe as f32;
        for (row, Sampled { prospect, floor }) in self.sample.iter().enumerate() {
            probed.clear();
            loop {
                let escape = prospect.escape(&probed, self.job.rules, *floor);
                let opening = if let Escape::Cheapest { given_up, .. } = escape {
                    Some(Opening::of(given_up, prospect))
                } else {
                    None
                };
                match list.next_step(&escape, prospect, &probed, self.job.rules) {
                    Step::Done => break,
                    Step::Scan { .. } => break moves.push(Move { row, opening, pairs: scan_pairs }),
                    Step::Probe { key, probed: mask, .. } => {
                        probed.push(mask);
                        is_used[key] = true;
                        let cost =
                            list.expected_cost(list.masks[key], opening.unwrap_or(Opening::of(0, prospect)), prospect);
                        moves.push(Move { row, opening, pairs: cost.min(scan_pairs) });
                    }
                }
            }
        }
        let used: BTreeSet<Mask> =
            list.masks.iter().zip(is_used).filter_map(|(&mask, is_used)| is_used.then_some(mask)).collect();
        let search: f64 = moves.iter().map(|step| PROBE_COST + f64::from(step.pairs)).sum();
        let cost = self.scale * search + used.iter().map(|&key| self.build_cost(key)).sum::<f64>();
        Plan { list, cost, used, moves }
    }

    fn build_cost(&self, key: Mask) -> f64 {
        let right = &self.job.searcher.scoring.right;
        let indexed = members(key).map(|attribute| right.dictionaries[attribute].present).min().unwrap_or(0);
        if right.indexes.of(key).is_built() { 0.0 } else { INDEXED_ROW_COST * (indexed + right.len / 4) as f64 }
    }

    /// The new keys that would shorten the plan's moves the most, were each move to stay as it is.
    fn shortlist(&self, plan: &Plan) -> Vec<Mask> {
        let worthwhile = || plan.moves.iter().filter(|step| f64::from(step.pairs) > PROBE_COST / 8.0);
        let mut savings: BTreeMap<Mask, f32> = BTreeMap::new();
        for step in worthwhile() {
            let (prospect, Some(opening)) = (&self.sample[step.row].prospect, step.opening) else { continue };
            let mut rarest: Vec<usize> =
                (0..prospect.gains.len()).filter(|attribute| opening.blocked >> attribute & 1 == 0).collect();
            rarest.sort_by(|&a, &b| opening.share(a, prospect).total_cmp(&opening.share(b, prospect)));
            rarest.truncate(MOST_KEY_ATTRIBUTES + 1);
            for subset in (1..1u64 << rarest.len())
                .filter(|subset| (2..=MOST_KEY_ATTRIBUTES).contains(&(subset.count_ones() as usize)))
            {
                let key = members(subset).fold(0, |key, index| key | 1 << rarest[index]);
                // Below a few rows a longer key gains nothing, and closes fewer escapes.
                let rows = plan.list.expected_cost(key, opening, prospect).max(PROBE_COST as f32 / 16.0);
                *savings.entry(key).or_default() += (step.pairs - rows).max(0.0);
            }
        }
        let pays = |(key, saving): &(Mask, f32)| !plan.list.masks.contains(key) && *saving > 0.0;
        let mut ranked: Vec<(Mask, f32)> = savings.into_iter().filter(pays).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().take(SHORTLIST).map(|(key, _)| key).collect()
    }
}
