//! Holds every kernel on every device against the native code.

use std::time::Duration;

use super::tuner::Tuner;
use super::workload::{Size, WORKLOADS};
use crate::device::opencl;
use crate::error::Result;

/// How one kernel did on one device, with the constants that queries use.
pub struct KernelCheck {
    pub device: String,
    pub kernel: &'static str,
    /// The time of a sample job on the CPU.
    pub native: Duration,
    /// Its time on the device, or why it failed or was wrong.
    pub on_device: Result<Duration>,
}

pub fn check_kernels(report: &mut dyn FnMut(KernelCheck)) -> Result<()> {
    for device in opencl::devices() {
        for workload in &WORKLOADS {
            let tuner = Tuner::new(device, workload, Size::for_device(device), Duration::ZERO)?;
            let (kernel, native) = (workload.kernel.name, tuner.native_time);
            report(KernelCheck { device: device.id(), kernel, native, on_device: tuner.check() });
        }
    }
    Ok(())
}
