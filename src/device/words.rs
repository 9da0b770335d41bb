//! Large arrays that are read at random.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use crate::error::{Error, Result};

/// Zeroed 32-bit words that start on a page, in huge pages where the system has them. With small
/// pages nearly every random read would also miss the TLB.
pub struct Words {
    memory: MmapMut,
    len: usize,
}

impl Words {
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = len.max(1) * size_of::<u32>();
        let memory = MmapMut::map_anon(bytes)
            .map_err(|error| Error::Memory(format!("the system refused {bytes} bytes of memory: {error}")))?;
        // Only a hint: without it the search is slower, and still right.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        Ok(Self { memory, len })
    }
}

impl Deref for Words {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        &bytemuck::cast_slice(&self.memory)[..self.len]
    }
}

impl DerefMut for Words {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u32] {
        &mut bytemuck::cast_slice_mut(&mut self.memory)[..self.len]
    }
}
