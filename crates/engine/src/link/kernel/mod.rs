//! The three kernels of linkage, each on the CPU and on OpenCL: a scan of all pairs, the scoring of listed
//! candidates, and the sieve for fuzzy comparisons.

mod input;
mod native;
mod native_sieve;
mod opencl_candidates;
mod opencl_scan;
mod opencl_sieve;

pub use self::input::{Candidates, Scan, ScanQuery, Sieve, SieveTask, Task};
pub use self::opencl_candidates::CANDIDATES_KERNEL;
pub use self::opencl_scan::SCAN_KERNEL;
pub use self::opencl_sieve::SIEVE_KERNEL;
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
        Worker::Native(simd) => native::score_candidates(simd, candidates, sink),
        Worker::OpenCl(session) => opencl_candidates::score_candidates(session, candidates, sink),
    }
}

/// Reports the pairs that may reach their task's least score, each with the most that it can score.
pub fn sieve(worker: Worker<'_>, sieve: &Sieve<'_>, sink: &mut Sink<'_>) -> Result<()> {
    match worker {
        Worker::Native(simd) => native_sieve::sieve(simd, sieve, sink),
        Worker::OpenCl(session) => opencl_sieve::sieve(session, sieve, sink),
    }
}
