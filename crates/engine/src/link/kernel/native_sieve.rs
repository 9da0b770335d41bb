//! The sieve on the CPU. `kernels/prl_sieve.cl` explains it.

use super::input::{Sieve, SieveTask};
use crate::device::simd::{ByteLine, Simd, Vector, WithVectors, prefetch};
use crate::device::{KernelHit, SINK_AT, Sink};
use crate::error::Result;
use crate::link::index::BLOCK_ROWS;

/// The blocks are loaded this many ahead, and as many are loaded of the next task.
const PREFETCH_BLOCKS: usize = 3;

pub fn sieve(simd: Simd, sieve: &Sieve<'_>, sink: &mut Sink<'_>) -> Result<()> {
    simd.with_vectors(Job { sieve, sink })
}

struct Job<'a, 's> {
    sieve: &'a Sieve<'a>,
    sink: &'a mut Sink<'s>,
}

impl WithVectors for Job<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<V: Vector>(self) -> Result<()> {
        let Sieve { losses, sources, attributes, tasks, .. } = *self.sieve;
        let sources: Vec<&[ByteLine]> = sources.iter().map(|blocks| bytemuck::cast_slice(blocks)).collect();
        let mut found = Vec::new();
        for (query, task) in (0..).zip(tasks) {
            if let Some(next) = tasks.get(query as usize + 1) {
                let (lines, first_blocks) = (sources[next.source as usize], next.blocks().take(PREFETCH_BLOCKS).len());
                (next.blocks().start * attributes..).take(first_blocks * attributes).for_each(|at| prefetch(lines, at));
            }
            let lines = sources[task.source as usize];
            let terms = &losses.terms[task.terms()];
            let max_loss = V::splat_byte(task.max_loss as u8);
            for block in task.blocks() {
                let ahead = (block + PREFETCH_BLOCKS).min(task.blocks().end - 1) * attributes;
                let (own_lines, mut sums) = (&lines[block * attributes..][..attributes], V::splat_byte(0));
                for term in terms {
                    prefetch(lines, ahead + usize::from(term.attribute));
                    let fingerprints = V::of_bytes(&own_lines[usize::from(term.attribute)]);
                    if let Some(table) = term.table() {
                        sums = sums.saturating_add(fingerprints.look_up(&losses.tables[table].0));
                        continue;
                    }
                    let mut losses = V::splat_byte(term.other);
                    for &[own, loss] in term.listed() {
                        losses = losses.set_where_equal(fingerprints, V::splat_byte(own), V::splat_byte(loss));
                    }
                    sums = sums.saturating_add(losses);
                }
                let passed = sums.at_most(max_loss);
                if passed != 0 {
                    report(&mut found, (query, task), block, passed, bytemuck::cast(sums.store()));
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

#[inline(always)]
fn report(found: &mut Vec<KernelHit>, (query, task): (u32, &SieveTask), block: usize, mut passed: u64, sums: ByteLine) {
    while passed != 0 {
        let lane = passed.trailing_zeros() as usize;
        passed &= passed - 1;
        let right = (block * BLOCK_ROWS + lane) as u32;
        if (task.first..task.end).contains(&right) {
            found.push(KernelHit { query, right, value: task.max_score - i32::from(sums[lane]) * task.step });
        }
    }
}
