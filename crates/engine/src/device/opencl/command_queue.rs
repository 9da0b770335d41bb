//! Command queues and their launches. A queue keeps its buffers and kernels for its next launch. Each call waits for
//! the device, so transfers overlap with work only between queues.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytemuck::Pod;
use opencl3::command_queue::CommandQueue as DriverQueue;
use opencl3::error_codes::ClError;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::kernel::Kernel;
use opencl3::memory::ClMem;
use opencl3::types::{CL_BLOCKING, cl_mem};
use parking_lot::{Condvar, FairMutex, Mutex};

use super::buffer::Buffer;
use super::constants::Constants;
use super::discover::{Built, Device};
use super::usage::DeviceUsage;
use crate::device::KernelHit;
use crate::error::{Error, Result};

const SCRATCH: usize = 0;
const HIT_COUNT: usize = 1;
const HITS: usize = 2;
const FIRST_INPUT: usize = 3;

const SLEEP_PARTS: u32 = 16;
const MIN_SLEEP: Duration = Duration::from_micros(20);

/// Kernels take turns on CPU devices, where each one gets all cores anyway. PoCL 3.1 loses count of a kernel's users,
/// and aborts the process, if it starts on a wider grid than before while it is still running on any of its devices.
static CPU_TURN: FairMutex<()> = FairMutex::new(());

/// The number of work-groups and the items of each, both in two dimensions.
pub type Shape = ([usize; 2], [usize; 2]);

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Number(usize),
    /// These bytes are copied to the device for the launch.
    Input(&'a [u8]),
    Resident(&'a Buffer),
    /// A buffer of this many bytes, in which one launch leaves results for the next of the same queue.
    Scratch(usize),
    /// The size of a block of local memory, in bytes.
    Local(usize),
}

impl<'a> Argument<'a> {
    pub fn input<T: Pod>(items: &'a [T]) -> Self {
        Self::Input(bytemuck::cast_slice(items))
    }
}

/// A built kernel source.
pub struct Program {
    pub(super) built: Arc<Built>,
    pub constants: Constants,
}

/// Limits how many launches may be in flight at once, and how much device memory each may take.
pub struct QueuePool {
    device: &'static Device,
    pub queue_bytes: usize,
    /// What each free queue has kept.
    free_queues: Mutex<Vec<Kept>>,
    queue_freed: Condvar,
    pub usage: Mutex<DeviceUsage>,
    #[cfg(test)]
    pub launches_until_failure: std::sync::atomic::AtomicUsize,
    #[cfg(test)]
    pub allocations: std::sync::atomic::AtomicUsize,
}

#[derive(Default)]
struct Kept {
    /// The places of [`SCRATCH`], [`HIT_COUNT`] and [`HITS`] come first, and then one for each input.
    buffers: Vec<Option<Buffer>>,
    /// They go by their name and the address of their program, which the device keeps for good.
    kernels: HashMap<(&'static str, usize), Kernel>,
}

impl QueuePool {
    pub fn new(device: &'static Device, queues: usize, queue_bytes: usize) -> Self {
        Self {
            device,
            queue_bytes,
            free_queues: Mutex::new((0..queues).map(|_| Kept::default()).collect()),
            queue_freed: Condvar::new(),
            usage: Mutex::default(),
            #[cfg(test)]
            launches_until_failure: usize::MAX.into(),
            #[cfg(test)]
            allocations: 0.into(),
        }
    }

    /// Waits until a queue is free.
    pub fn take(&self) -> Result<CommandQueue<'_>> {
        let mut free = self.free_queues.lock();
        self.queue_freed.wait_while(&mut free, |free| free.is_empty());
        let idle = self.device.idle_queues.lock().pop();
        let queue = match idle {
            Some(queue) => queue,
            None => DriverQueue::create_default(self.device.context()?, 0)
                .map_err(|error| self.device.failure("open a queue", error))?,
        };
        let kept = free.pop().unwrap_or_default();
        Ok(CommandQueue { pool: self, queue: Some(queue), kept })
    }

    pub fn too_small(&self) -> Error {
        Error::Device(format!(
            "the smallest piece of this query does not fit on {}; raise linkage.device_memory or set linkage.device = 'native'",
            self.device.id()
        ))
    }
}

/// One of the driver's command queues, with the right to [`QueuePool::queue_bytes`] of buffers.
pub struct CommandQueue<'a> {
    pool: &'a QueuePool,
    queue: Option<DriverQueue>,
    kept: Kept,
}

impl CommandQueue<'_> {
    pub fn launch(
        &mut self,
        program: &Program,
        name: &'static str,
        arguments: &[Argument<'_>],
        shape: Shape,
    ) -> Result<()> {
        self.provide(self.bytes_of(arguments))?;
        self.run(program, name, arguments, shape, None)
    }

    /// Launches a kernel whose last parameters are those of `report` in `kernels/report.cl`, with
    /// room for `max_hits` hits or as many as fit. Returns `None` if it found more.
    pub fn collect(
        &mut self,
        program: &Program,
        name: &'static str,
        arguments: &[Argument<'_>],
        shape: Shape,
        max_hits: usize,
    ) -> Result<Option<Vec<KernelHit>>> {
        let mut bytes = self.bytes_of(arguments);
        let room = self.pool.queue_bytes.saturating_sub(bytes.iter().sum()) / size_of::<KernelHit>();
        // Taking all the room would make the next launch allocate anew, if its inputs are a little larger.
        let capacity =
            if max_hits <= room { max_hits } else { room.min(self.pool.queue_bytes / 2 / size_of::<KernelHit>()) };
        bytes[HITS] = capacity.max(1) * size_of::<KernelHit>();
        self.provide(bytes)?;
        self.write(HIT_COUNT, &[0; size_of::<u32>()])?;
        self.run(program, name, arguments, shape, Some(capacity))?;
        let count = self.read::<u32>(HIT_COUNT, 1)?[0] as usize;
        (count <= capacity).then(|| self.read(HITS, count)).transpose()
    }

    /// The size that each buffer must have, leaving the hits aside.
    fn bytes_of(&self, arguments: &[Argument<'_>]) -> Vec<usize> {
        let mut bytes = vec![0; FIRST_INPUT];
        bytes[HIT_COUNT] = size_of::<u32>();
        for argument in arguments {
            match *argument {
                Argument::Input(items) => bytes.push(items.len().max(size_of::<u32>())),
                Argument::Scratch(len) => bytes[SCRATCH] = len.max(self.kept.bytes(SCRATCH)),
                _ => {}
            }
        }
        bytes
    }

    /// Makes each buffer at least this large. The kept ones stay, as far as the queue's memory allows.
    fn provide(&mut self, mut bytes: Vec<usize>) -> Result<()> {
        let mut spare = self.pool.queue_bytes.checked_sub(bytes.iter().sum()).ok_or_else(|| self.pool.too_small())?;
        bytes.resize(bytes.len().max(self.kept.buffers.len()), 0);
        self.kept.buffers.resize_with(bytes.len(), || None);
        for (place, &needed) in bytes.iter().enumerate() {
            match self.kept.bytes(place).checked_sub(needed).and_then(|surplus| spare.checked_sub(surplus)) {
                Some(rest) => spare = rest,
                None => self.kept.buffers[place] = None,
            }
        }
        for (buffer, needed) in self.kept.buffers.iter_mut().zip(bytes) {
            if buffer.is_none() && needed > 0 {
                // Launches vary in size, so a new buffer gets room to spare.
                let surplus = needed.min(spare / 4);
                spare -= surplus;
                *buffer = Some(Buffer::writable(self.pool.device, needed + surplus)?);
                #[cfg(test)]
                self.pool.allocations.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            }
        }
        Ok(())
    }

    /// `capacity` is present if the kernel reports hits.
    fn run(
        &mut self,
        program: &Program,
        name: &'static str,
        arguments: &[Argument<'_>],
        (groups, group): Shape,
        capacity: Option<usize>,
    ) -> Result<()> {
        #[cfg(test)]
        {
            use std::sync::atomic::Ordering::Relaxed;
            let counted = self.pool.launches_until_failure.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
            counted.map_err(|_| self.pool.device.failure("run a kernel", "injected failure"))?;
        }
        let (mut values, mut next_input) = (Vec::new(), FIRST_INPUT);
        for argument in arguments {
            values.push(match *argument {
                Argument::Number(number) => Value::Number(number as u32),
                Argument::Resident(buffer) => Value::Buffer(buffer.memory.get()),
                Argument::Scratch(_) => self.kept.value(SCRATCH),
                Argument::Local(bytes) => Value::Local(bytes.max(size_of::<u32>())),
                Argument::Input(items) => {
                    self.write(next_input, items)?;
                    next_input += 1;
                    self.kept.value(next_input - 1)
                }
            });
        }
        let report =
            |capacity: usize| [self.kept.value(HITS), self.kept.value(HIT_COUNT), Value::Number(capacity as u32)];
        values.extend(capacity.into_iter().flat_map(report));

        let items = [groups[0] * group[0], groups[1] * group[1]];
        let (queue, kernels) = (driver_queue(&self.queue), &mut self.kept.kernels);
        let mut run = || -> Result<(), ClError> {
            let kernel = match kernels.entry((name, Arc::as_ptr(&program.built).addr())) {
                Entry::Occupied(kept) => kept.into_mut(),
                Entry::Vacant(place) => place.insert(Kernel::create(&program.built.program, name)?),
            };
            for (index, value) in (0..).zip(&values) {
                // SAFETY: the driver copies the value, and checks its size against the kernel's parameter.
                unsafe {
                    match value {
                        Value::Number(number) => kernel.set_arg(index, number),
                        Value::Buffer(memory) => kernel.set_arg(index, memory),
                        Value::Local(bytes) => kernel.set_arg_local_buffer(index, *bytes),
                    }
                }?;
            }
            let _turn = self.pool.device.is_cpu.then(|| CPU_TURN.lock());
            let start = Instant::now();
            // SAFETY: both size arrays have two entries, and the buffers live until the wait below
            // ends. That the kernels stay within them is tested under Oclgrind.
            let event = unsafe {
                queue.enqueue_nd_range_kernel(kernel.get(), 2, std::ptr::null(), items.as_ptr(), group.as_ptr(), &[])
            }?;
            // Drivers for CPUs wait without spinning. The tests have no other, so there they stand in for a GPU's.
            let slept = if self.pool.device.is_cpu && !cfg!(test) { Ok(()) } else { sleep_until_over(queue, &event) };
            event.wait().and(slept)?;
            self.pool.usage.lock().add(DeviceUsage { launches: 1, kernel_time: start.elapsed(), bytes_sent: 0 });
            Ok(())
        };
        run().map_err(|error| self.pool.device.failure(&format!("run the kernel {name}"), error))
    }

    fn write(&mut self, place: usize, bytes: &[u8]) -> Result<()> {
        if !bytes.is_empty() {
            let (queue, buffer) = (driver_queue(&self.queue), self.kept.buffers[place].as_mut().expect(PROVIDED));
            // SAFETY: the write blocks, and the driver refuses one that goes beyond the buffer.
            let written = unsafe { queue.enqueue_write_buffer(&mut buffer.memory, CL_BLOCKING, 0, bytes, &[]) };
            written.map_err(|error| self.pool.device.failure("take its input", error))?;
            self.pool.usage.lock().bytes_sent += bytes.len();
        }
        Ok(())
    }

    /// The first `len` items of a buffer.
    fn read<T: Pod>(&self, place: usize, len: usize) -> Result<Vec<T>> {
        let mut items = vec![T::zeroed(); len];
        if len > 0 {
            let (queue, buffer) = (driver_queue(&self.queue), self.kept.buffers[place].as_ref().expect(PROVIDED));
            let bytes = bytemuck::cast_slice_mut(&mut items);
            // SAFETY: the read blocks, fills just the vector, and is refused if it goes beyond the buffer.
            let read = unsafe { queue.enqueue_read_buffer(&buffer.memory, CL_BLOCKING, 0, bytes, &[]) };
            read.map_err(|error| self.pool.device.failure("return its results", error))?;
        }
        Ok(items)
    }
}

/// Some drivers spin while they wait for a kernel, which would cost a core for each queue. Each sleep is a small part of
/// the time so far, so a short launch is not held up.
fn sleep_until_over(queue: &DriverQueue, event: &Event) -> Result<(), ClError> {
    let start = Instant::now();
    queue.flush()?;
    // The status of a failed command is negative.
    while event.command_execution_status()?.0 > CL_COMPLETE {
        std::thread::sleep((start.elapsed() / SLEEP_PARTS).max(MIN_SLEEP));
    }
    Ok(())
}

const PROVIDED: &str = "a launch provides its buffers first";

/// An argument as the driver takes it.
enum Value {
    Number(u32),
    Buffer(cl_mem),
    Local(usize),
}

impl Kept {
    fn bytes(&self, place: usize) -> usize {
        self.buffers.get(place).and_then(Option::as_ref).map_or(0, Buffer::bytes)
    }

    fn value(&self, place: usize) -> Value {
        Value::Buffer(self.buffers[place].as_ref().expect(PROVIDED).memory.get())
    }
}

fn driver_queue(queue: &Option<DriverQueue>) -> &DriverQueue {
    queue.as_ref().expect("the queue is taken only on drop")
}

impl Drop for CommandQueue<'_> {
    fn drop(&mut self) {
        self.pool.device.idle_queues.lock().extend(self.queue.take());
        self.pool.free_queues.lock().push(std::mem::take(&mut self.kept));
        self.pool.queue_freed.notify_all();
    }
}
