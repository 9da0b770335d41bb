//! The weights of one of Splink's comparisons.

use std::collections::HashMap;
use std::sync::Arc;

use linkage_engine::column::{Kind, Strings};
use linkage_engine::error::{Error, Result};
use linkage_engine::link::imported::{ImportInputs, ImportedPairs, ImportedScorer, LevelWeight, ValueWeights};
use linkage_engine::link::weight;
use linkage_engine::runtime::{Memory, Reservation};
use linkage_engine::side::Side;
use rayon::prelude::*;

use crate::cell::Cell;
use crate::comparison::{Adjustment, Condition, compile};

/// The engine's [`Importer`](linkage_engine::link::imported::Importer) for the models that [`read`](crate::read) gives.
pub fn import(definition: &str, inputs: ImportInputs<'_>) -> Result<Arc<dyn ImportedScorer>> {
    let entry = serde_json::from_str(definition).map_err(|error| Error::Other(Box::new(error)))?;
    let (_, conditions) = compile(&entry)?;
    Ok(Arc::new(SplinkScorer {
        right: ParsedValues::new(inputs.right_values, &inputs.kinds[Side::Right], inputs.memory)?,
        frequencies: count_frequencies(&conditions, &inputs),
        kinds: inputs.kinds,
        conditions,
    }))
}

struct SplinkScorer {
    conditions: Vec<Condition>,
    /// For each side, the kind of each column.
    kinds: [Vec<Kind>; 2],
    /// The counts of each column that a level adjusts for.
    frequencies: HashMap<usize, Frequencies>,
    right: ParsedValues,
}

#[derive(Default)]
struct Frequencies {
    counts: HashMap<String, u64>,
    total: u64,
}

/// Splink counts a value's frequency over the rows of both sides.
fn count_frequencies(conditions: &[Condition], inputs: &ImportInputs<'_>) -> HashMap<usize, Frequencies> {
    let adjustments = conditions.iter().filter_map(|condition| condition.adjustment.as_ref());
    let mut all: HashMap<usize, Frequencies> =
        adjustments.map(|adjustment| (adjustment.column, Frequencies::default())).collect();
    if all.is_empty() {
        return all;
    }
    for side in Side::BOTH {
        for &(value, rows) in &inputs.counts[side] {
            let cells = Cell::row(value, &inputs.kinds[side]);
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
    fn new(values: &Strings, kinds: &[Kind], memory: &Memory) -> Result<Self> {
        let texts: Vec<&str> = values.iter().collect();
        let cells: Vec<Vec<Cell>> = texts.par_iter().map(|text| Cell::row(text, kinds)).collect();
        let bytes = size_of_val(&cells[..]) + cells.iter().flatten().map(Cell::bytes).sum::<usize>();
        Ok(Self { cells, _reservation: memory.reserve(bytes)? })
    }
}

impl ImportedScorer for SplinkScorer {
    fn bind(self: Arc<Self>, left_values: &Strings, memory: &Memory) -> Result<Box<dyn ImportedPairs>> {
        let left = ParsedValues::new(left_values, &self.kinds[Side::Left], memory)?;
        let weigh =
            |(text, cells): (&str, &Vec<Cell>)| self.value_weights(cells, &Cell::row(text, &self.kinds[Side::Right]));
        let weights = left_values.iter().zip(&left.cells).map(weigh).collect();
        Ok(Box::new(SplinkPairs { scorer: self, left, weights }))
    }
}

impl SplinkScorer {
    fn frequency(&self, column: usize, cells: &[Cell]) -> Option<f64> {
        let Frequencies { counts, total } = &self.frequencies[&column];
        Some(*counts.get(&*cells[column].text()?)? as f64 / *total as f64)
    }

    fn decide(&self, rows: [&[Cell]; 2]) -> LevelWeight {
        let Some(condition) = self.conditions.iter().find(|condition| condition.expression.holds(rows)) else {
            return LevelWeight::MISSING;
        };
        // Where the two values differ, Splink adjusts by the commoner one.
        let commoner = |column: usize| rows.iter().filter_map(|cells| self.frequency(column, cells)).reduce(f64::max);
        LevelWeight { level: condition.level, weight: weight_of(condition, commoner) }
    }

    /// `same` is the left value as it would be read on the right, whose columns may be of other kinds.
    fn value_weights(&self, left: &[Cell], same: &[Cell]) -> ValueWeights {
        // Two spellings of one text are two texts, so no different value can reach its exact level.
        let needs_same_value = |condition: &Condition| {
            self.kinds == [[Kind::Text]; 2] && condition.expression.is_equality_of(0) && left[0].list().is_none()
        };
        let max_weight = |condition: &Condition| {
            let rarest = |column: usize| Some(1.0 / self.frequencies[&column].total.max(1) as f64);
            match condition.adjustment.as_ref().and_then(|adjustment| self.frequency(adjustment.column, left)) {
                Some(own) => weight_of(condition, |_| Some(own)),
                None => weight_of(condition, rarest).max(weight_of(condition, |_| None)),
            }
        };
        let others = self.conditions.iter().filter(|condition| !needs_same_value(condition));
        ValueWeights { agree: self.decide([left, same]).weight, differ: others.map(max_weight).max().unwrap_or(0) }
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
}
