//! The host's side of `kernels/prl_sieve.cl`.

use hashbrown::HashMap;

use super::input::{Sieve, SieveTask};
use crate::device::opencl::{Argument, Buffer, Constant, DeviceSession, KernelSource, Program, runs_within};
use crate::device::simd::{ByteLine, ByteTable};
use crate::device::{KernelHit, Sink};
use crate::error::Result;
use crate::link::index::BLOCK_ROWS;
use crate::link::score::{LossTables, SieveTerm};

pub static SIEVE_KERNEL: KernelSource = KernelSource {
    name: "prl_sieve",
    source: linkage_kernels::PRL_SIEVE,
    constants: &[
        Constant { name: "GROUP_ROWS", on_cpu: 1, on_gpu: 16, choices: &[1, 8, 16, 32, 64] },
        Constant { name: "GROUP_TASKS", on_cpu: 1, on_gpu: 8, choices: &[1, 2, 4, 8] },
        Constant { name: "TASKS_PER_ITEM", on_cpu: 16, on_gpu: 1, choices: &[1, 4, 16, 64] },
        Constant { name: "WORDS", on_cpu: 4, on_gpu: 1, choices: &[1, 2, 4] },
    ],
    supports: |_| true,
};

/// Longer tasks are cut, so that none holds up its group, and so that the hits of one fit into little memory.
const MAX_TASK_ROWS: u32 = 2048;

/// A part of a task, with that task's number.
type Piece = (u32, SieveTask);

pub fn sieve(session: &DeviceSession, sieve: &Sieve<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let (program, resident) =
        (session.program(&SIEVE_KERNEL, session.constants(&SIEVE_KERNEL))?, session.resident(sieve.blocks)?);
    let launcher = SieveLauncher { session, sieve, program, resident: resident.as_deref() };
    let cut = |(query, &task): (u32, &SieveTask)| {
        let firsts = (task.first..task.end).step_by(MAX_TASK_ROWS as usize);
        firsts.map(move |first| (query, SieveTask { first, end: task.end.min(first + MAX_TASK_ROWS), ..task }))
    };
    let pieces: Vec<Piece> = (0..).zip(sieve.tasks).flat_map(cut).collect();
    let bytes = |piece: usize| {
        let (_, task) = &pieces[piece];
        let lines = if resident.is_some() { 0 } else { task.blocks().len() * sieve.attributes };
        size_of_val(task) + task.terms().len() * size_of::<(SieveTerm, ByteTable)>() + lines * size_of::<ByteLine>()
    };
    for run in runs_within(0..pieces.len(), session.queue_bytes() / 2, bytes) {
        session.launch_in_pieces(run, 0..1, &|run, _| launcher.launch(&pieces[run]), &mut |hits| {
            sink(&Vec::from_iter(hits.iter().map(|&hit| KernelHit { query: pieces[hit.query as usize].0, ..hit })))
        })?;
    }
    Ok(())
}

struct SieveLauncher<'a> {
    session: &'a DeviceSession,
    sieve: &'a Sieve<'a>,
    program: Program,
    resident: Option<&'a Buffer>,
}

impl SieveLauncher<'_> {
    fn launch(&self, pieces: &[Piece]) -> Result<Option<Vec<KernelHit>>> {
        let Sieve { losses, blocks, attributes, .. } = *self.sieve;
        let lines: &[ByteLine] = bytemuck::cast_slice(blocks);
        // Only these pieces' tables are sent, and only their blocks if those are not on the device.
        let (mut sent, mut sent_terms, mut partition) = (LossTables::default(), HashMap::new(), Vec::new());
        let mut tasks: Vec<SieveTask> = pieces.iter().map(|&(_, task)| task).collect();
        for task in &mut tasks {
            let terms = sent_terms.entry(task.terms()).or_insert_with(|| sent.copy_terms(losses, task.terms()));
            (task.first_term, task.end_term) = (terms.start, terms.end);
            if self.resident.is_none() {
                let first = (partition.len() / attributes * BLOCK_ROWS + task.first as usize % BLOCK_ROWS) as u32;
                partition.extend_from_slice(&lines[task.blocks().start * attributes..task.blocks().end * attributes]);
                (task.first, task.end) = (first, first + (task.end - task.first));
            }
        }

        let constants = &self.program.constants;
        let group = [constants.get("GROUP_ROWS"), constants.get("GROUP_TASKS")];
        let groups = [1, tasks.len().div_ceil(group[1] * constants.get("TASKS_PER_ITEM"))];
        let arguments = [
            Argument::input(&tasks),
            Argument::Number(tasks.len()),
            Argument::input(&sent.terms),
            Argument::input(&sent.tables),
            self.resident.map_or(Argument::input(&partition), Argument::Resident),
            Argument::Number(attributes),
        ];
        let pairs = tasks.iter().map(|task| (task.end - task.first) as usize).sum();
        let mut found =
            self.session.queues.take()?.collect(&self.program, "sieve", &arguments, (groups, group), pairs)?;
        for hit in found.iter_mut().flatten() {
            hit.right = hit.right - tasks[hit.query as usize].first + pieces[hit.query as usize].1.first;
        }
        Ok(found)
    }
}
