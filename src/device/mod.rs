//! Where pairs are scored: this machine's CPU, and OpenCL devices.

mod dispatch;
pub mod opencl;
mod queue;
mod ranges;
pub mod simd;
mod words;

pub use dispatch::{DeviceChoice, Dispatcher, Worker};
pub use ranges::in_timed_ranges;
pub use words::Words;

use crate::error::Result;

/// A pair that a kernel reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Found {
    /// The position in the list of queries that the kernel was given.
    pub query: u32,
    pub right: u32,
    pub value: i32,
}

/// Takes found pairs, a bounded number at a time.
pub type Sink<'a> = dyn FnMut(&[Found]) -> Result<()> + 'a;

/// Native kernels empty their list of found pairs when it has this many.
pub const SINK_AT: usize = 1 << 14;
