//! Finding OpenCL devices, and running kernels on them.

mod buffer;
mod command_queue;
mod constants;
mod discover;
mod session;
pub mod tuning_cache;
mod usage;

pub use buffer::Buffer;
pub use command_queue::{Argument, Program};
pub use constants::{Constant, Constants, KernelSource};
pub use discover::{Device, device, devices};
pub use session::{DeviceSession, runs_within};
pub use usage::DeviceUsage;
