//! The OpenCL devices of this machine. The driver is loaded at the first call.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU};
use opencl3::error_codes::ClError;
use opencl3::kernel::Kernel;
use opencl3::program::Program;
use parking_lot::Mutex;

use crate::error::{Error, Result, invalid, list};

pub struct Device {
    pub index: usize,
    pub name: String,
    pub driver: String,
    pub is_cpu: bool,
    pub compute_units: usize,
    pub memory: usize,
    pub max_buffer: usize,
    pub local_memory: usize,
    pub max_group: usize,
    handle: opencl3::device::Device,
    context: OnceLock<Result<Context, ClError>>,
    /// Built programs by source name and options, kept for later queries.
    programs: Mutex<HashMap<String, Arc<Built>>>,
    pub(super) idle_queues: Mutex<Vec<CommandQueue>>,
}

/// A compiled source.
pub(super) struct Built {
    pub program: Program,
    /// The most work-items of a group that all its kernels can run with. It may be less than the device's own limit.
    pub max_group: usize,
}

/// Lists the devices, graphics cards first. Without a library or a driver the list is empty.
pub fn devices() -> &'static [Device] {
    static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();
    DEVICES.get_or_init(|| {
        let platforms = opencl3::platform::get_platforms().unwrap_or_default();
        let handles =
            platforms.iter().flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default());
        let mut devices: Vec<Device> =
            handles.filter_map(|handle| Device::describe(opencl3::device::Device::new(handle)).ok()).collect();
        devices.sort_by_key(|device| device.is_cpu);
        devices.iter_mut().enumerate().for_each(|(index, device)| device.index = index);
        devices
    })
}

/// The device with this number, or else the first.
pub fn device(index: Option<usize>) -> Result<&'static Device> {
    match devices() {
        [] => invalid!(
            "linkage.device asks for OpenCL, but no OpenCL device was found. Use 'auto' or 'native', or install a driver: `linkage devices` says how"
        ),
        all => match all.get(index.unwrap_or(0)) {
            Some(device) => Ok(device),
            None => invalid!(
                "linkage.device: there is no device 'opencl:{}'. The devices are: {}",
                index.unwrap_or(0),
                list(all.iter().map(|device| format!("'{}' ({})", device.id(), device.name)))
            ),
        },
    }
}

impl Device {
    fn describe(handle: opencl3::device::Device) -> Result<Self, ClError> {
        let kind = handle.dev_type()?;
        Ok(Self {
            index: 0,
            name: handle.name()?.trim().to_owned(),
            driver: format!("{}, driver {}", handle.version()?.trim(), handle.driver_version()?.trim()),
            is_cpu: kind & CL_DEVICE_TYPE_CPU != 0 && kind & CL_DEVICE_TYPE_GPU == 0,
            compute_units: handle.max_compute_units()? as usize,
            memory: handle.global_mem_size()? as usize,
            max_buffer: handle.max_mem_alloc_size()? as usize,
            local_memory: handle.local_mem_size()? as usize,
            max_group: handle.max_work_group_size()?,
            handle,
            context: OnceLock::new(),
            programs: Mutex::default(),
            idle_queues: Mutex::default(),
        })
    }

    /// The value of `linkage.device` that selects this device.
    pub fn id(&self) -> String {
        format!("opencl:{}", self.index)
    }

    pub(super) fn failure(&self, action: &str, cause: impl Display) -> Error {
        Error::Device(format!("the device {} ({}) failed to {action}: {cause}", self.id(), self.name))
    }

    pub(super) fn context(&self) -> Result<&Context> {
        let context = self.context.get_or_init(|| Context::from_device(&self.handle));
        context.as_ref().map_err(|error| self.failure("start", error))
    }

    pub(super) fn build(&self, name: &str, source: &str, options: &str) -> Result<Arc<Built>> {
        let key = format!("{name} {options}");
        let mut programs = self.programs.lock();
        if let Some(program) = programs.get(&key) {
            return Ok(Arc::clone(program));
        }
        let program = Program::create_and_build_from_source(self.context()?, source, options)
            .map_err(|log| self.failure(&format!("build the kernel {name}"), log.trim()))?;
        let limit_of = |name: &str| Kernel::create(&program, name)?.get_work_group_size(self.handle.id());
        let limits: Result<Vec<usize>, ClError> = program.kernel_names().split(';').map(limit_of).collect();
        let limits = limits.map_err(|error| self.failure(&format!("describe the kernel {name}"), error))?;
        let max_group = limits.into_iter().fold(self.max_group, usize::min);
        Ok(Arc::clone(programs.entry(key).or_insert(Arc::new(Built { program, max_group }))))
    }
}
