//! What the linkage kernels are given.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use crate::device::AlignedArray;
use crate::link::index::{MISSING, RightCodes};
use crate::link::score::{FILTER_BITS, LeftRow, LeftRows, NearLists, NearValues, UNMATCHABLE};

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
    /// The row's number among the [`NearFilters`].
    pub filter: u32,
    pub min_score: i32,
    pub first: u32,
    pub end: u32,
}

/// The words of one attribute's filter.
pub const FILTER_WORDS: usize = (FILTER_BITS / u32::BITS) as usize;

/// What tightens a kernel's bound on different values, for some left rows. A row has the most that a near value weighs
/// in each attribute, then the same for any other value, and then each attribute's filter of near values.
pub struct NearFilters {
    words: Vec<i32>,
    width: usize,
}

impl NearFilters {
    pub fn new<'a>(width: usize, rows: impl ExactSizeIterator<Item = (LeftRow<'a>, NearLists<'a>)>) -> Self {
        let mut words = vec![0; rows.len() * Self::row_words(width)];
        for (words, (row, lists)) in words.chunks_mut(Self::row_words(width)).zip(rows) {
            let (weights, filters) = words.split_at_mut(2 * width);
            for (attribute, filter) in filters.as_chunks_mut::<FILTER_WORDS>().0.iter_mut().enumerate() {
                let list = lists.get(attribute);
                let bounds = list.map_or([row.differ[attribute]; 2], NearValues::bounds);
                [weights[width + attribute], weights[attribute]] = bounds;
                *filter = list.map_or([0; FILTER_WORDS], |list| bytemuck::cast(list.filter));
            }
        }
        Self { words, width }
    }

    pub const fn row_words(width: usize) -> usize {
        (2 + FILTER_WORDS) * width
    }

    #[inline(always)]
    pub fn row(&self, number: u32) -> &[i32] {
        &self.words[number as usize * Self::row_words(self.width)..][..Self::row_words(self.width)]
    }
}

pub struct Candidates<'a> {
    pub left: &'a LeftRows,
    /// With these, a different value weighs its [`NearValues::bound`].
    pub near: Option<&'a NearFilters>,
    /// The right side's codes, in rows of `width`.
    pub by_row: &'a Arc<AlignedArray>,
    pub width: usize,
    /// The tasks must be in the order of their candidates.
    pub tasks: &'a [Task],
    pub rows: &'a [u32],
}
