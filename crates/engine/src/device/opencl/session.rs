//! One operator's use of one device, within `linkage.device_memory`.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use super::buffer::Buffer;
use super::command_queue::{Program, QueuePool};
use super::constants::{Constants, KernelSource};
use super::discover::Device;
use super::tuning_cache;
use crate::device::{AlignedArray, KernelHit, Sink};
use crate::error::Result;

/// Launches gain nothing from buffers larger than this.
const MAX_QUEUE_BYTES: usize = 64 << 20;
/// A tight limit is better spent on one command queue than split among several.
const MIN_SHARED_QUEUE_BYTES: usize = 8 << 20;

/// Half of the memory holds the right side between launches, if it fits. The other half is split
/// among the command queues, each of which has one launch in flight.
pub struct DeviceSession {
    device: &'static Device,
    resident_bytes: usize,
    residents: Mutex<Vec<Arc<Buffer>>>,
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
            resident_bytes: half,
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

    /// Builds the kernel. If it needs so many registers that the device cannot run its groups, they are halved.
    pub fn program(&self, kernel: &KernelSource, mut constants: Constants) -> Result<Program> {
        loop {
            // Without -w some drivers print their warnings to standard error.
            let options = format!("-w -cl-std=CL1.2{}", constants.compiler_options());
            let built = self.device.build(kernel.name, kernel.source, &options)?;
            if constants.group_items() <= built.max_group.max(1) {
                return Ok(Program { built, constants });
            }
            constants = constants.with_half_the_group();
        }
    }

    /// Returns the array's copy on the device, and uploads it at the first call. Returns `None` if it does not fit.
    pub fn resident(&self, words: &Arc<AlignedArray>) -> Result<Option<Arc<Buffer>>> {
        let mut residents = self.residents.lock();
        if let Some(known) = residents.iter().find(|buffer| buffer.holds(words)) {
            return Ok(Some(Arc::clone(known)));
        }
        residents.retain(|buffer| !buffer.is_orphaned());
        let taken: usize = residents.iter().map(|buffer| buffer.bytes()).sum();
        if size_of_val(&words[..]) > self.device.max_buffer.min(self.resident_bytes.saturating_sub(taken)) {
            return Ok(None);
        }
        residents.push(Arc::new(Buffer::sharing(self.device, words)?));
        self.queues.usage.lock().bytes_sent += size_of_val(&words[..]);
        Ok(residents.last().cloned())
    }

    /// Frees the copies of arrays that nobody else holds any more, and those arrays with them.
    pub fn drop_unused_buffers(&self) {
        self.residents.lock().retain(|buffer| !buffer.is_orphaned());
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

/// Cuts the range into runs of at most `room` bytes, or of one item.
pub fn runs_within(range: Range<usize>, room: usize, bytes: impl Fn(usize) -> usize) -> Vec<Range<usize>> {
    let (mut runs, mut used): (Vec<Range<usize>>, _) = (Vec::new(), 0);
    for item in range {
        used += bytes(item);
        match runs.last_mut() {
            Some(run) if used <= room => run.end += 1,
            _ => {
                runs.push(item..item + 1);
                used = bytes(item);
            }
        }
    }
    runs
}
