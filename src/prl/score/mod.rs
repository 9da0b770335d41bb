//! The two kernels of linkage, each on the CPU and on OpenCL: a scan of all pairs, and the scoring
//! of listed candidates.

mod native;
mod opencl_candidates;
mod opencl_scan;

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

pub use self::opencl_candidates::CANDIDATES_KERNEL;
pub use self::opencl_scan::SCAN_KERNEL;
use super::dictionary::MISSING;
use super::left::{LeftRow, LeftRows, UNMATCHABLE};
use super::right::RightSide;
use crate::device::{Sink, Words, Worker};
use crate::error::Result;

/// A left row in a scan. A pair scores `base`, plus the gain of each term that the right row meets.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Query {
    pub base: i32,
    pub floor: i32,
    pub first_term: u32,
    pub end_term: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Term {
    column: u32,
    code: u32,
    gain: i32,
}

impl Query {
    /// Appends the row's terms. Its missing values, which are most in a registry, need none.
    pub fn new(row: LeftRow<'_>, right: &RightSide, terms: &mut Vec<Term>) -> Self {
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
        Self { base: row.differ.iter().sum(), floor: 0, first_term, end_term: terms.len() as u32 }
    }
}

#[derive(Clone)]
pub struct Scan<'a> {
    pub right: &'a RightSide,
    /// In the order of their terms.
    pub queries: &'a [Query],
    pub terms: &'a [Term],
    pub tiles: Range<usize>,
    /// Only each query's best pair, and one that ties with it, need be reported.
    pub best_only: bool,
}

impl Scan<'_> {
    /// Reports the pairs that reach their query's floor, with their scores.
    pub fn run(&self, worker: Worker<'_>, sink: &mut Sink<'_>) -> Result<()> {
        match worker {
            Worker::Native(simd) => native::scan(simd, self, sink),
            Worker::OpenCl(session) => opencl_scan::scan(session, self, sink),
        }
    }
}

/// A left row against a run of candidates.
#[derive(Clone, Copy, Debug)]
pub struct Task {
    pub left: u32,
    pub floor: i32,
    pub first: u32,
    pub end: u32,
}

pub struct Candidates<'a> {
    pub left: &'a LeftRows,
    /// From [`RightSide::by_row`].
    pub by_row: &'a Arc<Words>,
    pub width: usize,
    /// In the order of their runs.
    pub tasks: &'a [Task],
    pub rows: &'a [u32],
}

impl Candidates<'_> {
    /// Reports the pairs that reach their task's floor, with their scores.
    pub fn run(&self, worker: Worker<'_>, sink: &mut Sink<'_>) -> Result<()> {
        match worker {
            Worker::Native(simd) => native::score_candidates(simd, self, sink),
            Worker::OpenCl(session) => opencl_candidates::score_candidates(session, self, sink),
        }
    }
}
