//! Where pairs are scored: this machine's CPU, and OpenCL devices. All `unsafe` code is in this module.

mod aligned_array;
mod dispatch;
mod info;
mod job_queue;
mod kernel_hit;
pub(crate) mod line_up;
pub mod opencl;
pub mod simd;
mod timed_ranges;

pub use aligned_array::AlignedArray;
pub use dispatch::{DeviceChoice, Dispatcher, JobKind, Worker};
pub use info::{DeviceInfo, devices};
pub use kernel_hit::{KernelHit, SINK_AT, Sink};
pub use timed_ranges::in_timed_ranges;
