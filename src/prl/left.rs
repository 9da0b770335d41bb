//! Left rows as the right side's codes, each with its weights for agreement and disagreement.

use rayon::prelude::*;

use super::Mask;
use super::attribute::Values;
use super::compare::{Memos, Value};
use super::dictionary::MISSING;
use super::scoring::Scoring;
use crate::column::Rows;

/// The code of a left value that no right row holds, or that is missing.
pub const UNMATCHABLE: i32 = -1;

/// What one value of one attribute brings to a left row.
#[derive(Clone, Copy)]
struct Term {
    code: i32,
    agree: i32,
    differ: i32,
    share: f32,
}

const MISSING_TERM: Term = Term { code: UNMATCHABLE, agree: 0, differ: 0, share: 0.0 };

struct LeftAttribute {
    values: Values,
    memos: Memos,
    /// For each column that values move from, each row's value there as a code of this attribute.
    moved: Vec<Vec<u32>>,
}

pub struct LeftRows {
    width: usize,
    /// For each row `width` codes, then as many weights of agreement and of disagreement.
    words: Vec<i32>,
    shares: Vec<f32>,
    present: Vec<Mask>,
    attributes: Vec<LeftAttribute>,
}

#[derive(Clone, Copy)]
pub struct LeftRow<'a> {
    /// All that a kernel needs of the row: the next three, in one piece.
    pub words: &'a [i32],
    pub codes: &'a [i32],
    pub agree: &'a [i32],
    /// For a fuzzy comparison, the most that a different value weighs.
    pub differ: &'a [i32],
    /// The share of all right rows that hold each value.
    pub shares: &'a [f32],
}

const ROWS_PER_JOB: usize = 128;

impl LeftRows {
    pub fn encode(rows: &Rows, scoring: &Scoring) -> Self {
        let all_attributes = (0..scoring.attributes.len()).into_par_iter().with_max_len(1);
        let (attributes, terms): (Vec<_>, Vec<_>) =
            all_attributes.map(|index| LeftAttribute::read(rows, scoring, index)).unzip();
        let width = scoring.right.width();
        let (mut words, mut shares, mut present) =
            (vec![0; rows.len * 3 * width], vec![0.0; rows.len * width], vec![0; rows.len]);
        let all_rows = words.par_chunks_mut(3 * width).zip(shares.par_chunks_mut(width)).zip(&mut present);
        all_rows.enumerate().with_min_len(ROWS_PER_JOB).for_each(|(row, ((words, shares), present))| {
            words[..width].fill(UNMATCHABLE);
            for (index, (attribute, terms)) in attributes.iter().zip(&terms).enumerate() {
                let entry = attribute.values.entries[row];
                let term = terms[entry as usize];
                words[index] = term.code;
                words[width + index] = term.agree;
                words[2 * width + index] = term.differ;
                shares[index] = term.share;
                *present |= Mask::from(entry != 0) << index;
            }
        });
        Self { width, words, shares, present, attributes }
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

    pub fn present(&self, row: u32) -> Mask {
        self.present[row as usize]
    }

    pub fn is_present(&self, row: u32, attribute: usize) -> bool {
        self.present(row) >> attribute & 1 == 1
    }

    /// Rows with the same index have the same value. It is 0 for a missing one.
    pub fn value_index(&self, row: u32, attribute: usize) -> u32 {
        self.attributes[attribute].values.entries[row as usize]
    }

    pub fn values(&self, attribute: usize) -> &Values {
        &self.attributes[attribute].values
    }

    pub fn value(&self, row: u32, attribute: usize) -> Value<'_> {
        let LeftAttribute { values, memos, .. } = &self.attributes[attribute];
        memos.value(&values.texts, values.entries[row as usize])
    }

    /// The row's values in other columns, as codes of this attribute that differ from its own.
    pub fn moved_codes(&self, row: u32, attribute: usize) -> impl Iterator<Item = u32> {
        let own = self.row(row).codes[attribute];
        self.attributes[attribute]
            .moved
            .iter()
            .map(move |codes| codes[row as usize])
            .filter(move |&code| code != MISSING && code as i32 != own)
    }

    pub fn bytes(&self) -> usize {
        let of_attribute = |attribute: &LeftAttribute| {
            attribute.values.texts.bytes() + (1 + attribute.moved.len()) * self.len() * size_of::<u32>()
        };
        size_of_val(&self.words[..])
            + size_of_val(&self.shares[..])
            + size_of_val(&self.present[..])
            + self.attributes.iter().map(of_attribute).sum::<usize>()
    }
}

impl LeftAttribute {
    /// With one term for each distinct value.
    fn read(rows: &Rows, scoring: &Scoring, index: usize) -> (Self, Vec<Term>) {
        let (attribute, dictionary) = (&scoring.attributes[index], &scoring.right.dictionaries[index]);
        let values = attribute.left_values(rows);
        let memos = Memos::new(values.texts.len());
        let term = |entry: usize| {
            let value = memos.value(&values.texts, entry as u32);
            if attribute.domains[0].is_missing(entry, value.text) {
                return MISSING_TERM;
            }
            let code = dictionary.find(value.text);
            let (agree, differ) = scoring.judges.get(index).map_or((0, 0), |judge| {
                let counted = scoring.counted(index);
                judge.weigh(
                    value,
                    counted.frequency(if std::ptr::eq(counted, dictionary) { code } else { counted.find(value.text) }),
                )
            });
            let share = code.map_or(0.0, |code| dictionary.count(code) as f32 / scoring.right.len as f32);
            Term { code: code.map_or(UNMATCHABLE, |code| code as i32), agree, differ, share }
        };
        let terms = (0..values.texts.len()).map(term).collect();

        let moved_codes = |&position: &usize| {
            let other = Values::read(&rows.columns[position], attribute.domains[0]);
            let codes: Vec<u32> = other.texts.iter().map(|text| dictionary.find(text).unwrap_or(MISSING)).collect();
            other.entries.iter().map(|&entry| codes[entry as usize]).collect()
        };
        let moved = scoring.moved_from.get(index).into_iter().flatten().map(moved_codes).collect();
        (Self { values, memos, moved }, terms)
    }
}
