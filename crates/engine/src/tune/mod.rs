//! Searches each kernel's constants on each device.

pub(crate) mod tuner;
pub(crate) mod workload;

pub use tuner::{Tuning, tune};
