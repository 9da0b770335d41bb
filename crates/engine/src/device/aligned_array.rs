//! Large arrays that are read at random.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use crate::error::{Error, Result};
use crate::runtime::{Memory, Reservation};

/// Zeroed 32-bit words that start on a page, in huge pages where the system has them. With small
/// pages nearly every random read would also miss the TLB.
pub struct AlignedArray {
    pages: MmapMut,
    len: usize,
    _reservation: Reservation,
}

impl AlignedArray {
    pub fn zeroed(len: usize, memory: &Memory) -> Result<Self> {
        let bytes = len.max(1) * size_of::<u32>();
        let _reservation = memory.reserve(bytes)?;
        let pages = MmapMut::map_anon(bytes)
            .map_err(|error| Error::Memory(format!("the system refused {bytes} bytes of memory: {error}")))?;
        // This is only a hint: without it the search is slower, and still right.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self { pages, len, _reservation })
    }
}

impl Deref for AlignedArray {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        &bytemuck::cast_slice(&self.pages)[..self.len]
    }
}

impl DerefMut for AlignedArray {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u32] {
        &mut bytemuck::cast_slice_mut(&mut self.pages)[..self.len]
    }
}
