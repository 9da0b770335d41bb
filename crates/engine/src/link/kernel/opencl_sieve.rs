//! The host's side of `kernels/prl_sieve.cl`.

use std::sync::Arc;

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

/// The kernel takes this many sources that are on the device, and after them one that is sent with the launch.
const RESIDENT_SOURCES: usize = 15;

/// A part of a task, with that task's number.
type Piece = (u32, SieveTask);

pub fn sieve(session: &DeviceSession, sieve: &Sieve<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let program = &session.program(&SIEVE_KERNEL, session.constants(&SIEVE_KERNEL))?;
    for (first_source, sources) in (0..).step_by(RESIDENT_SOURCES).zip(sieve.sources.chunks(RESIDENT_SOURCES)) {
        let sources = sources.iter().map(|blocks| session.resident(blocks)).collect::<Result<_>>()?;
        let losses = sieve.lasting_losses.map(|losses| session.resident(losses)).transpose()?.flatten();
        SieveLauncher { session, sieve, program, first_source, sources, losses }.launch_all(sink)?;
    }
    Ok(())
}

/// Launches the tasks of up to [`RESIDENT_SOURCES`] sources. A buffer is present if it fits on the device.
struct SieveLauncher<'a> {
    session: &'a DeviceSession,
    sieve: &'a Sieve<'a>,
    program: &'a Program,
    first_source: u32,
    sources: Vec<Option<Arc<Buffer>>>,
    losses: Option<Arc<Buffer>>,
}

impl SieveLauncher<'_> {
    fn launch_all(&self, sink: &mut Sink<'_>) -> Result<()> {
        let sources = self.first_source..self.first_source + self.sources.len() as u32;
        let cut = |(query, &task): (u32, &SieveTask)| {
            let firsts = (task.first..task.end).step_by(MAX_TASK_ROWS as usize);
            firsts.map(move |first| (query, SieveTask { first, end: task.end.min(first + MAX_TASK_ROWS), ..task }))
        };
        let tasks = (0..).zip(self.sieve.tasks).filter(|(_, task)| sources.contains(&task.source));
        let pieces: Vec<Piece> = tasks.flat_map(cut).collect();
        let bytes = |piece: usize| {
            let (_, task) = &pieces[piece];
            let lines = if self.slot_of(task).is_some() { 0 } else { task.blocks().len() * self.sieve.attributes };
            let terms = if self.losses.is_some() { 0 } else { task.terms().len() };
            size_of_val(task) + terms * size_of::<(SieveTerm, ByteTable)>() + lines * size_of::<ByteLine>()
        };
        for run in runs_within(0..pieces.len(), self.session.queue_bytes() / 2, bytes) {
            self.session.launch_in_pieces(run, 0..1, &|run, _| self.launch(&pieces[run]), &mut |hits| {
                sink(&Vec::from_iter(hits.iter().map(|&hit| KernelHit { query: pieces[hit.query as usize].0, ..hit })))
            })?;
        }
        Ok(())
    }

    /// The place of the task's source among the kernel's, if it is on the device.
    fn slot_of(&self, task: &SieveTask) -> Option<u32> {
        Some(task.source - self.first_source).filter(|&slot| self.sources[slot as usize].is_some())
    }

    fn launch(&self, pieces: &[Piece]) -> Result<Option<Vec<KernelHit>>> {
        let Sieve { losses, sources, attributes, .. } = *self.sieve;
        // Of what is not on the device, only these pieces' tables and blocks are sent.
        let (mut sent, mut sent_terms, mut partition) = (LossTables::default(), HashMap::new(), Vec::new());
        let mut tasks: Vec<SieveTask> = pieces.iter().map(|&(_, task)| task).collect();
        for task in &mut tasks {
            if self.losses.is_none() {
                let terms = sent_terms.entry(task.terms()).or_insert_with(|| sent.copy_terms(losses, task.terms()));
                (task.first_term, task.end_term) = (terms.start, terms.end);
            }
            let slot = self.slot_of(task);
            if slot.is_none() {
                let lines: &[ByteLine] = bytemuck::cast_slice(sources[task.source as usize]);
                let first = (partition.len() / attributes * BLOCK_ROWS + task.first as usize % BLOCK_ROWS) as u32;
                partition.extend_from_slice(&lines[task.blocks().start * attributes..task.blocks().end * attributes]);
                (task.first, task.end) = (first, first + (task.end - task.first));
            }
            task.source = slot.unwrap_or(RESIDENT_SOURCES as u32);
        }

        let constants = &self.program.constants;
        let group = [constants.get("GROUP_ROWS"), constants.get("GROUP_TASKS")];
        let groups = [1, tasks.len().div_ceil(group[1] * constants.get("TASKS_PER_ITEM"))];
        let sent_words = sent.words().concat();
        let mut arguments = vec![
            Argument::input(&tasks),
            Argument::Number(tasks.len()),
            self.losses.as_deref().map_or(Argument::input(&sent_words), Argument::Resident),
            Argument::Number(if self.losses.is_some() { losses } else { &sent }.tables.len()),
            Argument::Number(attributes),
        ];
        let resident = |slot: usize| self.sources.get(slot)?.as_deref().map(Argument::Resident);
        arguments.extend((0..RESIDENT_SOURCES).map(|slot| resident(slot).unwrap_or(Argument::Input(&[]))));
        arguments.push(Argument::input(&partition));
        let pairs = tasks.iter().map(|task| (task.end - task.first) as usize).sum();
        let mut found =
            self.session.queues.take()?.collect(self.program, "sieve", &arguments, (groups, group), pairs)?;
        for hit in found.iter_mut().flatten() {
            hit.right = hit.right - tasks[hit.query as usize].first + pieces[hit.query as usize].1.first;
        }
        Ok(found)
    }
}
