//! What the linkage kernels are given.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use crate::device::AlignedArray;
use crate::link::index::{MISSING, RightCodes};
use crate::link::score::{LeftRow, LeftRows, UNMATCHABLE};

/// A left row in a scan. A pair scores `base`, plus the gain of each term that the right row meets.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct ScanQuery {
    pub base: i32,
    pub min_score: i32,
    pub first_term: u32,
    pub end_term: u32,
}

/// A right row meets a term if it has this code in this column.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Term {
    pub column: u32,
    pub code: u32,
    pub gain: i32,
}

impl ScanQuery {
    /// Appends the row's terms. A missing value needs none, and most values of a registry are missing.
    pub fn new(row: LeftRow<'_>, right: &RightCodes, terms: &mut Vec<Term>) -> Self {
        let first_term = terms.len() as u32;
        for attribute in 0..right.attributes() {
            let (column, code, differ) = (attribute as u32, row.codes[attribute], row.differ[attribute]);
            if code != UNMATCHABLE && row.agree[attribute] != differ {
                terms.push(Term { column, code: code as u32, gain: row.agree[attribute] - differ });
            }
            if right.has_gaps(attribute) && differ != 0 {
                terms.push(Term { column, code: MISSING, gain: -differ });
            }
        }
        Self { base: row.differ.iter().sum(), min_score: 0, first_term, end_term: terms.len() as u32 }
    }
}

#[derive(Clone)]
pub struct Scan<'a> {
    pub right: &'a RightCodes,
    /// The queries must be in the order of their terms.
    pub queries: &'a [ScanQuery],
    pub terms: &'a [Term],
    pub tiles: Range<usize>,
    /// Whether it is enough to report each query's best pair, and one that ties with it.
    pub best_only: bool,
}

/// A left row against the candidates `first..end` of [`Candidates::rows`].
#[derive(Clone, Copy, Debug)]
pub struct Task {
    pub left: u32,
    pub min_score: i32,
    pub first: u32,
    pub end: u32,
}

pub struct Candidates<'a> {
    pub left: &'a LeftRows,
    /// The right side's codes, in rows of `width`.
    pub by_row: &'a Arc<AlignedArray>,
    pub width: usize,
    /// The tasks must be in the order of their candidates.
    pub tasks: &'a [Task],
    pub rows: &'a [u32],
}
