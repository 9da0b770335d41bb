//! Chooses which hash indexes to build, by simulating the search on a sample of left rows. A poor choice costs
//! time, and never a match.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::job::{RowSearch, SearchJob};
use super::next_step::{IndexList, SelectedIndexes, Step, Usable};
use super::stages::Stages;
use super::upper_bound::{HittingSet, Loss, RowBound};
use crate::context::{QueryContext, SearchStrategy};
use crate::error::Result;
use crate::link::attribute_set::{AttributeSet, contains, members, set_of};
use crate::operator::Request;

const SAMPLE_ROWS: usize = 300;
/// For fewer left rows, searching the sample first would be a large part of the work.
const MIN_ROWS_TO_TRY: u64 = 1000;
/// Up to this many indexes are added to the one that each attribute and each rule has.
pub const MAX_ADDED_INDEXES: usize = 32;
const MAX_INDEX_ATTRIBUTES: usize = 4;
/// For each index that is added, this many candidates are simulated in full.
const SHORTLIST: usize = 8;

// Costs are in units of one pair scored from an index, which is about 4 ns.
const PROBE_COST: f64 = 90.0;
const INDEXED_ROW_COST: f64 = 1.5;

/// Chooses the indexes for a search of `planned_rows` left rows.
pub fn choose_indexes(job: SearchJob<'_>, planned_rows: u64) -> Result<SelectedIndexes> {
    let (right, prunes) = (job.scorer.right(), job.strategy == SearchStrategy::Auto);
    let mut basic: BTreeSet<AttributeSet> = job.rules.iter().copied().collect();
    if prunes {
        basic.extend((0..right.codes.attributes()).map(|attribute| 1 << attribute));
    }
    let mut list = IndexList::new(basic.iter().copied().collect(), right.codes.len, job.scorer.fuzzy != 0);
    let used = if prunes { add_indexes(&mut list, job, planned_rows)? } else { basic };

    let selected = SelectedIndexes::of(list, right);
    right.evict_unused_hash_indexes();
    // The other indexes are built only if a row that the sample did not foresee asks for them.
    used.into_iter().par_bridge().try_for_each(|attributes| {
        job.request.cancel.check()?;
        right.hash_index(attributes).get().map(drop)
    })?;
    Ok(selected)
}

/// Adds indexes to the list, and returns those that the sample uses.
fn add_indexes(list: &mut IndexList, job: SearchJob<'_>, planned_rows: u64) -> Result<BTreeSet<AttributeSet>> {
    let len = SAMPLE_ROWS.min(job.left.len());
    let rows: Vec<u32> = (0..len).map(|index| (index * job.left.len() / len) as u32).collect();
    // The sample is too small for a device, and its hits do not count against the query's.
    let context = &QueryContext::native(job.context.memory.clone());
    let request = &Request {
        margin: job.request.margin,
        ..Request::unlimited(job.request.k.min(SAMPLE_ROWS), job.request.cancel)
    };
    let job = SearchJob { context, request, ..job };
    let mut stages = Stages::start(job, &rows)?;
    let plan_for = |stages: &Stages<'_>, list: &IndexList| {
        let mut losses = vec![Loss::default(); len * job.right().attributes()];
        let sampled = |(search, losses): (&RowSearch, _)| SampledRow {
            bound: RowBound::new(job.left.row(search.left), stages.near.of(search.place), job.right(), losses),
            min_score: search.best.min_score(),
        };
        let sample = stages.searches.iter().zip(losses.chunks_mut(job.right().attributes())).map(sampled).collect();
        Planner { job, sample, scale: planned_rows as f64 / len.max(1) as f64 }.plan(list.clone())
    };

    // A row's least score rises as soon as it finds anything, and searching the sample shows how far. With fuzzy
    // comparisons that takes probes, which also show which rows need their slow near values. Otherwise it takes a scan,
    // which pays only if the search looks long.
    let is_fuzzy = job.scorer.fuzzy != 0;
    if is_fuzzy && planned_rows >= MIN_ROWS_TO_TRY {
        stages.probe(&SelectedIndexes::of(list.clone(), job.scorer.right()))?;
    }
    let mut plan = plan_for(&stages, list)?;
    let sample_scan_cost = (len * list.max_rows_to_probe) as f64;
    if !is_fuzzy && plan.cost > 16.0 * sample_scan_cost && request.k < SAMPLE_ROWS {
        stages.scan()?;
        plan = plan_for(&stages, list)?;
    }
    *list = plan.list;
    Ok(plan.used)
}

struct SampledRow<'a> {
    bound: RowBound<'a>,
    min_score: i64,
}

struct Planner<'a> {
    job: SearchJob<'a>,
    sample: Vec<SampledRow<'a>>,
    /// The number of left rows that each sampled one stands for.
    scale: f64,
}

struct Plan {
    list: IndexList,
    /// The cost of building the indexes and of searching for all left rows.
    cost: f64,
    used: BTreeSet<AttributeSet>,
    steps: Vec<SimulatedStep>,
}

/// One probe or scan of a sampled row.
struct SimulatedStep {
    row: usize,
    /// This is `None` if the cheapest hitting set took too long to find.
    usable: Option<Usable>,
    pairs: f32,
}

impl Planner<'_> {
    /// Adds the index that saves the most, for as long as one saves anything.
    fn plan(&self, list: IndexList) -> Result<Plan> {
        let mut plan = self.simulate(list);
        for _ in 0..MAX_ADDED_INDEXES {
            self.job.request.cancel.check()?;
            let with = |index| IndexList { indexes: [&plan.list.indexes[..], &[index]].concat(), ..plan.list };
            let plans = self.shortlist(&plan).into_par_iter().map(|index| self.simulate(with(index)));
            match plans.min_by(|a, b| a.cost.total_cmp(&b.cost)) {
                Some(better) if better.cost < plan.cost => plan = better,
                _ => break,
            }
        }
        // An index that was the best choice early on may no longer pay for itself.
        let was_added = |index: &AttributeSet| index.count_ones() > 1 && !self.job.rules.contains(index);
        for index in plan.list.indexes.clone().into_iter().filter(was_added) {
            let indexes = plan.list.indexes.iter().copied().filter(|&other| other != index).collect();
            let without = self.simulate(IndexList { indexes, ..plan.list });
            if without.cost <= plan.cost {
                plan = without;
            }
        }
        Ok(plan)
    }

    fn simulate(&self, list: IndexList) -> Plan {
        let (mut steps, mut is_used, mut probes) = (Vec::new(), vec![false; list.indexes.len()], Vec::new());
        let scan_pairs = list.max_rows_to_probe as f32;
        for (row, SampledRow { bound, min_score }) in self.sample.iter().enumerate() {
            probes.clear();
            loop {
                let hitting_set = bound.cheapest_hitting_set(&probes, self.job.rules, *min_score);
                let usable = match hitting_set {
                    HittingSet::Cheapest { given_up, .. } => Some(Usable::after(given_up, bound)),
                    _ => None,
                };
                match list.next_step(&hitting_set, bound, &probes, self.job.rules) {
                    Step::Done => break,
                    Step::Scan { .. } => {
                        steps.push(SimulatedStep { row, usable, pairs: scan_pairs });
                        break;
                    }
                    Step::Probe { index, probed, pairs, .. } => {
                        probes.push(probed);
                        is_used[index] = true;
                        steps.push(SimulatedStep { row, usable, pairs: pairs.min(scan_pairs) });
                    }
                }
            }
        }
        let used: BTreeSet<AttributeSet> =
            list.indexes.iter().zip(is_used).filter_map(|(&index, is_used)| is_used.then_some(index)).collect();
        let search_cost: f64 = steps.iter().map(|step| PROBE_COST + f64::from(step.pairs)).sum();
        let cost = self.scale * search_cost + used.iter().map(|&index| self.build_cost(index)).sum::<f64>();
        Plan { list, cost, used, steps }
    }

    fn build_cost(&self, index: AttributeSet) -> f64 {
        if self.job.scorer.right().has_built_hash_index(index) {
            return 0.0;
        }
        let right = self.job.right();
        let indexed = members(index).map(|attribute| right.dictionaries[attribute].present).min().unwrap_or(0);
        INDEXED_ROW_COST * (indexed + right.len / 4) as f64
    }

    /// Lists the new indexes that would shorten the plan's steps the most, if no step changed the ones after it.
    fn shortlist(&self, plan: &Plan) -> Vec<AttributeSet> {
        let mut savings: BTreeMap<AttributeSet, f32> = BTreeMap::new();
        for step in plan.steps.iter().filter(|step| f64::from(step.pairs) > PROBE_COST / 8.0) {
            let (bound, Some(usable)) = (&self.sample[step.row].bound, step.usable) else { continue };
            let mut rarest: Vec<usize> =
                (0..bound.losses.len()).filter(|&attribute| !contains(usable.excluded, attribute)).collect();
            rarest.sort_by(|&a, &b| usable.share(a, bound).total_cmp(&usable.share(b, bound)));
            rarest.truncate(MAX_INDEX_ATTRIBUTES + 1);
            let has_useful_size = |subset: &u64| (2..=MAX_INDEX_ATTRIBUTES).contains(&(subset.count_ones() as usize));
            for subset in (1..1u64 << rarest.len()).filter(has_useful_size) {
                let index = set_of(members(subset).map(|position| rarest[position]));
                // Below a few rows a further attribute saves nothing, and makes the probe easier to hit.
                let rows = plan.list.expected_cost(index, usable, bound).max(PROBE_COST as f32 / 16.0);
                *savings.entry(index).or_default() += (step.pairs - rows).max(0.0);
            }
        }
        let pays = |(index, saving): &(AttributeSet, f32)| !plan.list.indexes.contains(index) && *saving > 0.0;
        let mut ranked: Vec<(AttributeSet, f32)> = savings.into_iter().filter(pays).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().take(SHORTLIST).map(|(index, _)| index).collect()
    }
}
