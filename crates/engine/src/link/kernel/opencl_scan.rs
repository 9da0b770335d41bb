//! The host's side of `kernels/prl_scan.cl`.

use std::ops::Range;

use super::input::{Scan, ScanQuery, Term};
use crate::device::opencl::{Argument, Buffer, Constant, Constants, DeviceSession, KernelSource, Program};
use crate::device::{KernelHit, Sink};
use crate::error::Result;
use crate::link::index::TILE;

pub static SCAN_KERNEL: KernelSource = KernelSource {
    name: "prl_scan",
    source: linkage_kernels::PRL_SCAN,
    constants: &[
        Constant { name: "GROUP_RIGHT", on_cpu: 1, on_gpu: 32, choices: &[1, 4, 16, 32, 64] },
        Constant { name: "GROUP_LEFT", on_cpu: 1, on_gpu: 8, choices: &[1, 2, 4, 8] },
        Constant { name: "VECTOR", on_cpu: 16, on_gpu: 1, choices: &[1, 2, 4, 8, 16] },
        Constant { name: "UNROLL", on_cpu: 8, on_gpu: 8, choices: &[1, 2, 4, 8, 16] },
        Constant { name: "LEFT_PER_ITEM", on_cpu: 64, on_gpu: 4, choices: &[1, 4, 16, 64, 128] },
        Constant { name: "USE_LOCAL", on_cpu: 0, on_gpu: 1, choices: &[0, 1] },
    ],
    supports: |constants| tile_rows(constants) <= TILE,
};

/// This many groups fill a compute unit, and even out the end of a launch.
const GROUPS_PER_COMPUTE_UNIT: usize = 8;
/// What the reduction needs of local memory, at 256 work-items.
const REDUCTION_BYTES: usize = 4096;
/// Every OpenCL 1.2 device has this much.
const MAX_LOCAL_BYTES: usize = 32 << 10;

fn tile_rows(constants: &Constants) -> usize {
    constants.get("GROUP_RIGHT") * constants.get("VECTOR") * constants.get("UNROLL")
}

pub fn scan(session: &DeviceSession, scan: &Scan<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let right = scan.right;
    let constants = session.constants(&SCAN_KERNEL);
    let tile_bytes = right.attributes() * tile_rows(&constants) * size_of::<u32>();
    let fits = tile_bytes + REDUCTION_BYTES <= session.device().local_memory.min(MAX_LOCAL_BYTES);
    let use_local = constants.get("USE_LOCAL") == 1 && fits;
    let constants = constants.with("USE_LOCAL", use_local.into()).with("BEST_TWO", scan.best_only.into());
    let resident = session.resident(&right.by_column)?;
    let launcher = ScanLauncher {
        session,
        scan,
        program: session.program(&SCAN_KERNEL, constants)?,
        local_bytes: if use_local { tile_bytes } else { 0 },
        resident: resident.as_deref(),
    };

    // Of a queue's memory, half is for a partition of the right side and an eighth for the left rows.
    let partition_tiles = session.queue_bytes() / 2 / (right.attributes() * TILE * size_of::<u32>());
    let tiles_per_launch = if resident.is_some() { scan.tiles.len() } else { partition_tiles }.max(1);
    let query_bytes = size_of::<ScanQuery>() + 2 * right.attributes() * size_of::<Term>();
    let queries_per_launch = (session.queue_bytes() / 8 / query_bytes).max(1);
    for start in scan.tiles.clone().step_by(tiles_per_launch) {
        let tiles = start..scan.tiles.end.min(start + tiles_per_launch);
        for first in (0..scan.queries.len()).step_by(queries_per_launch) {
            let queries = first..scan.queries.len().min(first + queries_per_launch);
            session.launch_in_pieces(
                queries,
                tiles.clone(),
                &|queries, tiles| launcher.launch(queries, tiles),
                sink,
            )?;
        }
    }
    Ok(())
}

struct ScanLauncher<'a> {
    session: &'a DeviceSession,
    scan: &'a Scan<'a>,
    program: Program,
    local_bytes: usize,
    resident: Option<&'a Buffer>,
}

impl ScanLauncher<'_> {
    fn launch(&self, queries: Range<usize>, tiles: Range<usize>) -> Result<Option<Vec<KernelHit>>> {
        let (right, constants) = (self.scan.right, &self.program.constants);
        let (queries, rows) = (&self.scan.queries[queries], right.rows_of(tiles));
        let first_term = queries[0].first_term;
        let terms = &self.scan.terms[first_term as usize..queries[queries.len() - 1].end_term as usize];
        let rebase = |query: &ScanQuery| ScanQuery {
            first_term: query.first_term - first_term,
            end_term: query.end_term - first_term,
            ..*query
        };
        let queries: Vec<ScanQuery> = queries.iter().map(rebase).collect();

        // A partition holds the rows from `offset` on.
        let (offset, stride) =
            if self.resident.is_some() { (0, right.stride) } else { (rows.start, rows.len().next_multiple_of(TILE)) };
        let mut partition = Vec::new();
        if self.resident.is_none() {
            right.by_column.chunks(right.stride).for_each(|column| partition.extend(&column[offset..][..stride]));
        }

        let group = [constants.get("GROUP_RIGHT"), constants.get("GROUP_LEFT")];
        let left_groups = queries.len().div_ceil(group[1] * constants.get("LEFT_PER_ITEM"));
        let group_results = self.session.queue_bytes() / 8 / (queries.len() * size_of::<[u64; 2]>());
        let right_groups =
            (GROUPS_PER_COMPUTE_UNIT * self.session.device().compute_units).div_ceil(left_groups).min(group_results);
        let rows_per_group = rows.len().div_ceil(right_groups.max(1)).next_multiple_of(TILE);
        let groups = [rows.len().div_ceil(rows_per_group), left_groups];

        let mut queue = self.session.queues.take()?;
        let mut arguments = vec![
            Argument::input(&queries),
            Argument::Number(queries.len()),
            Argument::input(terms),
            self.resident.map_or(Argument::input::<u32>(&partition), Argument::Resident),
            Argument::Number(right.attributes()),
            Argument::Number(stride),
            Argument::Number(rows.start - offset),
            Argument::Number(rows.end - offset),
            Argument::Number(rows_per_group),
            Argument::Local(self.local_bytes),
        ];
        let mut found = if self.scan.best_only {
            let group_best = Argument::Scratch(groups[0] * queries.len() * size_of::<[u64; 2]>());
            arguments.push(group_best);
            queue.launch(&self.program, "scan", &arguments, (groups, group))?;
            let arguments = [group_best, Argument::Number(groups[0]), Argument::Number(queries.len())];
            let items = group[0] * group[1];
            queue.collect(
                &self.program,
                "combine",
                &arguments,
                ([queries.len().div_ceil(items), 1], [items, 1]),
                2 * queries.len(),
            )?
        } else {
            queue.collect(&self.program, "scan", &arguments, (groups, group), queries.len() * rows.len())?
        };
        found.iter_mut().flatten().for_each(|found| found.right += offset as u32);
        Ok(found)
    }
}
