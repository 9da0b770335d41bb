//! What the linkage kernels are given.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use crate::device::AlignedArray;
use crate::link::index::{BLOCK_ROWS, MISSING, RightCodes};
use crate::link::score::{LeftRow, LeftRows, LossTables, RowLosses, UNMATCHABLE};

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

/// A left row against the positions `first..end` of one of [`Sieve::sources`]. `kernels/prl_sieve.cl` reads the same layout.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SieveTask {
    pub first_term: u32,
    pub end_term: u32,
    pub max_score: i32,
    pub step: i32,
    /// A pair is reported if it loses no more steps than this.
    pub max_loss: u32,
    pub source: u32,
    pub first: u32,
    pub end: u32,
}

impl SieveTask {
    /// Returns `None` if no pair can reach `min_score`.
    pub fn new(row: &RowLosses, min_score: i64, source: usize, positions: Range<usize>) -> Option<Self> {
        let RowLosses { ref terms, max_score, step } = *row;
        let slack = u64::try_from(i64::from(max_score) - min_score).ok()?;
        Some(Self {
            first_term: terms.start,
            end_term: terms.end,
            max_score,
            step,
            max_loss: (slack / step as u64).min(u8::MAX.into()) as u32,
            source: source as u32,
            first: positions.start as u32,
            end: positions.end as u32,
        })
    }

    pub fn terms(&self) -> Range<usize> {
        self.first_term as usize..self.end_term as usize
    }

    pub fn blocks(&self) -> Range<usize> {
        self.first as usize / BLOCK_ROWS..(self.end as usize).div_ceil(BLOCK_ROWS)
    }
}

pub struct Sieve<'a> {
    pub losses: &'a LossTables,
    /// A copy of the [words](LossTables::words) of all `losses`, which a device keeps from launch to launch.
    pub lasting_losses: Option<&'a Arc<AlignedArray>>,
    /// Each has the blocks of fingerprints of some right rows. A hit names a position among those, and not a row.
    pub sources: &'a [&'a Arc<AlignedArray>],
    pub attributes: usize,
    pub tasks: &'a [SieveTask],
}
