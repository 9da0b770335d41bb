//! Left rows as the right side's codes, each with its weights for agreement and disagreement.

use std::sync::Arc;

use rayon::prelude::*;

use super::comparison_scorer::ComparisonScorer;
use super::inputs::ScoringInputs;
use super::left_values::LeftValues;
use super::level_weight::ValueWeights;
use super::value_pairs::ValuePairs;
use crate::column::Rows;
use crate::error::Result;
use crate::link::attribute_set::AttributeSet;
use crate::link::index::MISSING;
use crate::link::measure::Value;
use crate::link::values::Values;
use crate::runtime::{Memory, Reservation};
use crate::side::Side;

/// The code of a left value that no right row holds, or that is missing. It equals no right code.
pub const UNMATCHABLE: i32 = -1;

const ROWS_PER_JOB: usize = 128;

pub struct LeftRows {
    pub values: Arc<LeftValues>,
    /// For each comparison, what decides the levels between these values and the right ones.
    pub(super) pairs: Vec<ValuePairs>,
    width: usize,
    /// Each row has `width` codes, then as many weights of agreement, and as many of disagreement.
    kernel_rows: Vec<i32>,
    shares: Vec<f32>,
    present: Vec<AttributeSet>,
    /// For each comparison and each column that its values move from, every row's value there as a code.
    moved: Vec<Vec<Vec<u32>>>,
    _reservation: Reservation,
}

/// One left row. Each slice is indexed by attribute.
#[derive(Clone, Copy)]
pub struct LeftRow<'a> {
    /// All that a kernel needs of the row: `codes`, `agree` and `differ` in one slice.
    pub kernel_row: &'a [i32],
    pub codes: &'a [i32],
    pub agree: &'a [i32],
    /// For a fuzzy comparison, this is the most that a different value weighs.
    pub differ: &'a [i32],
    /// The share of all right rows that hold each value.
    pub shares: &'a [f32],
}

/// What one distinct value contributes to each row that holds it.
#[derive(Clone, Copy)]
struct EncodedValue {
    code: i32,
    weights: ValueWeights,
    share: f32,
}

impl LeftRows {
    /// `values` were read from `rows`.
    pub(super) fn encode(
        rows: &Rows,
        values: Arc<LeftValues>,
        inputs: &ScoringInputs,
        comparisons: &[ComparisonScorer],
        memory: &Memory,
    ) -> Result<Self> {
        let (width, attributes) = (inputs.right.codes.width(), values.attributes.len());
        let moved_columns: usize = comparisons.iter().map(|comparison| comparison.moved_from.len()).sum();
        let _reservation =
            memory.reserve(rows.len * (3 * width + attributes + moved_columns + 2) * size_of::<u32>())?;
        let counted_shares: Vec<Vec<f64>> =
            (0..comparisons.len()).map(|attribute| counted_shares(&values, attribute, inputs)).collect();
        let bind = |(attribute, comparison): (usize, &ComparisonScorer)| {
            let sides = [values.attributes[attribute].list(), inputs.right.values(attribute)];
            comparison.bind(sides, &counted_shares[attribute], memory)
        };
        let pairs: Vec<ValuePairs> = comparisons.iter().enumerate().map(bind).collect::<Result<_>>()?;
        let encode = |attribute: usize| {
            encode_values(&values, attribute, inputs, |value| match comparisons.get(attribute) {
                Some(comparison) => {
                    comparison.value_weights(&pairs[attribute], value, counted_shares[attribute][value.index as usize])
                }
                // An attribute that only blocking rules read weighs nothing.
                None => ValueWeights::default(),
            })
        };
        let encoded: Vec<_> = (0..values.attributes.len()).into_par_iter().with_max_len(1).map(encode).collect();

        let (mut kernel_rows, mut shares, mut present) =
            (vec![0; rows.len * 3 * width], vec![0.0; rows.len * attributes], vec![0; rows.len]);
        let all_rows = kernel_rows.par_chunks_mut(3 * width).zip(shares.par_chunks_mut(attributes)).zip(&mut present);
        all_rows.enumerate().with_min_len(ROWS_PER_JOB).for_each(|(row, ((kernel_row, shares), present))| {
            kernel_row[..width].fill(UNMATCHABLE);
            for (index, (attribute, encoded)) in values.attributes.iter().zip(&encoded).enumerate() {
                let entry = attribute.values.entries[row];
                let value = encoded[entry as usize];
                kernel_row[index] = value.code;
                kernel_row[width + index] = value.weights.agree;
                kernel_row[2 * width + index] = value.weights.differ;
                shares[index] = value.share;
                *present |= AttributeSet::from(entry != 0) << index;
            }
        });
        let moved = |(attribute, comparison): (usize, &ComparisonScorer)| {
            comparison.moved_from.iter().map(|&column| codes_of_column(rows, column, attribute, inputs)).collect()
        };
        let moved = comparisons.par_iter().enumerate().map(moved).collect();
        Ok(Self { values, pairs, width, kernel_rows, shares, present, moved, _reservation })
    }

    pub fn len(&self) -> usize {
        self.present.len()
    }

    #[inline(always)]
    pub fn row(&self, row: u32) -> LeftRow<'_> {
        let (row, width) = (row as usize, self.width);
        let kernel_row = &self.kernel_rows[row * 3 * width..][..3 * width];
        let (codes, weights) = kernel_row.split_at(width);
        let (agree, differ) = weights.split_at(width);
        let attributes = self.values.attributes.len();
        LeftRow { kernel_row, codes, agree, differ, shares: &self.shares[row * attributes..][..attributes] }
    }

    /// The attributes in which the row has a value.
    #[inline]
    pub fn present(&self, row: u32) -> AttributeSet {
        self.present[row as usize]
    }

    /// Rows with the same [`Value::index`] have the same value. It is 0 for a missing one.
    #[inline]
    pub fn value(&self, row: u32, attribute: usize) -> Value<'_> {
        let attribute = &self.values.attributes[attribute];
        attribute.list().get(attribute.values.entries[row as usize])
    }

    /// Appends numbers that stand for all that decides the row's scores.
    pub fn values_of(&self, row: u32, values: &mut Vec<u32>) {
        values.extend(self.values.attributes.iter().map(|attribute| attribute.values.entries[row as usize]));
        values.extend(self.moved.iter().flatten().map(|codes| codes[row as usize]));
    }

    /// The row's values in the columns that this attribute's values move from, as codes that differ from its own.
    #[inline]
    pub fn moved_codes(&self, row: u32, attribute: usize) -> impl Iterator<Item = u32> {
        let codes = self.moved[attribute].iter().map(move |codes| codes[row as usize]);
        codes.filter(move |&code| code != MISSING && code as i32 != self.row(row).codes[attribute])
    }
}

/// For each distinct value of an attribute, its share of the whole right side.
fn counted_shares(values: &LeftValues, attribute: usize, inputs: &ScoringInputs) -> Vec<f64> {
    let left = &values.attributes[attribute];
    let share = |(index, &code)| inputs.share(attribute, left.list().get(index), (code != MISSING).then_some(code));
    (0..).zip(&left.codes).map(share).collect()
}

/// Encodes each distinct value of an attribute.
fn encode_values(
    values: &LeftValues,
    attribute: usize,
    inputs: &ScoringInputs,
    weigh: impl Fn(Value<'_>) -> ValueWeights,
) -> Vec<EncodedValue> {
    let (left, right) = (&values.attributes[attribute], &inputs.right.codes);
    let encode = |(index, &code): (u32, &u32)| {
        let value = left.list().get(index);
        if inputs.attributes[attribute].domains[Side::Left].is_missing(index as usize, value.text()) {
            return EncodedValue { code: UNMATCHABLE, weights: ValueWeights::default(), share: 0.0 };
        }
        let code = (code != MISSING).then_some(code);
        let share = code.map_or(0.0, |code| right.dictionaries[attribute].count(code) as f32 / right.len as f32);
        EncodedValue { code: code.map_or(UNMATCHABLE, |code| code as i32), weights: weigh(value), share }
    };
    (0..).zip(&left.codes).map(encode).collect()
}

/// Reads another left column as if it were this attribute, and returns each row's code.
pub fn codes_of_column(rows: &Rows, column: usize, attribute: usize, inputs: &ScoringInputs) -> Vec<u32> {
    let values = Values::read(&rows.columns[column], inputs.attributes[attribute].domains[Side::Left]);
    inputs.right.codes.dictionaries[attribute].codes_of(&values)
}
