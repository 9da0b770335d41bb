//! The weights of one of Splink's comparisons.

use std::collections::HashMap;
use std::sync::Arc;

use linkage_engine::column::Strings;
use linkage_engine::error::{Error, Result};
use linkage_engine::link::imported::{
    ImportInputs, ImportedPairs, ImportedScorer, LevelWeight, NearSearch, ValueWeights,
};
use linkage_engine::link::weight;
use linkage_engine::runtime::{Cancel, Memory, Reservation};
use linkage_engine::side::Side;
use rayon::prelude::*;

use crate::cell::Cell;
use crate::columns::Columns;
use crate::comparison::{Adjustment, Compiled, Condition, compile};
use crate::near::{NearIndex, passes_alone};
use crate::time_format::TimeFormat;

/// The engine's [`Importer`](linkage_engine::link::imported::Importer) for the models that [`read`](crate::read) gives.
pub fn import(definition: &str, inputs: ImportInputs<'_>) -> Result<Arc<dyn ImportedScorer>> {
    let entry = serde_json::from_str(definition).map_err(|error| Error::Other(Box::new(error)))?;
    let Compiled { conditions, date_formats, .. } = compile(&entry)?;
    let formats = date_formats.iter().map(|text| text.as_deref().map(TimeFormat::parse).transpose());
    let formats = formats.collect::<Result<Vec<_>>>()?;
    let columns = Side::BOTH.map(|side| {
        // In a self-join the right values are the left ones too.
        let counts = &inputs.counts[if inputs.counts[side].is_empty() { Side::Right } else { side }];
        Columns::new(&inputs.types[side], &formats, counts.iter().map(|&(value, _)| value))
    });
    let right = ParsedValues::new(inputs.right_values, &columns[Side::Right], inputs.memory)?;
    let are_texts =
        columns.iter().all(Columns::is_one_text) && right.cells.iter().all(|cells| cells[0].list().is_none());
    Ok(Arc::new(SplinkScorer {
        near: NearIndex::new(&conditions, |own| can_differ(own, are_texts), &right.cells, inputs.memory)?,
        right,
        are_texts,
        frequencies: count_frequencies(&conditions, &columns, &inputs),
        columns,
        conditions,
    }))
}

struct SplinkScorer {
    conditions: Vec<Condition>,
    columns: [Columns; 2],
    /// The counts of each column that a level adjusts for.
    frequencies: HashMap<usize, Frequencies>,
    right: ParsedValues,
    /// Whether the comparison reads one column, of texts.
    are_texts: bool,
    near: NearIndex,
}

/// Two spellings of one text are two texts, so no different value can reach its exact level.
fn can_differ(condition: &Condition, are_texts: bool) -> bool {
    !(are_texts && condition.expression.is_equality_of(0))
}

#[derive(Default)]
struct Frequencies {
    counts: HashMap<String, u64>,
    total: u64,
}

/// Splink counts a value's frequency over the rows of both sides.
fn count_frequencies(
    conditions: &[Condition],
    columns: &[Columns; 2],
    inputs: &ImportInputs<'_>,
) -> HashMap<usize, Frequencies> {
    let adjustments = conditions.iter().filter_map(|condition| condition.adjustment.as_ref());
    let mut all: HashMap<usize, Frequencies> =
        adjustments.map(|adjustment| (adjustment.column, Frequencies::default())).collect();
    if all.is_empty() {
        return all;
    }
    for side in Side::BOTH {
        for &(value, rows) in &inputs.counts[side] {
            let cells = columns[side].row(value);
            for (&column, frequencies) in &mut all {
                if let Some(text) = cells[column].text() {
                    *frequencies.counts.entry(text.into_owned()).or_default() += rows as u64;
                    frequencies.total += rows as u64;
                }
            }
        }
    }
    all
}

/// The cells of each of a side's distinct values.
struct ParsedValues {
    cells: Vec<Vec<Cell>>,
    _reservation: Reservation,
}

impl ParsedValues {
    fn new(values: &Strings, columns: &Columns, memory: &Memory) -> Result<Self> {
        let texts: Vec<&str> = values.iter().collect();
        let cells: Vec<Vec<Cell>> = texts.par_iter().map(|text| columns.row(text)).collect();
        let bytes = size_of_val(&cells[..]) + cells.iter().flatten().map(Cell::bytes).sum::<usize>();
        Ok(Self { cells, _reservation: memory.reserve(bytes)? })
    }
}

impl ImportedScorer for SplinkScorer {
    fn bind(self: Arc<Self>, left_values: &Strings, memory: &Memory) -> Result<Box<dyn ImportedPairs>> {
        let left = ParsedValues::new(left_values, &self.columns[Side::Left], memory)?;
        let weigh = |(index, cells): (usize, &Vec<Cell>)| {
            // The right side's columns may be of other types.
            let same = self.columns[Side::Right].row(left_values.get(index));
            ValueWeights { agree: self.decide([cells, &same]).weight, differ: self.max_different(cells, |_| false) }
        };
        let weights = left.cells.par_iter().enumerate().map(weigh).collect();
        Ok(Box::new(SplinkPairs { scorer: self, left, weights }))
    }

    fn near_search(&self) -> NearSearch {
        self.near.search
    }
}

impl SplinkScorer {
    fn frequency(&self, column: usize, cells: &[Cell]) -> Option<f64> {
        let Frequencies { counts, total } = &self.frequencies[&column];
        Some(*counts.get(&*cells[column].text()?)? as f64 / *total as f64)
    }

    fn decide(&self, rows: [&[Cell]; 2]) -> LevelWeight {
        let mut measured = None;
        let first = self.conditions.iter().find(|condition| {
            measured.take_if(|_| !condition.repeats_measure);
            condition.expression.holds_by(rows, &mut measured)
        });
        let Some(condition) = first else { return LevelWeight::MISSING };
        // Where the two values differ, Splink adjusts by the commoner one.
        let commoner = |column: usize| rows.iter().filter_map(|cells| self.frequency(column, cells)).reduce(f64::max);
        LevelWeight { level: condition.level, weight: weight_of(condition, commoner) }
    }

    /// The most that a left value weighs with a different one, among the conditions that are not listed.
    fn max_different(&self, left: &[Cell], is_listed: impl Fn(usize) -> bool) -> i32 {
        let max_weight = |condition: &Condition| {
            let rarest = |column: usize| Some(1.0 / self.frequencies[&column].total.max(1) as f64);
            match condition.adjustment.as_ref().and_then(|adjustment| self.frequency(adjustment.column, left)) {
                Some(own) => weight_of(condition, |_| Some(own)),
                None => weight_of(condition, rarest).max(weight_of(condition, |_| None)),
            }
        };
        let mut most = i32::MIN;
        for (position, condition) in self.conditions.iter().enumerate() {
            if condition.requirements.as_ref().is_some_and(|all| passes_alone(all, Side::Left, left)) {
                // This holds for every right value, so no later condition is reached.
                return most.max(max_weight(condition));
            } else if can_differ(condition, self.are_texts) && !is_listed(position) {
                most = most.max(max_weight(condition));
            }
        }
        most
    }
}

/// `frequency` gives the frequency in a column that the condition adjusts for, if it is known.
fn weight_of(condition: &Condition, frequency: impl FnOnce(usize) -> Option<f64>) -> i32 {
    let adjust = |&Adjustment { column, weight, exact_u, min_frequency }: &Adjustment| {
        Some(weight * (exact_u / frequency(column)?.max(min_frequency)).log2())
    };
    weight::of_bits(condition.bits + condition.adjustment.as_ref().and_then(adjust).unwrap_or(0.0))
}

struct SplinkPairs {
    scorer: Arc<SplinkScorer>,
    left: ParsedValues,
    weights: Vec<ValueWeights>,
}

impl ImportedPairs for SplinkPairs {
    fn decide(&self, left: u32, right: u32) -> LevelWeight {
        self.scorer.decide([&self.left.cells[left as usize], &self.scorer.right.cells[right as usize]])
    }

    fn value_weights(&self, left: u32) -> ValueWeights {
        self.weights[left as usize]
    }

    fn near_values(&self, left: &[u32], cancel: &Cancel) -> Result<Vec<(Vec<u32>, i32)>> {
        let SplinkScorer { conditions, near, .. } = &*self.scorer;
        let left: Vec<&[Cell]> = left.iter().map(|&index| &self.left.cells[index as usize][..]).collect();
        let far_weights =
            left.iter().map(|cells| self.scorer.max_different(cells, |position| near.is_listed[position]));
        Ok(near.find(conditions, &left, cancel)?.into_iter().zip(far_weights).collect())
    }
}
