//! Buffers and launches. Every call waits for the device, so borrowed memory outlives its use.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::ClError;
use opencl3::kernel::Kernel;
use opencl3::memory::{CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem_flags};

use super::{Device, Program, Session};
use crate::device::{Found, Words};
use crate::error::Result;

/// Device memory. On a CPU device it may be the host's own, which it then borrows or owns.
pub struct Buffer<'a> {
    memory: opencl3::memory::Buffer<u8>,
    bytes: usize,
    _owned: Option<Arc<Words>>,
    _borrowed: PhantomData<&'a [u8]>,
}

/// The number of work-groups and the items of each, both in two dimensions.
pub type Shape = ([usize; 2], [usize; 2]);

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Number(usize),
    Buffer(&'a Buffer<'a>),
    /// So many bytes of local memory.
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

    /// Like [`Self::of`], for words that stay on the device.
    pub fn sharing(device: &Device, words: &Arc<Words>) -> Result<Buffer<'static>> {
        let Buffer { memory, bytes, .. } = Buffer::of(device, words)?;
        Ok(Buffer { memory, bytes, _owned: Some(Arc::clone(words)), _borrowed: PhantomData })
    }
}

/// The right to one command queue and to [`Session::lane_bytes`] of buffers.
pub struct Lane<'s> {
    session: &'s Session,
    queue: Option<CommandQueue>,
    room: Cell<usize>,
}

impl<'s> Lane<'s> {
    pub(super) fn open(session: &'s Session) -> Result<Self> {
        let device = session.device();
        let idle = device.idle_queues.lock().pop();
        let queue = match idle {
            Some(queue) => queue,
            None => CommandQueue::create_default(device.context()?, 0)
                .map_err(|error| device.failure("open a queue", error))?,
        };
        Ok(Self { session, queue: Some(queue), room: Cell::new(session.lane_bytes()) })
    }

    fn charge(&self, bytes: usize) -> Result<()> {
        let room = self.room.get().checked_sub(bytes).ok_or_else(|| self.session.too_small())?;
        self.room.set(room);
        Ok(())
    }

    pub fn input<'a, T: Pod>(&self, items: &'a [T]) -> Result<Buffer<'a>> {
        self.charge(size_of_val(items))?;
        Buffer::of(self.session.device(), items)
    }

    pub fn output<T: Pod>(&self, len: usize) -> Result<Buffer<'static>> {
        let bytes = len.max(1) * size_of::<T>();
        self.charge(bytes)?;
        Buffer::create(self.session.device(), CL_MEM_READ_WRITE, bytes, None)
    }

    fn with_queue<T>(&self, action: &str, work: impl FnOnce(&CommandQueue) -> Result<T, ClError>) -> Result<T> {
        let queue = self.queue.as_ref().expect("the queue is taken only on drop");
        work(queue).map_err(|error| self.session.device().failure(action, error))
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
            let counted =
                self.session.launches_until_failure.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
            counted.map_err(|_| self.session.device().failure("run a kernel", "injected failure"))?;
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
    /// room for `most` pairs or as many as fit. `None` if it found more.
    pub fn collect(
        &self,
        program: &Program,
        name: &str,
        arguments: &[Argument<'_>],
        shape: Shape,
        most: usize,
    ) -> Result<Option<Vec<Found>>> {
        self.charge(size_of::<u32>())?;
        let count = Buffer::create(self.session.device(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, 4, Some(&[0; 4]))?;
        let capacity = most.min(self.room.get() / size_of::<Found>());
        let found = self.output::<Found>(capacity)?;
        let last = [Argument::Buffer(&found), Argument::Buffer(&count), Argument::Number(capacity)];
        self.launch(program, name, &[arguments, &last].concat(), shape)?;
        let count = self.read::<u32>(&count, 1)?[0] as usize;
        (count <= capacity).then(|| self.read(&found, count)).transpose()
    }
}

impl Drop for Lane<'_> {
    fn drop(&mut self) {
        self.session.device().idle_queues.lock().extend(self.queue.take());
        self.session.release_lane();
    }
}
