//! Scores candidates with the filters of near values, on the CPU.
//!
//! Each attribute has its own filter, so the lanes of a vector hold candidates here, and not attributes. A filter is one
//! vector, in which one instruction looks up sixteen codes.

use super::input::{Candidates, FILTER_WORDS, NearFilters, Task};
use super::native::PREFETCH_ROWS;
use crate::device::simd::{Line, Simd, Vector, WithVectors, bit_at, prefetch};
use crate::device::{KernelHit, SINK_AT, Sink};
use crate::error::Result;
use crate::link::attribute_set::{MAX_ATTRIBUTES, members};
use crate::link::index::{LINE, MISSING};

/// This many lines of candidates are copied into columns at once, so that a copy is complete when it is read.
const LINES: usize = 4;

pub fn score_candidates(
    simd: Simd,
    candidates: &Candidates<'_>,
    filters: &NearFilters,
    sink: &mut Sink<'_>,
) -> Result<()> {
    simd.with_vectors(Job { candidates, filters, sink })
}

struct Job<'a, 's> {
    candidates: &'a Candidates<'a>,
    filters: &'a NearFilters,
    sink: &'a mut Sink<'s>,
}

/// What one attribute adds to the score of a pair that is far apart in all.
struct Gains<'a> {
    attribute: usize,
    code: u32,
    filter: &'a Line,
    in_filter: u32,
    /// These two take `in_filter` off again where the filter happens to hold their code.
    equal: u32,
    missing: u32,
}

impl<'a> Job<'a, '_> {
    /// Lists the gains of the attributes that the task's row has, and returns the score without any.
    #[inline(always)]
    fn gains_of(&self, task: &Task, gains: &mut Vec<Gains<'a>>) -> i32 {
        let (left, width) = (self.candidates.left, self.candidates.width);
        let (row, (weights, filters)) = (left.row(task.left), self.filters.row(task.filter).split_at(2 * width));
        let (filters, _) = bytemuck::cast_slice(filters).as_chunks::<FILTER_WORDS>();
        gains.clear();
        gains.extend(members(left.present(task.left)).map(|attribute| {
            let (near, far, filter) = (weights[attribute], weights[width + attribute], &filters[attribute]);
            let code = row.codes[attribute] as u32;
            let before = |code: u32| if bit_at(filter, code) == 1 { near } else { far };
            let [in_filter, equal, missing] =
                [near - far, row.agree[attribute] - before(code), -before(MISSING)].map(i32::cast_unsigned);
            Gains { attribute, code, filter, in_filter, equal, missing }
        }));
        weights[width..].iter().sum()
    }
}

impl WithVectors for Job<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<V: Vector>(self) -> Result<()> {
        let Candidates { by_row, width, tasks, rows, .. } = *self.candidates;
        let (by_row, mut found, mut gains) = (&by_row[..], Vec::new(), Vec::new());
        let mut columns = [[0; LINES * LINE]; MAX_ATTRIBUTES];
        let (one, missing, sign) = (V::splat(1), V::splat(MISSING), V::splat(1 << 31));
        for (query, task) in (0..).zip(tasks) {
            // Scores are counted from the least score, so that one sign test covers them all.
            let base = V::splat((self.gains_of(task, &mut gains) - task.min_score) as u32);
            let attributes = gains.last().map_or(0, |last| last.attribute + 1);
            for first in (task.first as usize..task.end as usize).step_by(LINES * LINE) {
                let step = &rows[first..(task.end as usize).min(first + LINES * LINE)];
                for (lane, &right) in step.iter().enumerate() {
                    if let Some(&ahead) = rows.get(first + lane + PREFETCH_ROWS) {
                        (0..attributes).step_by(LINE).for_each(|line| prefetch(by_row, ahead as usize * width + line));
                    }
                    let (quarters, _) =
                        by_row[right as usize * width..][..attributes.next_multiple_of(4)].as_chunks::<4>();
                    for (columns, codes) in columns.as_chunks_mut::<4>().0.iter_mut().zip(quarters) {
                        columns.iter_mut().zip(codes).for_each(|(column, &code)| column[lane % (LINES * LINE)] = code);
                    }
                }
                for (line, rights) in step.chunks(LINE).enumerate() {
                    let mut margins = base;
                    for own in &gains {
                        let codes = V::load(&columns[own.attribute].as_chunks().0[line]);
                        margins = margins
                            .add_where_equal(codes.bits_in(own.filter), one, V::splat(own.in_filter))
                            .add_where_equal(codes, V::splat(own.code), V::splat(own.equal))
                            .add_where_equal(codes, missing, V::splat(own.missing));
                    }
                    if !margins.contains(sign) {
                        let reached = rights.iter().zip(margins.store()).filter(|&(_, margin)| margin as i32 >= 0);
                        let hit = |(&right, margin): (&u32, u32)| KernelHit {
                            query,
                            right,
                            value: margin as i32 + task.min_score,
                        };
                        found.extend(reached.map(hit));
                    }
                }
            }
            if found.len() >= SINK_AT {
                (self.sink)(&found)?;
                found.clear();
            }
        }
        (self.sink)(&found)
    }
}
