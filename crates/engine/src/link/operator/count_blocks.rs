//! `PRL_BLOCKS` as an operator: what each blocking rule costs, and what the rules lose.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use arrow::datatypes::{DataType, Field};
use hashbrown::HashMap;
use rayon::prelude::*;

use super::linker::Linker;
use super::options::LinkOptions;
use super::setup::{Linkage, TrainingPairs};
use crate::context::QueryContext;
use crate::error::{Error, Result, invalid};
use crate::link::attribute_set::{AttributeSet, members};
use crate::link::imported::Importer;
use crate::link::index::{MISSING, RightCodes};
use crate::link::model::Status;
use crate::operator::{BuildInputs, GlobalStatistics, Matcher, Operator, Summary};
use crate::select::{Selector, Wanted};
use crate::topk::Outcome;

/// Counting new pairs may take a join for every subset of the rules.
const MAX_JOINS: usize = 4096;

pub struct CountBlocks(Linkage);

impl CountBlocks {
    pub fn new(options: LinkOptions, importer: Importer) -> Self {
        Self(Linkage { options, importer })
    }
}

impl Operator for CountBlocks {
    fn added_fields(&self) -> Vec<Field> {
        let count = |name| Field::new(name, DataType::Int64, false);
        let rule = Field::new("rule", DataType::Utf8, false);
        vec![count("stage"), rule, count("pairs"), count("new_pairs"), count("largest_block"), count("links_lost")]
    }

    fn needs_whole_left(&self) -> bool {
        true
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        let (options, cancel) = (&self.0.options, inputs.cancel);
        let left_rows = inputs.left.ok_or_else(|| Error::Other("counting blocks needs all left rows".into()))?;
        // The rules under scrutiny must not shape the model that judges them.
        let mut setup = self.0.set_up(inputs, TrainingPairs::All, context)?;
        let (rules, rule_texts) = (&std::mem::take(&mut setup.rules), setup.model.rules.clone());
        let (thresholds, right) = (setup.thresholds(options)?, Arc::clone(&setup.inputs.right.codes));
        let linker = Arc::new(Linker::new(options, setup, Some(left_rows), &[], context)?);
        let probe = linker.probe(left_rows, &context.memory)?;

        let sums = new_pairs_as_joins(rules)?;
        let all_joins: BTreeSet<AttributeSet> = sums.iter().flatten().map(|&(attributes, _)| attributes).collect();
        let search = &probe.linker.search;
        let blocked = members(rules.iter().fold(0, |all, rule| all | rule));
        let left_codes = blocked.map(|attribute| (attribute, search.codes(&probe.left, attribute))).collect();
        let join = |attributes| {
            cancel.check().map(|()| (attributes, join_sizes(left_rows.len, &left_codes, &right, attributes)))
        };
        let joins: BTreeMap<AttributeSet, (i64, i64)> = all_joins.into_par_iter().map(join).collect::<Result<_>>()?;

        // Each left row's best link counts for the first rule that it satisfies, or in one more place if there is none.
        let mut links_by_stage = vec![0; rules.len() + 1];
        let selector = Selector { probe: &probe, only_if: None, only_pass: None, cancel };
        let wanted = Wanted { top_k: 1, one_to_one: false, keeps_unmatched: false };
        let link = |Outcome { left, found, .. }| {
            found.filter(|found| thresholds.status(found) == Some(Status::Link)).map(|link| [left, link.hit.row])
        };
        let links: Vec<[u32; 2]> =
            selector.all_outcomes(left_rows, wanted, context)?.into_iter().filter_map(link).collect();
        for rule in search.map_pairs(&probe.left, &links, |links| Ok(links.first_rules(rules)))? {
            links_by_stage[rule.unwrap_or(rules.len())] += 1;
        }

        let column = |value: &dyn Fn(usize) -> i64| {
            Arc::new(Int64Array::from_iter_values((0..rules.len()).map(value))) as ArrayRef
        };
        Ok(Arc::new(Summary(vec![
            column(&|rule| rule as i64 + 1),
            Arc::new(StringArray::from_iter_values(rule_texts)),
            column(&|rule| joins[&rules[rule]].0),
            column(&|rule| sums[rule].iter().map(|(attributes, sign)| sign * joins[attributes].0).sum()),
            column(&|rule| joins[&rules[rule]].1),
            column(&|rule| links_by_stage[rule + 1..].iter().sum()),
        ])))
    }

    fn global_statistics(&self) -> Result<Box<dyn GlobalStatistics>> {
        Err(Error::Memory("Rules are counted in memory, so try them on a part of the data".to_owned()))
    }
}

/// By inclusion and exclusion, the pairs that a rule adds to the earlier ones are a signed sum of the sizes of joins.
/// This returns that sum for each rule, with each join as its attributes and its factor.
fn new_pairs_as_joins(rules: &[AttributeSet]) -> Result<Vec<Vec<(AttributeSet, i64)>>> {
    let mut outside_earlier: BTreeMap<AttributeSet, i64> = BTreeMap::from([(0, 1)]);
    let mut sums = Vec::new();
    for &rule in rules {
        let sum: Vec<_> = outside_earlier.iter().map(|(&attributes, &sign)| (attributes | rule, sign)).collect();
        sum.iter().for_each(|&(attributes, sign)| *outside_earlier.entry(attributes).or_default() -= sign);
        outside_earlier.retain(|_, sign| *sign != 0);
        sums.push(sum);
        if outside_earlier.len() > MAX_JOINS {
            invalid!("PRL_BLOCKS cannot count the overlaps of so many rules; twelve always work");
        }
    }
    Ok(sums)
}

/// Counts the pairs that agree on all these attributes, and the pairs of the largest block.
fn join_sizes(
    left_len: usize,
    left_codes: &HashMap<usize, Vec<u32>>,
    right: &RightCodes,
    attributes: AttributeSet,
) -> (i64, i64) {
    // Each attribute splits the blocks so far, which numbers them exactly. Block 0 has no pairs.
    let (mut left_blocks, mut right_blocks, mut blocks) = (vec![1u32; left_len], vec![1u32; right.len], 2);
    for attribute in members(attributes) {
        let mut numbers: HashMap<(u32, u32), u32> = HashMap::new();
        for (&code, block) in left_codes[&attribute].iter().zip(&mut left_blocks).filter(|(_, block)| **block != 0) {
            let next = numbers.len() as u32 + 1;
            *block = if code != MISSING { *numbers.entry((*block, code)).or_insert(next) } else { 0 };
        }
        for (block, &code) in right_blocks.iter_mut().zip(right.column(attribute)).filter(|(block, _)| **block != 0) {
            *block = numbers.get(&(*block, code)).copied().unwrap_or(0);
        }
        blocks = numbers.len() + 1;
    }
    let mut sizes = vec![[0i64; 2]; blocks];
    for (side, of_rows) in [left_blocks, right_blocks].iter().enumerate() {
        of_rows.iter().for_each(|&block| sizes[block as usize][side] += 1);
    }
    sizes[1..].iter().map(|[left, right]| left * right).fold((0, 0), |(sum, max), pairs| (sum + pairs, max.max(pairs)))
}
