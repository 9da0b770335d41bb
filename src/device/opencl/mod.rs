//! Finding OpenCL devices, and running kernels on them.

mod constants;
mod discover;
mod lane;
mod session;
pub mod tuning_cache;

pub(crate) use constants::kernel_files;
pub use constants::{Constant, Constants, KernelSource};
pub use discover::{Device, device, devices};
pub use lane::{Argument, Buffer, Lane};
pub use session::{Program, Session};
