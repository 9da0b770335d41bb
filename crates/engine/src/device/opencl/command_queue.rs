//! Command queues, their buffers and their launches. Every call waits for the device, so borrowed memory outlives its use.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use opencl3::command_queue::CommandQueue as DriverQueue;
use opencl3::error_codes::ClError;
use opencl3::kernel::Kernel;
use opencl3::memory::{CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem_flags};
use parking_lot::{Condvar, Mutex};

use super::constants::Constants;
use super::discover::Device;
use crate::device::{AlignedArray, KernelHit};
use crate::error::{Error, Result};

/// Device memory. On a CPU device it may be the host's own, which it then borrows or owns.
pub struct Buffer<'a> {
    memory: opencl3::memory::Buffer<u8>,
    bytes: usize,
    _owned: Option<Arc<AlignedArray>>,
    _borrowed: PhantomData<&'a [u8]>,
}

/// The number of work-groups and the items of each, both in two dimensions.
pub type Shape = ([usize; 2], [usize; 2]);

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Number(usize),
    Buffer(&'a Buffer<'a>),
    /// The size of a block of local memory, in bytes.
    Local(usize),
}

impl<'a> Buffer<'a> {
    fn create(device: &Device, flags: cl_mem_flags, bytes: usize, host: Option<&'a [u8]>) -> Result<Self> {
        let pointer = host.map_or(std::ptr::null_mut(), |host| host.as_ptr().cast_mut().cast());
        // SAFETY: the pointer is null, or covers `bytes`. The driver copies from it at once or, for a
        // read-only buffer, reads it while the buffer lives, which `'a` or `_owned` covers.
        let memory = unsafe { opencl3::memory::Buffer::create(device.context()?, flags, bytes, pointer) };
        let memory = memory.map_err(|error| device.failure(&format!("allocate {bytes} bytes"), error))?;
        Ok(Self { memory, bytes, _owned: None, _borrowed: PhantomData })
    }

    /// A read-only buffer with these items.
    pub fn of<T: Pod>(device: &Device, items: &'a [T]) -> Result<Self> {
        // OpenCL has no empty buffers.
        static NOTHING: [u32; 1] = [0];
        let bytes: &[u8] = if items.is_empty() { bytemuck::cast_slice(&NOTHING) } else { bytemuck::cast_slice(items) };
        let transfer = if device.is_cpu { CL_MEM_USE_HOST_PTR } else { CL_MEM_COPY_HOST_PTR };
        Self::create(device, CL_MEM_READ_ONLY | transfer, bytes.len(), Some(bytes))
    }

    /// Like [`Self::of`], for an array that stays on the device between launches.
    pub fn sharing(device: &Device, words: &Arc<AlignedArray>) -> Result<Buffer<'static>> {
        let Buffer { memory, bytes, .. } = Buffer::of(device, words)?;
        Ok(Buffer { memory, bytes, _owned: Some(Arc::clone(words)), _borrowed: PhantomData })
    }
}

/// A built kernel source.
pub struct Program {
    pub(super) built: Arc<opencl3::program::Program>,
    pub constants: Constants,
}

/// Limits how many launches may be in flight at once, and how much device memory each may take.
pub struct QueuePool {
    device: &'static Device,
    pub queue_bytes: usize,
    free_queues: Mutex<usize>,
    queue_freed: Condvar,
    #[cfg(test)]
    pub launches_until_failure: std::sync::atomic::AtomicUsize,
}

impl QueuePool {
    pub fn new(device: &'static Device, queues: usize, queue_bytes: usize) -> Self {
        Self {
            device,
            queue_bytes,
            free_queues: Mutex::new(queues),
            queue_freed: Condvar::new(),
            #[cfg(test)]
            launches_until_failure: usize::MAX.into(),
        }
    }

    /// Waits until a queue is free.
    pub fn take(&self) -> Result<CommandQueue<'_>> {
        let mut free = self.free_queues.lock();
        self.queue_freed.wait_while(&mut free, |free| *free == 0);
        let idle = self.device.idle_queues.lock().pop();
        let queue = match idle {
            Some(queue) => queue,
            None => DriverQueue::create_default(self.device.context()?, 0)
                .map_err(|error| self.device.failure("open a queue", error))?,
        };
        *free -= 1;
        Ok(CommandQueue { pool: self, queue: Some(queue), room: Cell::new(self.queue_bytes) })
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
    /// The bytes that further buffers may still take.
    room: Cell<usize>,
}

impl CommandQueue<'_> {
    fn charge(&self, bytes: usize) -> Result<()> {
        let room = self.room.get().checked_sub(bytes).ok_or_else(|| self.pool.too_small())?;
        self.room.set(room);
        Ok(())
    }

    pub fn input<'a, T: Pod>(&self, items: &'a [T]) -> Result<Buffer<'a>> {
        self.charge(size_of_val(items))?;
        Buffer::of(self.pool.device, items)
    }

    pub fn output<T: Pod>(&self, len: usize) -> Result<Buffer<'static>> {
        let bytes = len.max(1) * size_of::<T>();
        self.charge(bytes)?;
        Buffer::create(self.pool.device, CL_MEM_READ_WRITE, bytes, None)
    }

    fn with_queue<T>(&self, action: &str, work: impl FnOnce(&DriverQueue) -> Result<T, ClError>) -> Result<T> {
        let queue = self.queue.as_ref().expect("the queue is taken only on drop");
        work(queue).map_err(|error| self.pool.device.failure(action, error))
    }

    pub fn launch(
        &self,
        program: &Program,
        name: &str,
        arguments: &[Argument<'_>],
        (groups, group): Shape,
    ) -> Result<()> {
        #[cfg(test)]
        {
            use std::sync::atomic::Ordering::Relaxed;
            let counted = self.pool.launches_until_failure.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
            counted.map_err(|_| self.pool.device.failure("run a kernel", "injected failure"))?;
        }
        let items = [groups[0] * group[0], groups[1] * group[1]];
        self.with_queue(&format!("run the kernel {name}"), |queue| {
            let kernel = Kernel::create(&program.built, name)?;
            for (index, argument) in (0..).zip(arguments) {
                // SAFETY: the driver copies the value, and checks its size against the kernel's parameter.
                unsafe {
                    match *argument {
                        Argument::Number(number) => kernel.set_arg(index, &(number as u32)),
                        Argument::Buffer(buffer) => kernel.set_arg(index, &buffer.memory.get()),
                        Argument::Local(bytes) => kernel.set_arg_local_buffer(index, bytes.max(4)),
                    }
                }?;
            }
            // SAFETY: both size arrays have two entries, and the buffers live until the wait below
            // ends. That the kernels stay within them is tested under Oclgrind.
            let event = unsafe {
                queue.enqueue_nd_range_kernel(kernel.get(), 2, std::ptr::null(), items.as_ptr(), group.as_ptr(), &[])
            }?;
            event.wait()
        })
    }

    /// The first `len` items of the buffer.
    pub fn read<T: Pod>(&self, buffer: &Buffer<'_>, len: usize) -> Result<Vec<T>> {
        let mut items = vec![T::zeroed(); len.min(buffer.bytes / size_of::<T>())];
        if !items.is_empty() {
            self.with_queue("return its results", |queue| {
                // SAFETY: the read blocks, and stays within both the buffer and the vector.
                unsafe {
                    queue.enqueue_read_buffer(&buffer.memory, CL_BLOCKING, 0, bytemuck::cast_slice_mut(&mut items), &[])
                }
            })?;
        }
        Ok(items)
    }

    /// Launches a kernel whose last parameters are those of `report` in `kernels/report.cl`, with
    /// room for `max_hits` hits or as many as fit. Returns `None` if it found more.
    pub fn collect(
        &self,
        program: &Program,
        name: &str,
        arguments: &[Argument<'_>],
        shape: Shape,
        max_hits: usize,
    ) -> Result<Option<Vec<KernelHit>>> {
        self.charge(size_of::<u32>())?;
        let count = Buffer::create(self.pool.device, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, 4, Some(&[0; 4]))?;
        let capacity = max_hits.min(self.room.get() / size_of::<KernelHit>());
        let found = self.output::<KernelHit>(capacity)?;
        let last = [Argument::Buffer(&found), Argument::Buffer(&count), Argument::Number(capacity)];
        self.launch(program, name, &[arguments, &last].concat(), shape)?;
        let count = self.read::<u32>(&count, 1)?[0] as usize;
        (count <= capacity).then(|| self.read(&found, count)).transpose()
    }
}

impl Drop for CommandQueue<'_> {
    fn drop(&mut self) {
        self.pool.device.idle_queues.lock().extend(self.queue.take());
        *self.pool.free_queues.lock() += 1;
        self.pool.queue_freed.notify_all();
    }
}
