//! The two kernels of text matching, each on the CPU and on OpenCL.

mod native;
mod opencl;
mod queries;

use std::ops::Range;

pub use self::opencl::{BITS_KERNEL, FILTER_KERNEL, MERGE_KERNEL};
pub use self::queries::{MAX_KEPT, Method, Queries};
use crate::device::{Sink, Worker};
use crate::error::Result;

/// Reports the pairs that may reach their query's threshold, each with its overlap. An overlap that does not fit
/// is reported as `i32::MAX`.
pub fn run(worker: Worker<'_>, queries: &Queries<'_>, tiles: Range<usize>, sink: &mut Sink<'_>) -> Result<()> {
    match worker {
        Worker::Native(simd) => native::run(simd, queries, tiles, sink),
        Worker::OpenCl(session) => opencl::run(session, queries, tiles, sink),
    }
}
