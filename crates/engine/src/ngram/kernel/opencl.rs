//! The host's side of `kernels/ngram_filter.cl` and `kernels/ngram_merge.cl`.

use std::ops::Range;

use super::queries::{GramQuery, Method, Queries};
use crate::device::opencl::{Argument, Buffer, Constant, DeviceSession, KernelSource, Program, runs_within};
use crate::device::{KernelHit, Sink};
use crate::error::Result;
use crate::ngram::tiles::{LINE, TILE_SETS, Tile};

pub static FILTER_KERNEL: KernelSource = KernelSource {
    name: "ngram_filter",
    source: linkage_kernels::NGRAM_FILTER,
    constants: &[
        Constant { name: "VECTOR", on_cpu: 16, on_gpu: 1, choices: &[1, 2, 4, 8, 16] },
        Constant { name: "GROUP_ITEMS", on_cpu: 1, on_gpu: 128, choices: &[1, 16, 32, 64, 128, 256] },
        Constant { name: "QUERIES_PER_ITEM", on_cpu: 256, on_gpu: 4, choices: &[1, 4, 16, 64, 256, 1024] },
    ],
    supports: |_| true,
};

/// A Bloom filter has ten times the elements of a text, so the same source is tuned a second time for them.
pub static BITS_KERNEL: KernelSource = KernelSource { name: "ngram_filter_bits", ..FILTER_KERNEL };

pub static MERGE_KERNEL: KernelSource = KernelSource {
    name: "ngram_merge",
    source: linkage_kernels::NGRAM_MERGE,
    constants: &[
        Constant { name: "GROUP_QUERIES", on_cpu: 1, on_gpu: 64, choices: &[1, 8, 32, 64, 128, 256] },
        Constant { name: "TILES_PER_ITEM", on_cpu: 8, on_gpu: 1, choices: &[1, 2, 8, 32] },
    ],
    supports: |_| true,
};

/// A CPU needs about 100 ms to merge this many left sets with one tile.
const MAX_MERGED_QUERIES_ON_CPU: usize = 1024;

pub fn run(session: &DeviceSession, queries: &Queries<'_>, tiles: Range<usize>, sink: &mut Sink<'_>) -> Result<()> {
    let kernel = match queries.method {
        Method::Filter if queries.are_filters => &BITS_KERNEL,
        Method::Filter => &FILTER_KERNEL,
        Method::Merge { .. } => &MERGE_KERNEL,
    };
    let resident = session.resident(&queries.tiles.words)?;
    let launcher = TextLauncher {
        session,
        queries,
        program: session.program(kernel, session.constants(kernel))?,
        resident: resident.as_deref(),
    };

    // Of a queue's memory, half is for a partition of the right side and a quarter for the left sets.
    let tile_bytes = |tile: usize| {
        size_of::<Tile>() + if resident.is_some() { 0 } else { size_of_val(queries.tiles.block(tile..tile + 1)) }
    };
    let query_bytes = |query: usize| size_of::<GramQuery>() + queries.queries[query].words().len() * size_of::<u32>();
    let is_slow = queries.method != Method::Filter && session.device().is_cpu;
    let min_query_bytes = if is_slow { session.queue_bytes() / 4 / MAX_MERGED_QUERIES_ON_CPU } else { 0 };
    let batches = runs_within(0..queries.queries.len(), session.queue_bytes() / 4, |query| {
        query_bytes(query).max(min_query_bytes)
    });
    for partition in runs_within(tiles, session.queue_bytes() / 2, tile_bytes) {
        for batch in &batches {
            session.launch_in_pieces(
                batch.clone(),
                partition.clone(),
                &|batch, tiles| launcher.launch(batch, tiles),
                sink,
            )?;
        }
    }
    Ok(())
}

struct TextLauncher<'a> {
    session: &'a DeviceSession,
    queries: &'a Queries<'a>,
    program: Program,
    resident: Option<&'a Buffer>,
}

impl TextLauncher<'_> {
    fn launch(&self, batch: Range<usize>, tiles: Range<usize>) -> Result<Option<Vec<KernelHit>>> {
        let (all, constants) = (self.queries, &self.program.constants);
        let queries = &all.queries[batch];
        let first_word = queries[0].words().start;
        let table = &all.tiles.table[tiles.clone()];
        let (partition, first_line) =
            if self.resident.is_some() { (&[][..], 0) } else { (all.tiles.block(tiles.clone()), table[0].first_line) };

        let mut arguments = vec![
            Argument::input(queries),
            Argument::Number(queries.len()),
            Argument::input(&all.words[first_word..queries[queries.len() - 1].words().end]),
            Argument::Number(first_word),
            Argument::input(table),
            Argument::Number(tiles.start),
            Argument::Number(tiles.len()),
            self.resident.map_or(Argument::input(partition), Argument::Resident),
            Argument::Number(first_line as usize),
        ];
        let (name, items, group) = match all.method {
            Method::Filter => {
                let items =
                    queries.len().div_ceil(constants.get("QUERIES_PER_ITEM")) * (LINE / constants.get("VECTOR"));
                ("filter", [items, tiles.len()], constants.get("GROUP_ITEMS"))
            }
            Method::Merge { keep } => {
                arguments.push(Argument::Number(keep));
                (
                    "merge",
                    [queries.len(), tiles.len().div_ceil(constants.get("TILES_PER_ITEM"))],
                    constants.get("GROUP_QUERIES"),
                )
            }
        };
        let shape = ([items[0].div_ceil(group), items[1]], [group, 1]);
        self.session.queues.take()?.collect(
            &self.program,
            name,
            &arguments,
            shape,
            queries.len() * tiles.len() * TILE_SETS,
        )
    }
}
