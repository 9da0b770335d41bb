//! Finding OpenCL devices, and running kernels on them.

mod command_queue;
mod constants;
mod discover;
mod session;
pub mod tuning_cache;

pub use command_queue::{Argument, Buffer, Program};
pub use constants::{Constant, Constants, KernelSource};
pub use discover::{Device, device, devices};
pub use session::DeviceSession;
