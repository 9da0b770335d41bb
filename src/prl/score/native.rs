//! The linkage kernels on the CPU, as loops over fixed arrays that the compiler vectorises.

use super::{Candidates, Query, Scan, Term};
use crate::device::simd::{Simd, prefetch};
use crate::device::{Found, SINK_AT, Sink};
use crate::error::Result;
use crate::prl::dictionary::MISSING;
use crate::prl::right::LINE;

/// Far enough to cover a trip to memory.
const PREFETCH_ROWS: usize = 32;

pub fn scan(simd: Simd, scan: &Scan<'_>, sink: &mut Sink<'_>) -> Result<()> {
    // Eight vectors of sums stay in registers.
    simd.run(
        #[inline(always)]
        || match simd.lanes() {
            16 => scan_in_steps::<128>(scan, sink),
            8 => scan_in_steps::<64>(scan, sink),
            _ => scan_in_steps::<32>(scan, sink),
        },
    )
}

#[inline(always)]
fn scan_in_steps<const STEP: usize>(scan: &Scan<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let (columns, stride) = (&scan.right.by_column[..], scan.right.stride);
    let mut found = Vec::new();
    for tile in scan.tiles.clone() {
        let rows = scan.right.rows_of(tile..tile + 1);
        for (index, query) in (0..).zip(scan.queries) {
            let terms = &scan.terms[query.first_term as usize..query.end_term as usize];
            for start in rows.clone().step_by(STEP) {
                let margins = margins::<STEP>(query, terms, &columns[start..], stride);
                if margins.iter().fold(-1, |all, margin| all & margin) >= 0 {
                    report(&mut found, index, query.floor, start as u32..rows.end as u32, margins);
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

/// Scores are counted from the floor, so that one sign test covers them all.
#[inline(always)]
fn margins<const STEP: usize>(query: &Query, terms: &[Term], columns: &[u32], stride: usize) -> [i32; STEP] {
    let mut margins = [query.base - query.floor; STEP];
    for term in terms {
        let codes = &columns[term.column as usize * stride..][..STEP];
        for lane in 0..STEP {
            margins[lane] += if codes[lane] == term.code { term.gain } else { 0 };
        }
    }
    margins
}

#[cold]
#[inline(never)]
fn report<const STEP: usize>(
    found: &mut Vec<Found>,
    query: u32,
    floor: i32,
    rows: std::ops::Range<u32>,
    margins: [i32; STEP],
) {
    let reached = rows.zip(margins).filter(|&(_, margin)| margin >= 0);
    found.extend(reached.map(|(right, margin)| Found { query, right, value: margin + floor }));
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
        let (left, _) = candidates.left.row(task.left).words.as_chunks::<WIDTH>();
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
            if value >= task.floor {
                found.push(Found { query, right, value });
            }
        }
        if found.len() >= SINK_AT {
            sink(&found)?;
            found.clear();
        }
    }
    sink(&found)
}
