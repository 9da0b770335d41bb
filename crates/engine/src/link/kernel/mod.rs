//! The two kernels of linkage, each on the CPU and on OpenCL: a scan of all pairs, and the scoring
//! of listed candidates.

mod input;
mod native;
mod native_near;
mod opencl_candidates;
mod opencl_scan;

pub use self::input::{Candidates, NearFilters, Scan, ScanQuery, Task};
pub use self::opencl_candidates::CANDIDATES_KERNEL;
pub use self::opencl_scan::SCAN_KERNEL;
use crate::device::{Sink, Worker};
use crate::error::Result;

/// Reports the pairs that reach their query's least score, with their scores.
pub fn scan(worker: Worker<'_>, scan: &Scan<'_>, sink: &mut Sink<'_>) -> Result<()> {
    match worker {
        Worker::Native(simd) => native::scan(simd, scan, sink),
        Worker::OpenCl(session) => opencl_scan::scan(session, scan, sink),
    }
}

/// Reports the pairs that reach their task's least score, with their scores.
pub fn score_candidates(worker: Worker<'_>, candidates: &Candidates<'_>, sink: &mut Sink<'_>) -> Result<()> {
    match worker {
        Worker::Native(simd) => match candidates.near {
            Some(filters) => native_near::score_candidates(simd, candidates, filters, sink),
            None => native::score_candidates(simd, candidates, sink),
        },
        Worker::OpenCl(session) => opencl_candidates::score_candidates(session, candidates, sink),
    }
}
