//! `PRL_BLOCKS`: what each blocking rule costs, and what the rules lose.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use arrow::datatypes::{DataType, Field};
use hashbrown::HashMap;
use rayon::prelude::*;

use super::left::LeftRows;
use super::model::Thresholds;
use super::right::RightSide;
use super::scoring::Scoring;
use super::search::Searcher;
use super::{Mask, members, output};
use crate::column::Rows;
use crate::error::{Result, invalid};
use crate::operator::{HitBudget, Request};
use crate::run::Cancel;

/// Counting new pairs may take a join for every subset of the rules.
const MOST_JOINS: usize = 4096;
const ROWS_PER_SEARCH: usize = 16_384;

pub fn fields() -> Vec<Field> {
    let count = |name| Field::new(name, DataType::Int64, false);
    vec![
        count("stage"),
        Field::new("rule", DataType::Utf8, false),
        count("pairs"),
        count("new_pairs"),
        count("largest_block"),
        count("links_lost"),
    ]
}

pub fn count(
    scoring: Scoring,
    rows: &Rows,
    sql: &[String],
    rules: &[Mask],
    thresholds: &Thresholds,
    cancel: &Cancel,
) -> Result<Vec<ArrayRef>> {
    let left = LeftRows::encode(rows, &scoring);
    scoring.run.reserve(left.bytes())?;

    // By inclusion and exclusion, each rule's new pairs are a signed sum of joins on sets of attributes.
    let mut outside_earlier: BTreeMap<Mask, i64> = BTreeMap::from([(0, 1)]);
    let mut sums: Vec<Vec<(Mask, i64)>> = Vec::new();
    for &rule in rules {
        let sum: Vec<(Mask, i64)> = outside_earlier.iter().map(|(&mask, &sign)| (mask | rule, sign)).collect();
        sum.iter().for_each(|&(mask, sign)| *outside_earlier.entry(mask).or_default() -= sign);
        outside_earlier.retain(|_, sign| *sign != 0);
        sums.push(sum);
        if outside_earlier.len() > MOST_JOINS {
            invalid!("PRL_BLOCKS cannot count the overlaps of so many rules; twelve always work");
        }
    }
    let masks: BTreeSet<Mask> = sums.iter().flatten().map(|&(mask, _)| mask).collect();
    let join = |mask: Mask| cancel.check().map(|()| (mask, join_sizes(&left, &scoring.right, mask)));
    let joins: BTreeMap<Mask, (i64, i64)> = masks.into_par_iter().map(join).collect::<Result<_>>()?;

    // The stage of each left row's best link, with one more than the last for none.
    let searcher = Searcher::new(scoring, Vec::new(), thresholds.least_link.max(thresholds.least_returned));
    let mut links_by_stage = vec![0; rules.len() + 1];
    for rows in (0..rows.len as u32).collect::<Vec<_>>().chunks(ROWS_PER_SEARCH) {
        let lists = searcher.search(
            &left,
            None,
            rows,
            &[],
            &Request { k: 1, pass: 0, budget: &HitBudget::new(usize::MAX), cancel },
        )?;
        for (&row, best) in rows.iter().zip(&lists).filter_map(|(row, hits)| Some((row, hits.first()?))) {
            links_by_stage
                [output::first_rule(&left, row, &searcher.scoring.right, best.row, rules).unwrap_or(rules.len())] += 1;
        }
        searcher.scoring.run.finish_left_rows(rows.len());
    }

    let column =
        |value: &dyn Fn(usize) -> i64| Arc::new(Int64Array::from_iter_values((0..rules.len()).map(value))) as ArrayRef;
    Ok(vec![
        column(&|index| index as i64 + 1),
        Arc::new(StringArray::from_iter_values(sql)),
        column(&|index| joins[&rules[index]].0),
        column(&|index| sums[index].iter().map(|(mask, sign)| sign * joins[mask].0).sum()),
        column(&|index| joins[&rules[index]].1),
        column(&|index| links_by_stage[index + 1..].iter().sum()),
    ])
}

/// The pairs that agree on all these attributes, and those of the largest block.
fn join_sizes(left: &LeftRows, right: &RightSide, mask: Mask) -> (i64, i64) {
    // Each attribute splits the blocks so far, which numbers them exactly. Block 0 has no pairs.
    let (mut left_blocks, mut right_blocks, mut blocks) = (vec![1u32; left.len()], vec![1u32; right.len], 2);
    for attribute in members(mask) {
        let mut numbers: HashMap<(u32, i32), u32> = HashMap::new();
        for (row, block) in (0..).zip(&mut left_blocks).filter(|(_, block)| **block != 0) {
            let (code, next) = (left.row(row).codes[attribute], numbers.len() as u32 + 1);
            *block = if code > 0 { *numbers.entry((*block, code)).or_insert(next) } else { 0 };
        }
        for (block, &code) in right_blocks.iter_mut().zip(right.column(attribute)).filter(|(block, _)| **block != 0) {
            *block = numbers.get(&(*block, code as i32)).copied().unwrap_or(0);
        }
        blocks = numbers.len() + 1;
    }
    let mut sizes = vec![[0i64; 2]; blocks];
    for (side, of_rows) in [left_blocks, right_blocks].iter().enumerate() {
        of_rows.iter().for_each(|&block| sizes[block as usize][side] += 1);
    }
    sizes[1..].iter().map(|[left, right]| left * right).fold((0, 0), |(sum, max), pairs| (sum + pairs, max.max(pairs)))
}
