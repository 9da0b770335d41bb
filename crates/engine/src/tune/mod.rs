//! Checks each kernel on each device, and searches its constants.

mod check;
pub(crate) mod tuner;
pub(crate) mod workload;

pub use check::{KernelCheck, check_kernels};
pub use tuner::{Tuning, tune};
