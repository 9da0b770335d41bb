//! Memory on a device.
#![allow(unsafe_code)]

use std::sync::Arc;

use opencl3::memory::{CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR};
use opencl3::types::cl_mem_flags;

use super::discover::Device;
use crate::device::AlignedArray;
use crate::error::Result;

pub struct Buffer {
    pub(super) memory: opencl3::memory::Buffer<u8>,
    bytes: usize,
    /// The array that the buffer holds. A CPU device reads it in place.
    source: Option<Arc<AlignedArray>>,
}

impl Buffer {
    fn create(device: &Device, flags: cl_mem_flags, bytes: usize, source: Option<Arc<AlignedArray>>) -> Result<Self> {
        // OpenCL has no empty buffers.
        let bytes = bytes.max(size_of::<u32>());
        let pointer = source.as_ref().map_or(std::ptr::null_mut(), |words| words.as_ptr().cast_mut().cast());
        // SAFETY: the pointer is null, or covers `bytes`, because even an empty array has a word of memory. The driver
        // only reads through it, and only while the buffer lives, which keeps the array.
        let memory = unsafe { opencl3::memory::Buffer::create(device.context()?, flags, bytes, pointer) };
        let memory = memory.map_err(|error| device.failure(&format!("allocate {bytes} bytes"), error))?;
        Ok(Self { memory, bytes, source })
    }

    pub(super) fn writable(device: &Device, bytes: usize) -> Result<Self> {
        Self::create(device, CL_MEM_READ_WRITE, bytes, None)
    }

    /// A read-only buffer with these words.
    pub(super) fn sharing(device: &Device, words: &Arc<AlignedArray>) -> Result<Self> {
        let transfer = if device.is_cpu { CL_MEM_USE_HOST_PTR } else { CL_MEM_COPY_HOST_PTR };
        Self::create(device, CL_MEM_READ_ONLY | transfer, size_of_val(&words[..]), Some(Arc::clone(words)))
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn holds(&self, words: &Arc<AlignedArray>) -> bool {
        self.source.as_ref().is_some_and(|source| Arc::ptr_eq(source, words))
    }

    /// Whether all others have let go of the array that it holds.
    pub(super) fn is_orphaned(&self) -> bool {
        self.source.as_ref().is_some_and(|source| Arc::strong_count(source) == 1)
    }
}
