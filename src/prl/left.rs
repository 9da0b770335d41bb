//! Left rows as the right side's codes, each with its weights for agreement and disagreement.

use rayon::prelude::*;

use super::frequencies::GivenFrequencies;
use super::model::{Comparison, Frequency};
use super::right::RightSide;
use super::{Mask, weight};
use crate::column::{Column, Rows};

/// The code of a left value that no right row holds, or that is missing.
pub const UNMATCHABLE: i32 = -1;

/// Turns one comparison's values into weights.
pub struct Weigher {
    m: f64,
    frequency: Frequency,
    /// For the levels that do not go by the value's frequency.
    u: f64,
    given: GivenFrequencies,
}

impl Weigher {
    pub fn new(comparison: &Comparison, chance_of_agreement: f64, given: GivenFrequencies) -> Self {
        let exact = &comparison.levels[0];
        Self { m: exact.m, frequency: comparison.frequency, u: exact.u.unwrap_or(chance_of_agreement), given }
    }

    /// The weights of agreement and of disagreement.
    fn weigh(&self, value: &str, counted: f64) -> (i32, i32) {
        let given = self.given.get(value);
        let m = given.and_then(|given| given.m).unwrap_or(self.m);
        let own = given.map_or(counted, |given| given.u);
        let (agree_u, differ_u) = match self.frequency {
            Frequency::Off => (self.u, self.u),
            Frequency::Agreement => (own, self.u),
            Frequency::AgreementAndDisagreement => (own, own),
        };
        (weight::of_ratio(m, agree_u.min(m)), weight::of_ratio(1.0 - m, 1.0 - differ_u.min(m)))
    }
}

/// What one value of one attribute brings to a left row.
#[derive(Clone, Copy)]
struct Term {
    is_present: bool,
    code: i32,
    agree: i32,
    differ: i32,
    share: f32,
}

const MISSING_TERM: Term = Term { is_present: false, code: UNMATCHABLE, agree: 0, differ: 0, share: 0.0 };

pub struct LeftRows {
    width: usize,
    /// For each row `width` codes, then as many weights of agreement and of disagreement.
    words: Vec<i32>,
    shares: Vec<f32>,
    present: Vec<Mask>,
}

#[derive(Clone, Copy)]
pub struct LeftRow<'a> {
    /// All that a kernel needs of the row: the next three, in one piece.
    pub words: &'a [i32],
    pub codes: &'a [i32],
    pub agree: &'a [i32],
    pub differ: &'a [i32],
    /// The share of all right rows that hold each value.
    pub shares: &'a [f32],
}

const ROWS_PER_JOB: usize = 128;

impl LeftRows {
    /// Attributes beyond the weighers are only blocked on, and weigh nothing.
    pub fn encode(rows: &Rows, right: &RightSide, weighers: &[Weigher]) -> Self {
        let columns: Vec<(Vec<Term>, Vec<u32>)> = (rows.columns.par_iter().enumerate().with_max_len(1))
            .map(|(attribute, column)| {
                (terms(column, attribute, right, weighers.get(attribute)), column.entries().collect())
            })
            .collect();
        let width = right.width();
        let mut left = Self {
            width,
            words: vec![0; rows.len * 3 * width],
            shares: vec![0.0; rows.len * width],
            present: vec![0; rows.len],
        };
        let all_rows =
            left.words.par_chunks_mut(3 * width).zip(left.shares.par_chunks_mut(width)).zip(&mut left.present);
        all_rows.enumerate().with_min_len(ROWS_PER_JOB).for_each(|(row, ((words, shares), present))| {
            words[..width].fill(UNMATCHABLE);
            for (attribute, (terms, entries)) in columns.iter().enumerate() {
                let term = terms[entries[row] as usize];
                words[attribute] = term.code;
                words[width + attribute] = term.agree;
                words[2 * width + attribute] = term.differ;
                shares[attribute] = term.share;
                *present |= Mask::from(term.is_present) << attribute;
            }
        });
        left
    }

    pub fn len(&self) -> usize {
        self.present.len()
    }

    #[inline]
    pub fn row(&self, row: u32) -> LeftRow<'_> {
        let (row, width) = (row as usize, self.width);
        let words = &self.words[row * 3 * width..][..3 * width];
        let (codes, weights) = words.split_at(width);
        let (agree, differ) = weights.split_at(width);
        LeftRow { words, codes, agree, differ, shares: &self.shares[row * width..][..width] }
    }

    pub fn is_present(&self, row: u32, attribute: usize) -> bool {
        self.present[row as usize] >> attribute & 1 == 1
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.words[..]) + size_of_val(&self.shares[..]) + size_of_val(&self.present[..])
    }
}

/// One term for each distinct value of the column.
fn terms(column: &Column, attribute: usize, right: &RightSide, weigher: Option<&Weigher>) -> Vec<Term> {
    let dictionary = &right.dictionaries[attribute];
    let mut buffer = String::new();
    let term = |value| {
        let Some(value) = dictionary.domain.canonical(value, &mut buffer) else { return MISSING_TERM };
        let (code, count) = dictionary.find(value).unwrap_or_default();
        let (agree, differ) = weigher.map_or((0, 0), |weigher| weigher.weigh(value, dictionary.frequency(count)));
        let code = if count == 0 { UNMATCHABLE } else { code as i32 };
        Term { is_present: true, code, agree, differ, share: count as f32 / right.len.max(1) as f32 }
    };
    column.values().iter().map(term).collect()
}
