//! The linkage kernels on the CPU.

use super::input::{Candidates, Scan};
use crate::device::simd::{Line, Simd, Vector, WithVectors, prefetch};
use crate::device::{KernelHit, SINK_AT, Sink};
use crate::error::Result;
use crate::link::index::{LINE, MISSING};

/// Candidates are prefetched this far ahead, which covers a trip to memory.
const PREFETCH_ROWS: usize = 48;

pub fn scan(simd: Simd, scan: &Scan<'_>, sink: &mut Sink<'_>) -> Result<()> {
    simd.with_vectors(Scanner { scan, sink })
}

struct Scanner<'a, 's> {
    scan: &'a Scan<'a>,
    sink: &'a mut Sink<'s>,
}

impl WithVectors for Scanner<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<V: Vector>(self) -> Result<()> {
        match V::IN_REGISTERS {
            8 => scan_in_steps::<V, 8>(self.scan, self.sink),
            4 => scan_in_steps::<V, 4>(self.scan, self.sink),
            _ => scan_in_steps::<V, 2>(self.scan, self.sink),
        }
    }
}

#[inline(always)]
fn scan_in_steps<V: Vector, const LINES: usize>(scan: &Scan<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let ((columns, _), stride) = (scan.right.by_column.as_chunks::<LINE>(), scan.right.stride / LINE);
    let (mut found, sign) = (Vec::new(), V::splat(1 << 31));
    for tile in scan.tiles.clone() {
        let rows = scan.right.rows_of(tile..tile + 1);
        for (index, query) in (0..).zip(scan.queries) {
            let terms = &scan.terms[query.first_term as usize..query.end_term as usize];
            for start in rows.clone().step_by(LINES * LINE) {
                // Scores are counted from the least score, so that one sign test covers them all.
                let mut margins = [V::splat((query.base - query.min_score) as u32); LINES];
                for term in terms {
                    let (code, gain) = (V::splat(term.code), V::splat(term.gain as u32));
                    let lines = &columns[term.column as usize * stride + start / LINE..][..LINES];
                    for line in 0..LINES {
                        margins[line] = margins[line].add_where_equal(V::load(&lines[line]), code, gain);
                    }
                }
                let mut all_below = sign;
                for margin in margins {
                    all_below = all_below & margin;
                }
                if !all_below.contains(sign) {
                    for (margin, first) in margins.into_iter().zip((start as u32..).step_by(LINE)) {
                        if !margin.contains(sign) {
                            report(&mut found, index, query.min_score, first..rows.end as u32, margin.store());
                        }
                    }
                }
            }
            if found.len() >= SINK_AT {
                sink(&found)?;
                found.clear();
            }
        }
    }
    sink(&found)
}

#[inline(never)]
fn report(found: &mut Vec<KernelHit>, query: u32, min_score: i32, rows: std::ops::Range<u32>, margins: Line) {
    let reached = rows.zip(margins).filter(|&(_, margin)| margin as i32 >= 0);
    found.extend(reached.map(|(right, margin)| KernelHit { query, right, value: margin as i32 + min_score }));
}

pub fn score_candidates(simd: Simd, candidates: &Candidates<'_>, sink: &mut Sink<'_>) -> Result<()> {
    simd.run(
        #[inline(always)]
        || match candidates.width / LINE {
            1 => score_rows_of::<LINE>(candidates, sink),
            2 => score_rows_of::<{ 2 * LINE }>(candidates, sink),
            3 => score_rows_of::<{ 3 * LINE }>(candidates, sink),
            _ => score_rows_of::<{ 4 * LINE }>(candidates, sink),
        },
    )
}

#[inline(always)]
fn score_rows_of<const WIDTH: usize>(candidates: &Candidates<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let by_row = &candidates.by_row[..];
    let (right_rows, _) = by_row.as_chunks::<WIDTH>();
    let mut found = Vec::new();
    for (query, task) in (0..).zip(candidates.tasks) {
        let (left, _) = candidates.left.row(task.left).kernel_row.as_chunks::<WIDTH>();
        let (codes, agree, differ) = (left[0], left[1], left[2]);
        for index in task.first as usize..task.end as usize {
            if let Some(&ahead) = candidates.rows.get(index + PREFETCH_ROWS) {
                (0..WIDTH).step_by(LINE).for_each(|line| prefetch(by_row, ahead as usize * WIDTH + line));
            }
            let right = candidates.rows[index];
            let row = &right_rows[right as usize];
            let mut value = 0;
            for lane in 0..WIDTH {
                let otherwise = if row[lane] == MISSING { 0 } else { differ[lane] };
                value += if row[lane] as i32 == codes[lane] { agree[lane] } else { otherwise };
            }
            if value >= task.min_score {
                found.push(KernelHit { query, right, value });
            }
        }
        if found.len() >= SINK_AT {
            sink(&found)?;
            found.clear();
        }
    }
    sink(&found)
}
