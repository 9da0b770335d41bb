//! Chooses which hash indexes to build, by simulating the search on a sample of left rows. A poor choice costs
//! time, and never a match.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::costs::Costs;
use super::job::{RowSearch, SearchJob};
use super::next_step::{IndexList, SelectedIndexes, Step, Usable};
use super::stages::Stages;
use super::upper_bound::{HittingSet, Loss, RowBound};
use crate::context::{QueryContext, SearchStrategy};
use crate::error::{Error, Result};
use crate::link::attribute_set::{AttributeSet, contains, members, set_of};
use crate::link::index::REORDERED_BYTES_PER_ROW;
use crate::operator::Request;

const SAMPLE_ROWS: usize = 300;
/// For fewer left rows, searching the sample first would be a large part of the work.
const MIN_ROWS_TO_TRY: u64 = 1000;
/// Up to this many indexes are added to the one that each attribute and each rule has.
pub const MAX_ADDED_INDEXES: usize = 32;
const MAX_INDEX_ATTRIBUTES: usize = 4;
/// For each index that is added, this many candidates are simulated in full.
const SHORTLIST: usize = 8;
/// The indexes that the sample is searched with are chosen for this share of the rows, because it is not known yet how
/// many of them are settled at once.
const SHARE_OF_FIRST_PLAN: f64 = 0.125;

/// Chooses the indexes for a search of `planned_rows` left rows.
pub fn choose_indexes(job: SearchJob<'_>, planned_rows: u64) -> Result<SelectedIndexes> {
    let (right, costs) = (job.scorer.right(), Costs::of(job.scorer.fuzzy != 0));
    let list_of =
        |indexes: &BTreeSet<AttributeSet>| IndexList::new(Vec::from_iter(indexes.clone()), right.codes.len, costs);
    let mut basic: BTreeSet<AttributeSet> = job.rules.iter().copied().collect();
    if job.strategy == SearchStrategy::Exhaustive {
        return build(job, list_of(&basic), &basic.iter().map(|&index| (index, 0.0)).collect());
    }
    basic.extend((0..right.codes.attributes()).map(|attribute| 1 << attribute));
    // Training searches again and again with much the same weights, so its last choice is a good start.
    basic.extend(right.built_hash_indexes());
    let Plan { list, used, .. } = plan_on_sample(list_of(&basic), job, planned_rows)?;
    build(job, list, &used)
}

/// The indexes that are not `used` are built only if a row that the sample did not foresee asks for them.
fn build(job: SearchJob<'_>, list: IndexList, used: &UsedIndexes) -> Result<SelectedIndexes> {
    let right = job.scorer.right();
    right.evict_hash_indexes(|attributes| used.contains_key(&attributes));
    let selected = SelectedIndexes::of(list, right);
    // The busiest indexes come first, because the room for fingerprints may run out.
    let mut used = Vec::from_iter(used);
    used.sort_by(|a, b| b.1.total_cmp(a.1));
    used.into_iter().par_bridge().try_for_each(|(&attributes, &pairs)| {
        job.request.cancel.check()?;
        let index = right.hash_index(attributes);
        index.get()?;
        job.fingerprints.and_then(|fingerprints| index.blocks(fingerprints, pairs as usize));
        Ok::<_, Error>(())
    })?;
    Ok(selected)
}

fn plan_on_sample(list: IndexList, job: SearchJob<'_>, planned_rows: u64) -> Result<Plan> {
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
    let plan_for = |stages: &Stages<'_>, list: &IndexList, share: f64| {
        let mut losses = vec![Loss::default(); len * job.right().attributes()];
        let sampled = |(search, losses): (&RowSearch, _)| SampledRow {
            bound: RowBound::new(job.left.row(search.left), stages.near.of(search.place), job.right(), losses),
            min_score: search.best.min_score(),
        };
        let sample = stages.searches.iter().zip(losses.chunks_mut(job.right().attributes())).map(sampled).collect();
        let (scale, built) = (share * planned_rows as f64 / len.max(1) as f64, job.scorer.right().built_hash_indexes());
        Planner { job, sample, scale, built }.plan(list.clone())
    };

    // A row's least score rises as soon as it finds anything, and searching the sample shows how far. With fuzzy
    // comparisons that takes probes, which also show which rows need their slow near values. Otherwise it takes a scan,
    // which pays only if the search looks long.
    let is_fuzzy = job.scorer.fuzzy != 0;
    if is_fuzzy && planned_rows >= MIN_ROWS_TO_TRY {
        let mut first = plan_for(&stages, &list, SHARE_OF_FIRST_PLAN)?;
        job.scorer.right().built_hash_indexes().into_iter().for_each(|index| _ = first.used.entry(index).or_default());
        let selected = build(job, first.list, &first.used)?;
        stages.probe(&selected)?;
        return plan_for(&stages, &selected.list, 1.0);
    }
    let plan = plan_for(&stages, &list, 1.0)?;
    let sample_scan_cost = (len * list.max_rows_to_probe) as f64;
    if !is_fuzzy && plan.cost > 16.0 * sample_scan_cost && request.k < SAMPLE_ROWS {
        stages.scan()?;
        return plan_for(&stages, &list, 1.0);
    }
    Ok(plan)
}

/// For each index that the sample probes, the pairs that all rows are expected to take from it.
type UsedIndexes = BTreeMap<AttributeSet, f64>;

struct SampledRow<'a> {
    bound: RowBound<'a>,
    min_score: i64,
}

struct Planner<'a> {
    job: SearchJob<'a>,
    sample: Vec<SampledRow<'a>>,
    /// The number of left rows that each sampled one stands for.
    scale: f64,
    /// These indexes cost nothing more.
    built: Vec<AttributeSet>,
}

struct Plan {
    list: IndexList,
    /// The cost of building the indexes and of searching for all left rows.
    cost: f64,
    used: UsedIndexes,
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
        let mut plan = self.without_idle_indexes(self.simulate(list));
        for _ in plan.list.indexes.iter().filter(|index| self.was_added(**index)).count()..MAX_ADDED_INDEXES {
            self.job.request.cancel.check()?;
            let with = |index| IndexList { indexes: [&plan.list.indexes[..], &[index]].concat(), ..plan.list };
            let plans = self.shortlist(&plan).into_par_iter().map(|index| self.simulate(with(index)));
            match plans.min_by(|a, b| a.cost.total_cmp(&b.cost)) {
                Some(better) if better.cost < plan.cost => plan = better,
                _ => break,
            }
        }
        Ok(self.without_idle_indexes(plan))
    }

    fn was_added(&self, index: AttributeSet) -> bool {
        index.count_ones() > 1 && !self.job.rules.contains(&index)
    }

    /// An index that was the best choice early on may no longer pay for itself.
    fn without_idle_indexes(&self, mut plan: Plan) -> Plan {
        for index in plan.list.indexes.clone().into_iter().filter(|&index| self.was_added(index)) {
            let indexes = plan.list.indexes.iter().copied().filter(|&other| other != index).collect();
            let without = self.simulate(IndexList { indexes, ..plan.list });
            if without.cost <= plan.cost {
                plan = without;
            }
        }
        plan
    }

    fn simulate(&self, list: IndexList) -> Plan {
        let (mut steps, mut of_index, mut probes) = (Vec::new(), vec![None; list.indexes.len()], Vec::new());
        for (row, SampledRow { bound, min_score }) in self.sample.iter().enumerate() {
            probes.clear();
            let scan_pairs = list.scan_cost(bound);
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
                        *of_index[index].get_or_insert(0.0) += self.scale * f64::from(pairs);
                        steps.push(SimulatedStep { row, usable, pairs: pairs.min(scan_pairs) });
                    }
                }
            }
        }
        let used: UsedIndexes =
            list.indexes.iter().zip(of_index).filter_map(|(&index, pairs)| Some((index, pairs?))).collect();
        let search_cost: f64 = steps.iter().map(|step| f64::from(list.costs.probe + step.pairs)).sum();
        let new = used.keys().filter(|index| !self.built.contains(index));
        let built_rows: usize = new.map(|&index| self.entries(index) + list.right_rows / 4).sum();
        let cost =
            self.scale * search_cost * self.crowding(&used) + f64::from(list.costs.indexed_row) * built_rows as f64;
        Plan { list, cost, used, steps }
    }

    /// The most rows that an index holds.
    fn entries(&self, index: AttributeSet) -> usize {
        members(index).map(|attribute| self.job.right().dictionaries[attribute].present).min().unwrap_or(0)
    }

    /// How much slower the search gets because not all these indexes have room for their fingerprints.
    fn crowding(&self, used: &UsedIndexes) -> f64 {
        let right = self.job.right();
        let bytes = used.keys().map(|&index| self.entries(index)).sum::<usize>() * right.attributes();
        let share = bytes as f64 / (right.len.max(1) * REORDERED_BYTES_PER_ROW) as f64;
        if self.job.fingerprints.is_some() { share.max(1.0) } else { 1.0 }
    }

    /// Lists the new indexes that would shorten the plan's steps the most, if no step changed the ones after it.
    fn shortlist(&self, plan: &Plan) -> Vec<AttributeSet> {
        let mut savings: BTreeMap<AttributeSet, f32> = BTreeMap::new();
        for step in plan.steps.iter().filter(|step| step.pairs > plan.list.costs.probe / 8.0) {
            let (bound, Some(usable)) = (&self.sample[step.row].bound, step.usable) else { continue };
            let mut rarest: Vec<usize> =
                (0..bound.losses.len()).filter(|&attribute| !contains(usable.excluded, attribute)).collect();
            rarest.sort_by(|&a, &b| usable.share(a, bound).total_cmp(&usable.share(b, bound)));
            rarest.truncate(MAX_INDEX_ATTRIBUTES + 1);
            let has_useful_size = |subset: &u64| (2..=MAX_INDEX_ATTRIBUTES).contains(&(subset.count_ones() as usize));
            for subset in (1..1u64 << rarest.len()).filter(has_useful_size) {
                let index = set_of(members(subset).map(|position| rarest[position]));
                // Below a few rows a further attribute saves nothing, and makes the probe easier to hit.
                let rows = plan.list.expected_cost(index, usable, bound).max(plan.list.costs.probe / 16.0);
                *savings.entry(index).or_default() += (step.pairs - rows).max(0.0);
            }
        }
        let pays = |(index, saving): &(AttributeSet, f32)| !plan.list.indexes.contains(index) && *saving > 0.0;
        let mut ranked: Vec<(AttributeSet, f32)> = savings.into_iter().filter(pays).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().take(SHORTLIST).map(|(index, _)| index).collect()
    }
}
