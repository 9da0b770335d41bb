//! One operator's use of one device, within `linkage.device_memory`.

use std::any::Any;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use super::command_queue::{Program, QueuePool};
use super::constants::{Constants, KernelSource};
use super::discover::Device;
use super::tuning_cache;
use crate::device::{KernelHit, Sink};
use crate::error::Result;

/// Launches gain nothing from buffers larger than this.
const MAX_QUEUE_BYTES: usize = 64 << 20;
/// A tight limit is better spent on one command queue than split among several.
const MIN_SHARED_QUEUE_BYTES: usize = 8 << 20;

/// Half of the memory holds the right side between launches, if it fits. The other half is split
/// among the command queues, each of which has one launch in flight.
pub struct DeviceSession {
    device: &'static Device,
    resident_room: AtomicUsize,
    residents: Mutex<HashMap<&'static str, Option<Arc<dyn Any + Send + Sync>>>>,
    pub queues: QueuePool,
    constants: Mutex<HashMap<&'static str, Constants>>,
    is_working: AtomicBool,
}

impl DeviceSession {
    pub fn new(device: &'static Device, memory: Option<usize>) -> Self {
        // Other programs and the display use the device too.
        let half = memory.map_or(device.memory / 4 * 3, |memory| memory.min(device.memory)) / 2;
        let queues = (half / MIN_SHARED_QUEUE_BYTES).clamp(1, rayon::current_num_threads());
        Self {
            device,
            resident_room: AtomicUsize::new(half),
            residents: Mutex::default(),
            queues: QueuePool::new(device, queues, (half / queues).min(MAX_QUEUE_BYTES).min(device.max_buffer)),
            constants: Mutex::default(),
            is_working: AtomicBool::new(true),
        }
    }

    pub fn device(&self) -> &'static Device {
        self.device
    }

    /// The most that the buffers of one launch may take, beside resident ones.
    pub fn queue_bytes(&self) -> usize {
        self.queues.queue_bytes
    }

    pub fn is_working(&self) -> bool {
        self.is_working.load(Relaxed)
    }

    /// Takes the device out of use. Only the first caller gets `true`.
    pub fn retire(&self) -> bool {
        self.is_working.swap(false, Relaxed)
    }

    /// The tuned constants, or else the defaults.
    pub fn constants(&self, kernel: &KernelSource) -> Constants {
        let load = || tuning_cache::load(self.device, kernel).unwrap_or_else(|| kernel.defaults(self.device));
        self.constants.lock().entry(kernel.name).or_insert_with(load).clone()
    }

    pub fn set_constants(&self, kernel: &KernelSource, constants: Constants) {
        self.constants.lock().insert(kernel.name, constants);
    }

    pub fn program(&self, kernel: &KernelSource, constants: Constants) -> Result<Program> {
        // Without -w some drivers print their warnings to standard error.
        let options = format!("-w -cl-std=CL1.2{}", constants.compiler_options());
        Ok(Program { built: self.device.build(kernel.name, kernel.source, &options)?, constants })
    }

    /// Returns data that stays on the device, and uploads it at the first call. Returns `None` if it does not fit.
    pub fn resident<T: Any + Send + Sync>(
        &self,
        name: &'static str,
        bytes: usize,
        upload: impl FnOnce() -> Result<T>,
    ) -> Result<Option<Arc<T>>> {
        let mut residents = self.residents.lock();
        if !residents.contains_key(name) {
            let fits = bytes <= self.device.max_buffer
                && self.resident_room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(bytes)).is_ok();
            residents.insert(name, if fits { Some(Arc::new(upload()?)) } else { None });
        }
        Ok(residents[name].clone().and_then(|resident| resident.downcast().ok()))
    }

    /// Launches some queries against some tiles, and halves the launch until its pairs fit. `launch`
    /// numbers its queries from 0, and returns `None` if they do not fit.
    pub fn launch_in_pieces(
        &self,
        queries: Range<usize>,
        tiles: Range<usize>,
        launch: &dyn Fn(Range<usize>, Range<usize>) -> Result<Option<Vec<KernelHit>>>,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let halves = |range: &Range<usize>| {
            [range.start..range.start + range.len() / 2, range.start + range.len() / 2..range.end]
        };
        match launch(queries.clone(), tiles.clone())? {
            Some(mut found) => {
                found.iter_mut().for_each(|found| found.query += queries.start as u32);
                sink(&found)
            }
            None if queries.len() > 1 => halves(&queries)
                .into_iter()
                .try_for_each(|half| self.launch_in_pieces(half, tiles.clone(), launch, sink)),
            None if tiles.len() > 1 => halves(&tiles)
                .into_iter()
                .try_for_each(|half| self.launch_in_pieces(queries.clone(), half, launch, sink)),
            None => Err(self.queues.too_small()),
        }
    }
}
