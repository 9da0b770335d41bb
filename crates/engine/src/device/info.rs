//! The public view of this machine's devices.

use super::opencl;
use super::simd::Simd;

/// Something that queries can run on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The value of `linkage.device` that selects it, such as `native` or `opencl:0`.
    pub id: String,
    /// What it is, for people to read.
    pub description: String,
}

/// Lists the native backend and then every OpenCL device. This loads the OpenCL driver, if there is one.
pub fn devices() -> Vec<DeviceInfo> {
    let threads = rayon::current_num_threads();
    let native = DeviceInfo {
        id: "native".to_owned(),
        description: format!("this CPU: {threads} threads, {}", Simd::widest().name()),
    };
    let describe = |device: &opencl::Device| {
        let opencl::Device { name, compute_units, memory, driver, .. } = device;
        let kind = if device.is_cpu { "CPU" } else { "GPU" };
        let description = format!("{name}: {kind}, {compute_units} compute units, {} MiB; {driver}", memory >> 20);
        DeviceInfo { id: device.id(), description }
    };
    [native].into_iter().chain(opencl::devices().iter().map(describe)).collect()
}
