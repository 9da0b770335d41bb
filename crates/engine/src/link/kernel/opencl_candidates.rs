//! The host's side of `kernels/prl_candidates.cl`.

use super::input::{Candidates, Task};
use crate::device::opencl::{Argument, Buffer, Constant, DeviceSession, KernelSource, Program};
use crate::device::{KernelHit, Sink};
use crate::error::Result;

pub static CANDIDATES_KERNEL: KernelSource = KernelSource {
    name: "prl_candidates",
    source: linkage_kernels::PRL_CANDIDATES,
    constants: &[
        Constant { name: "GROUP_ROWS", on_cpu: 1, on_gpu: 16, choices: &[1, 4, 16, 32] },
        Constant { name: "GROUP_TASKS", on_cpu: 1, on_gpu: 8, choices: &[1, 4, 8, 16] },
        Constant { name: "TASKS_PER_ITEM", on_cpu: 64, on_gpu: 1, choices: &[1, 4, 16, 64, 256] },
        Constant { name: "VECTOR", on_cpu: 16, on_gpu: 4, choices: &[2, 4, 8, 16] },
        Constant { name: "PREFETCH", on_cpu: 64, on_gpu: 0, choices: &[0, 8, 16, 32, 64] },
    ],
    supports: |_| true,
};

/// Longer tasks are cut, so that one work-item does not hold up its group.
const MAX_TASK_ROWS: u32 = 256;

pub fn score_candidates(session: &DeviceSession, candidates: &Candidates<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let constants = session.constants(&CANDIDATES_KERNEL).with("WIDTH", candidates.width);
    let resident = session.resident(candidates.by_row)?;
    let launcher = CandidateLauncher {
        session,
        candidates,
        program: session.program(&CANDIDATES_KERNEL, constants)?,
        resident: resident.as_deref(),
    };

    // Every pair has room for its result, so no launch is ever repeated.
    let row_bytes = candidates.width * size_of::<u32>();
    let pair_bytes = size_of::<u32>() + size_of::<KernelHit>() + if resident.is_some() { 0 } else { row_bytes };
    let task_bytes = 3 * row_bytes + size_of::<[i32; 3]>();
    let mut batch = Vec::new();
    let mut bytes = row_bytes;
    for (query, task) in (0..).zip(candidates.tasks) {
        for first in (task.first..task.end).step_by(MAX_TASK_ROWS as usize) {
            let piece = Task { first, end: task.end.min(first + MAX_TASK_ROWS), ..*task };
            let piece_bytes = task_bytes + (piece.end - first) as usize * pair_bytes;
            if bytes + piece_bytes > session.queue_bytes() {
                launcher.launch(&std::mem::take(&mut batch), sink)?;
                bytes = row_bytes;
            }
            batch.push((query, piece));
            bytes += piece_bytes;
        }
    }
    launcher.launch(&batch, sink)
}

struct CandidateLauncher<'a> {
    session: &'a DeviceSession,
    candidates: &'a Candidates<'a>,
    program: Program,
    resident: Option<&'a Buffer>,
}

impl CandidateLauncher<'_> {
    fn launch(&self, batch: &[(u32, Task)], sink: &mut Sink<'_>) -> Result<()> {
        let (Some((_, first)), Some((_, last))) = (batch.first(), batch.last()) else { return Ok(()) };
        let Candidates { left, by_row, width, .. } = *self.candidates;
        let rows = &self.candidates.rows[first.first as usize..last.end as usize];
        let mut tasks = Vec::with_capacity(batch.len());
        let mut left_rows = Vec::with_capacity(batch.len() * 3 * width);
        for (_, task) in batch {
            tasks.push([task.min_score, (task.first - first.first) as i32, (task.end - first.first) as i32]);
            left_rows.extend_from_slice(left.row(task.left).kernel_row);
        }

        // A right side that does not fit is sent in partitions of just these candidates.
        let (mut partition, mut in_partition) = (Vec::new(), Vec::new());
        if self.resident.is_none() {
            rows.iter().for_each(|&row| partition.extend_from_slice(&by_row[row as usize * width..][..width]));
            in_partition.extend(0..rows.len() as u32);
        }

        let constants = &self.program.constants;
        let group = [constants.get("GROUP_ROWS"), constants.get("GROUP_TASKS")];
        let groups = [1, tasks.len().div_ceil(group[1] * constants.get("TASKS_PER_ITEM"))];
        let arguments = [
            Argument::input(&tasks),
            Argument::Number(tasks.len()),
            Argument::input(&left_rows),
            Argument::input(if self.resident.is_some() { rows } else { &in_partition }),
            Argument::Number(rows.len()),
            self.resident.map_or(Argument::input(&partition), Argument::Resident),
        ];
        let found = self.session.queues.take()?.collect(
            &self.program,
            "score_candidates",
            &arguments,
            (groups, group),
            rows.len(),
        )?;
        let mut found = found.ok_or_else(|| self.session.queues.too_small())?;
        for found in &mut found {
            found.query = batch[found.query as usize].0;
            found.right = if self.resident.is_some() { found.right } else { rows[found.right as usize] };
        }
        sink(&found)
    }
}
