//! Chooses the keys to index, by simulating the search on a sample of left rows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::bound::{Escape, Prospect};
use super::index::LazyIndex;
use super::step::{KeyList, MOST_CHOSEN_KEYS, Probed, Step};
use super::{Job, State, scan};
use crate::device::Worker;
use crate::device::simd::Simd;
use crate::error::Result;
use crate::prl::{Mask, members};
use crate::run::Search;

const SAMPLE_ROWS: usize = 300;
const MOST_KEY_ATTRIBUTES: usize = 4;
/// Candidates that are simulated in full for each key chosen.
const SHORTLIST: usize = 8;

// Costs, in units of one pair scored from an index, which is about 4 ns.
const PROBE_COST: f64 = 50.0;
const INDEXED_ROW_COST: f64 = 1.5;

pub struct Keys {
    pub list: KeyList,
    /// One for each key of the list.
    pub indexes: Vec<Arc<LazyIndex>>,
    pub planned_rows: u64,
}

impl Keys {
    pub fn choose(job: Job<'_>, planned_rows: u64) -> Result<Self> {
        let (searcher, right) = (job.searcher, &job.searcher.right);
        let prunes = searcher.run.search == Search::Auto;
        let singles = (0..right.attributes()).filter(|_| prunes).map(|attribute| 1 << attribute);
        let masks: BTreeSet<Mask> = singles.chain(job.rules.iter().copied()).collect();
        let mut list = KeyList::new(masks.into_iter().collect(), right.len);
        let used = if prunes { extend(&mut list, job, planned_rows)? } else { job.rules.iter().copied().collect() };

        // The others are built if a row that the sample did not foresee asks for them.
        used.into_iter().par_bridge().try_for_each(|key| {
            job.request.cancel.check()?;
            searcher.indexes.of(key).get(right, &searcher.run).map(drop)
        })?;
        let indexes = list.masks.iter().map(|&key| searcher.indexes.of(key)).collect();
        Ok(Self { list, indexes, planned_rows })
    }
}

/// Adds keys to the list, and returns those that the sample uses.
fn extend(list: &mut KeyList, job: Job<'_>, planned_rows: u64) -> Result<BTreeSet<Mask>> {
    let right = &job.searcher.right;
    let len = SAMPLE_ROWS.min(job.left.len());
    let rows = || (0..len).map(|index| (index * job.left.len() / len) as u32);
    let mut gains = vec![0; len * right.attributes()];
    let sample = rows().zip(gains.chunks_mut(right.attributes())).map(|(row, gains)| {
        let row = job.left.row(row);
        Sampled { prospect: Prospect::new(row, right, gains), shares: row.shares, floor: job.searcher.floor }
    });
    let mut planner = Planner { job, sample: sample.collect(), scale: planned_rows as f64 / len.max(1) as f64 };
    let mut plan = planner.plan(list.clone())?;

    // A low floor rises as soon as a row finds anything. If the search looks long, learn how far.
    let sample_scan_cost = (len * list.most_rows_to_probe) as f64;
    if plan.cost > 16.0 * sample_scan_cost && job.request.k <= SAMPLE_ROWS {
        let states: Vec<State> = rows().map(|row| job.start(row, Some(i64::MAX))).collect();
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
    shares: &'a [f32],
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
    given_up: Mask,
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
        let mut moves = Vec::new();
        let mut all_probed = Probed::default();
        for (row, Sampled { prospect, shares, floor }) in self.sample.iter().enumerate() {
            let mut probed = Probed::default();
            loop {
                let escape = list.escape(prospect, &probed, self.job.rules, *floor);
                let given_up = if let Escape::Cheapest { given_up, .. } = escape { given_up } else { Mask::MAX };
                let scan_pairs = list.most_rows_to_probe as f32;
                match list.step_against(escape, prospect, shares, &probed, self.job.rules) {
                    Step::Done => break,
                    Step::Scan { .. } => break moves.push(Move { row, given_up, pairs: scan_pairs }),
                    Step::Probe { key, .. } => {
                        probed.insert(key);
                        all_probed.insert(key);
                        moves.push(Move {
                            row,
                            given_up,
                            pairs: list.expected_rows(list.masks[key], shares).min(scan_pairs),
                        });
                    }
                }
            }
        }
        let used: BTreeSet<Mask> = all_probed.iter().map(|key| list.masks[key]).collect();
        let search: f64 = moves.iter().map(|step| PROBE_COST + f64::from(step.pairs)).sum();
        let cost = self.scale * search + used.iter().map(|&key| self.build_cost(key)).sum::<f64>();
        Plan { list, cost, used, moves }
    }

    fn build_cost(&self, key: Mask) -> f64 {
        let searcher = self.job.searcher;
        let indexed = members(key).map(|attribute| searcher.right.dictionaries[attribute].present).min().unwrap_or(0);
        let read = searcher.right.len / 4;
        if searcher.indexes.of(key).is_built() { 0.0 } else { INDEXED_ROW_COST * (indexed + read) as f64 }
    }

    /// The new keys that would shorten the plan's moves the most, were each move to stay as it is.
    fn shortlist(&self, plan: &Plan) -> Vec<Mask> {
        let worthwhile = || plan.moves.iter().filter(|step| f64::from(step.pairs) > PROBE_COST / 4.0);
        let mut savings: BTreeMap<Mask, f32> = BTreeMap::new();
        for step in worthwhile() {
            let shares = self.sample[step.row].shares;
            let mut rarest: Vec<usize> =
                (0..self.job.searcher.right.attributes()).filter(|a| step.given_up >> a & 1 == 0).collect();
            rarest.sort_by(|&a, &b| shares[a].total_cmp(&shares[b]));
            rarest.truncate(MOST_KEY_ATTRIBUTES + 1);
            for subset in (1..1u64 << rarest.len())
                .filter(|subset| (2..=MOST_KEY_ATTRIBUTES).contains(&(subset.count_ones() as usize)))
            {
                let key = members(subset).fold(0, |key, index| key | 1 << rarest[index]);
                // Below a few rows a longer key gains nothing, and closes fewer escapes.
                let rows = plan.list.expected_rows(key, shares).max(PROBE_COST as f32 / 8.0);
                *savings.entry(key).or_default() += (step.pairs - rows).max(0.0);
            }
        }
        let pays = |(key, saving): &(Mask, f32)| !plan.list.masks.contains(key) && *saving > 0.0;
        let mut ranked: Vec<(Mask, f32)> = savings.into_iter().filter(pays).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().take(SHORTLIST).map(|(key, _)| key).collect()
    }
}
